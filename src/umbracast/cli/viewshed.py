"""`umbracast viewshed`"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import umbracast as uc
from umbracast.cli.options import Azimuth, File, Height, Pitch, Reach, Units, Up, numbers, option
from umbracast.errors import InputError

if TYPE_CHECKING:
    from umbracast.io.spots import Points


class On(StrEnum):
    GROUND = "ground"
    TOP = "top"
    FACES = "faces"


def viewshed(
    file: File,
    observer: Annotated[
        list[str] | None, option("X,Y[,Z]", "An eye, which with no Z stands on the ground. Repeat for more.")
    ] = None,
    observers: Annotated[Path | None, option("CSV", "A table of eyes, with columns x and y.")] = None,
    output: Annotated[
        list[Path] | None,
        option("FILE", "A .png, .tif, .geojson, .csv, .glb or .ply. Repeat for more.", "--output", "-o"),
    ] = None,
    height: Height = None,
    reach: Reach = None,
    azimuth: Azimuth = None,
    pitch: Pitch = None,
    on: Annotated[On, typer.Option(help="The surface to ask about.")] = On.GROUND,
    points: Annotated[Path | None, option("CSV", "Ask about these points instead.")] = None,
    target_height: Annotated[float, option("METRES", "Look at this height above the surface.")] = 0,
    resolution: Annotated[float | None, option("METRES", "The side of a cell or sample.")] = None,
    bounds: Annotated[str | None, option("W,S,E,N", "The part of the scene to cover.")] = None,
    up: Up = None,
    units: Units = None,
) -> None:
    """Work out exactly what observers see."""
    from umbracast.analysis import results
    from umbracast.cli import setup
    from umbracast.io.files import output_suffix
    from umbracast.io.spots import read_points

    suffixes = (".csv",) if points else results.FACE_SUFFIXES if on == On.FACES else results.RASTER_SUFFIXES
    outputs = output or [
        Path(f"{file.stem}-viewshed{'.csv' if points else '.glb' if on == On.FACES else '.png'}")
    ]
    for path in outputs:
        output_suffix(path, suffixes)
    if on == On.FACES and (points or bounds or target_height):
        raise InputError("--on faces cannot go with --points, --bounds or --target-height")
    limits = setup.observer_settings(height, reach, azimuth, pitch)
    with setup.guarding_inputs(*outputs):
        scene = uc.load(file, up=up, units=units)
        eyes: list[Any] = [setup.observer_at(text, limits) for text in observer or ()]
        eyes += uc.load_observers(observers, **limits) if observers else []
        targets = read_points(points) if points else None
    eyes = eyes or [_with_limits(overlay, limits) for overlay in scene.all_of(uc.ViewshedOverlay)]
    if not eyes:
        raise InputError("say where to look from, with --observer X,Y or --observers FILE.csv")

    if targets:
        _save_points(scene, eyes, targets, on, target_height, outputs)
        return
    area = bounds and numbers(bounds, "--bounds", "W,S,E,N")
    result = (
        uc.face_viewshed(scene, eyes, resolution=resolution)
        if on == On.FACES
        else uc.viewshed(scene, eyes, target_height, resolution=resolution, on=on, bounds=area or None)
    )
    typer.echo(results.summary(result))
    for path in outputs:
        result.save(path)
        typer.echo(f"Wrote {path}")


def _with_limits(overlay: "uc.ViewshedOverlay", limits: dict[str, Any]) -> Any:
    eye = overlay.viewpoint
    if not isinstance(eye, uc.Observer):
        if limits or overlay.range:
            raise InputError("a camera's viewshed cannot be limited here; give its overlay an observer")
        return eye
    for name, value in ({"range": overlay.reach} | limits).items():
        setattr(eye, name, value)
    return eye


def _save_points(
    scene: "uc.Scene", eyes: list[Any], targets: "Points", on: On, height: float, outputs: list[Path]
) -> None:
    import numpy as np

    from umbracast.analysis.results import save_counts
    from umbracast.visibility.ground import ground_of

    at, standing = targets.positions.copy(), np.isnan(targets.positions[:, 2])
    if standing.any():
        at[standing, 2] = ground_of(scene).under(at[standing, :2], "point", top=on == On.TOP)
    at[:, 2] += np.nan_to_num(targets.heights, nan=height)
    counts = uc.count_visible(scene, eyes, at)
    typer.echo(f"Visible: {np.count_nonzero(counts):,} of {len(counts):,} points")
    for path in outputs:
        save_counts(path, at, counts, **({"name": targets.names} if targets.names else {}))
        typer.echo(f"Wrote {path}")
