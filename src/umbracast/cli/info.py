"""`umbracast info`"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

import umbracast as uc
from umbracast.cli.options import Units, Up


def info(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A model or a scene .toml.")] = None,
    up: Up = None,
    units: Units = None,
) -> None:
    """Say what a file holds.

    Also the axes and units assumed, and the graphics adapter in use.
    """
    rows = [("File", str(file)), *_contents(uc.load(file, up=up, units=units))] if file else []
    try:
        rows.append(("Adapter", uc.Renderer().adapter))
    except uc.GraphicsError as error:
        rows.append(("Adapter", str(error)))
    for name, text in rows:
        typer.echo(f"{name:<10} {text}")


def _contents(scene: "uc.Scene") -> Iterable[tuple[str, str]]:
    for source in (model.source for model in scene.all_of(uc.Model) if model.source):
        unit = source.units if isinstance(source.units, str) else f"{source.units:g} m"
        yield "Model", f"{source.file.name}, taken as {source.up} up, in units of {unit}"
    meshes, (low, high) = scene.meshes, scene.bounds
    copies = sum(1 if mesh.instances is None else len(mesh.instances) for mesh in meshes)
    materials = {mesh.material for mesh in meshes}
    images = {
        id(t.image) for material in materials for t in (material.texture, material.emissive_texture) if t
    }
    yield "Meshes", f"{len(meshes):,}" + (f", in {copies:,} instances" if copies > len(meshes) else "")
    yield "Triangles", f"{scene.triangle_count:,}"
    yield "Materials", f"{len(materials):,}"
    yield "Textures", f"{len(images):,}"
    yield "Size", " x ".join(f"{side:.6g}" for side in high - low) + " m (x east, y north, z up)"
    yield "Bounds", f"{_point(low)} to {_point(high)}"
    kinds = Counter(type(light).__name__ for light in scene.lights)
    yield (
        "Lights",
        ", ".join(f"{count} {kind}" for kind, count in kinds.items()) or "none; studio lights are used",
    )
    for projector in scene.all_of(uc.Projector):
        yield "Projector", f"{projector.label}, from {_point(projector.camera.position)}"
    for overlay in scene.all_of(uc.ViewshedOverlay):
        yield "Viewshed", f"from {_point(overlay.viewpoint.position)}"
    camera = scene.camera
    yield "Camera", f"at {_point(camera.position)}" if camera else "none; the scene is framed"
    if scene.duration:
        yield "Animation", f"{scene.duration:g} s"


def _point(point: Iterable[float]) -> str:
    return f"({', '.join(f'{round(value, 4) + 0:.12g}' for value in point)})"
