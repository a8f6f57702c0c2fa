"""`umbracast render`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import umbracast as uc
from umbracast.cli.options import File, Size, Units, Up, option
from umbracast.cli.progress import with_progress
from umbracast.errors import InputError, about

_MOST_FRAMES = 1_000_000


class Draw(StrEnum):
    PICTURE = "picture"
    DEPTH = "depth"
    VISIBILITY = "visibility"
    SHADOW_MAP = "shadow-map"


def render(
    file: File,
    output: Annotated[
        Path | None,
        option("FILE", "A .png, .jpg, .mp4 or .gif. By default FILE's name, as .png here.", "--output", "-o"),
    ] = None,
    size: Size = None,
    view: Annotated[str | None, option("AZ,EL", "Frame the scene from this azimuth and elevation.")] = None,
    position: Annotated[str | None, option("X,Y,Z", "Put the camera here.")] = None,
    target: Annotated[str | None, option("X,Y,Z", "Aim the camera here.")] = None,
    vfov: Annotated[float | None, option("DEGREES", "The field of view from top to bottom.")] = None,
    orthographic: Annotated[
        bool, typer.Option("--orthographic", help="Frame the scene with no perspective.")
    ] = False,
    sun: Annotated[
        str | None, option("AZ,EL", "Shine the main light from this azimuth and elevation.")
    ] = None,
    shadow: Annotated[str | None, option("FILTER", "pcss (default), pcf, hard or none.")] = None,
    light_size: Annotated[float | None, option("SIZE", "A sun's degrees across, or a lamp's radius.")] = None,
    pcf_radius: Annotated[float | None, option("TEXELS", "The radius of the PCF filter.")] = None,
    pattern: Annotated[
        str | None, option("NAME", "The sample pattern: poisson (default) or uniform.")
    ] = None,
    samples: Annotated[int | None, option("N", "Samples a pixel for PCF and PCSS.")] = None,
    map_size: Annotated[int | None, option("N", "Texels along a side of each shadow map.")] = None,
    background: Annotated[str | None, option("COLOR", "A name, '#rrggbb', or transparent.")] = None,
    ground: Annotated[
        bool | None, typer.Option(help="Catch shadows under the scene. On for a model.")
    ] = None,
    antialias: Annotated[bool, typer.Option(help="Take four samples a pixel.")] = True,
    time: Annotated[float, option("SECONDS", "The moment to draw, or to start a movie at.")] = 0.0,
    duration: Annotated[
        float | None, option("SECONDS", "A movie's length. By default one full turn.")
    ] = None,
    fps: Annotated[float, option("N", "A movie's frames a second. By default 25.")] = 25,
    turntable: Annotated[bool, typer.Option("--turntable", help="Circle the scene with the camera.")] = False,
    draw: Annotated[Draw, typer.Option(help="Data in place of the picture, as .npy or .png.")] = Draw.PICTURE,
    light: Annotated[int, option("N", "The light that --draw is about, counting from 1.")] = 1,
    up: Up = None,
    units: Units = None,
) -> None:
    """Draw a model or scene as a picture or a movie."""
    from umbracast.cli import setup
    from umbracast.io.files import output_suffix
    from umbracast.io.images import STILL_SUFFIXES
    from umbracast.io.movies import MOVIE_SUFFIXES

    output = output or Path(f"{file.stem}.png")
    suffix = output_suffix(
        output, (*STILL_SUFFIXES, *MOVIE_SUFFIXES) if draw == Draw.PICTURE else (".npy", ".png")
    )
    with setup.guarding_inputs(output):
        scene = uc.load(file, up=up, units=units)
    setup.assign(scene, background=background, ground=ground)
    setup.light(scene, view, sun)
    setup.shadows(
        scene, shadow, light_size, pcf_radius=pcf_radius, pattern=pattern, samples=samples, map_size=map_size
    )
    setup.aim(scene, size, view, position, target, vfov, orthographic=orthographic, turntable=turntable)
    if turntable and scene.camera:
        with about("--duration"):
            scene.camera.orbit = uc.Orbit() if duration is None else uc.Orbit(duration)

    renderer = uc.Renderer(antialias=antialias)
    if draw != Draw.PICTURE:
        _save_data(renderer, scene, draw, light, time, output)
    elif suffix in STILL_SUFFIXES:
        uc.save_image(renderer.render(scene, time=time), output)
    else:
        steps = with_progress(range(_frame_count(scene, duration, fps)), "Rendering")
        uc.save_movie((renderer.render(scene, time=time + step / fps) for step in steps), output, fps)
    typer.echo(f"Wrote {output}")


def _frame_count(scene: "uc.Scene", duration: float | None, fps: float) -> int:
    if duration is None and not scene.duration:
        raise InputError(
            "nothing moves in this scene; add --turntable, or give a light or the camera an orbit"
        )
    frames = (scene.duration if duration is None else duration) * fps
    if not (fps > 0 and 0 < frames <= _MOST_FRAMES):
        raise InputError(f"--duration and --fps must be above 0, and give at most {_MOST_FRAMES:,} frames")
    return max(round(frames), 1)


def _save_data(
    renderer: "uc.Renderer", scene: "uc.Scene", draw: Draw, number: int, time: float, output: Path
) -> None:
    import numpy as np

    from umbracast.io.files import writing

    if not 1 <= number <= len(scene.lights):
        raise InputError(f"--light: expected 1 to {len(scene.lights)}, got {number}")
    light = scene.lights[number - 1]
    if draw == Draw.DEPTH:
        data = renderer.depth(scene, time=time)
    elif draw == Draw.VISIBILITY:
        data = renderer.visibility(scene, None, light, time=time)
    else:
        data = renderer.shadow_map(scene, light, time=time)

    if output.suffix.lower() == ".npy":
        with writing(output) as scratch, scratch.open("wb") as stream:
            np.save(stream, data)
    elif draw == Draw.SHADOW_MAP:
        uc.save_depth(data, output)
    elif draw == Draw.VISIBILITY:
        uc.save_image(data, output)
    else:  # white is nearest, and black is nothing
        uc.save_image(
            np.nan_to_num(data.min() / data) if np.isfinite(data).any() else np.zeros(data.shape), output
        )
