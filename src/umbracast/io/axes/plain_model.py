"""Converts a model that has no georeference to z up and metres, and remembers what was taken and why."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.geo.georeferencing import mesh_bounds
from umbracast.io.axes.headers import Header, read_header
from umbracast.io.axes.sample import ShapeSample
from umbracast.io.axes.scale import likely_units
from umbracast.io.axes.up_axis import MIN_SITE_LENGTH, evidence_for
from umbracast.io.units import metres_in, rotation_to_z_up
from umbracast.scene.meshes.mesh import Mesh
from umbracast.scene.meshes.model import Model, PlacedMesh

#: How many triangles are looked at while a model loads.
_SAMPLE_SIZE = 1500
#: Metres. A model that its declared units would make shorter is an object, and is left at its size.
MIN_BUILDING_LENGTH = 3.0
#: The cosine of 45°. A model that is rotated further from upright has been laid on another side.
_MAX_TILT = 0.707
#: For each up axis that a format has by default, the one that its files have otherwise.
OTHER_AXIS = {"y": "z", "z": "y"}


class Convention(NamedTuple):
    """A format's up axis, and whether its specification lays that down, with metres, or it is only usual."""

    format_name: str
    up: str
    is_specified: bool = False


class Basis(NamedTuple):
    """Why an axis or a unit was taken."""

    kind: Literal["given", "inferred", "default"]
    reason: str


_GIVEN = Basis("given", "as given")


class Axes(NamedTuple):
    """The up axis and the units that were taken for a file."""

    up: str
    up_basis: Basis
    units: str | float
    units_basis: Basis
    header: Header

    @property
    def options(self) -> dict[str, str | float | None]:
        """The keywords that load the file so again. A default is None, so that it stays open to doubt."""
        return {
            "up": None if self.up_basis.kind == "default" else self.up,
            "units": None if self.units_basis.kind == "default" else self.units,
        }


@dataclass(eq=False, repr=False, kw_only=True)
class PlainModel(Model):
    """A model from a glTF, OBJ, PLY, STL or DXF file, whose `axes` say how its coordinates were read."""

    axes: Axes

    @property
    def file_name(self) -> str:
        """The name of the model's file, for messages."""
        return self.source.file.name if self.source else self.name

    @property
    def description(self) -> str:
        """The axis and the units that were taken, and why."""
        up, up_basis, units, units_basis, _ = self.axes
        unit_name = units if isinstance(units, str) else f"{units:g} m"
        reasons = f"axis {up_basis.reason}; units {units_basis.reason}"
        if up_basis == units_basis:
            reasons = f"both {up_basis.reason}"
        return f"{self.file_name}, taken as {up} up, in units of {unit_name} ({reasons})"

    @property
    def is_tilted(self) -> bool:
        """Whether the model's `rotation` lays it on its side."""
        return bool(abs(vecmath.rotation_matrix(self.rotation)[2, 2]) < _MAX_TILT)

    def sample_in_file_axes(self, size: int = _SAMPLE_SIZE) -> ShapeSample:
        """About `size` of the triangles, at their size in the scene but turned back to the file's axes."""
        return ShapeSample(self.meshes, size, rotation_to_z_up(self.axes.up).T * np.abs(self.scale))


def convert(
    meshes: list[Mesh],
    file: Path,
    convention: Convention,
    *,
    up: str | None,
    units: str | float | None,
    has_crs: bool,
    header: Header | None = None,
) -> PlainModel:
    """Makes a model of a file's meshes, which are changed in place. What is None is worked out.

    `header` is for a format that declares its units elsewhere than in its first comments.
    """
    name = convention.format_name
    default = Basis("default", f"as {name} specifies" if convention.is_specified else f"assumed for {name}")
    header = header or (Header() if convention.is_specified else read_header(file))
    axes = Axes(
        up or convention.up, _GIVEN if up else default, units or "m", _GIVEN if units else default, header
    )
    if not units and header.units and not has_crs:  # A CRS has units of its own.
        axes = _with_declared_units(axes, header.units, meshes)
    if not up and not convention.is_specified:
        axes = _with_evident_axis(axes, meshes)
    transform_meshes(meshes, vecmath.affine(rotation_to_z_up(axes.up) * metres_in(axes.units)))
    return PlainModel(meshes, axes=axes)


def _with_declared_units(axes: Axes, declared: str | float, meshes: list[Mesh]) -> Axes:
    if declared != "m" and not axes.header.units_are_binding:
        sample = ShapeSample(meshes, _SAMPLE_SIZE)
        if sample.extent.max() * metres_in(declared) < MIN_BUILDING_LENGTH:
            return axes
        if axes.header.units_are_habitual and not likely_units(sample, "xyz".index(axes.up[-1])):
            return axes
    return axes._replace(units=declared, units_basis=Basis("inferred", "as the file declares"))


def _with_evident_axis(axes: Axes, meshes: list[Mesh]) -> Axes:
    scale = metres_in(axes.units)
    if all(len(mesh.vertices) < _SAMPLE_SIZE for mesh in meshes) and _is_small(meshes, scale):
        return axes
    sample = ShapeSample(meshes, _SAMPLE_SIZE, None if scale == 1 else scale * np.eye(3))
    if sample.extent.max() < MIN_SITE_LENGTH:
        return axes
    evidence = evidence_for(OTHER_AXIS[axes.up], sample, axes.header)
    if not evidence.is_convincing:
        return axes
    return axes._replace(
        up=OTHER_AXIS[axes.up], up_basis=Basis("inferred", f"inferred, since {evidence.reasons}")
    )


def _is_small(meshes: list[Mesh], scale: float) -> bool:
    """Whether every vertex is so near the origin that the model cannot be a site."""
    return all(np.abs(mesh.vertices).max() * scale < MIN_SITE_LENGTH / 2 for mesh in meshes)


def follow_companions(models: list[PlainModel]) -> None:
    """Turns the models whose own shape says little to the axis that a site loaded with them clearly has.

    A proposal is exported as its site was, but one block looks much the same whichever way up it is.
    """
    for model in models:
        if model.source and (leader := find_leader(model, models)):
            up, source = leader.axes.up, model.source
            turn = rotation_to_z_up(up) @ rotation_to_z_up(model.axes.up).T
            transform_meshes(list(model.meshes), vecmath.affine(turn))
            model.axes = model.axes._replace(up=up, up_basis=Basis("inferred", f"as in {leader.file_name}"))
            model.source = source._replace(options=source.options | {"up": up}, state=model.state)


def find_leader(model: PlainModel, models: list[PlainModel]) -> PlainModel | None:
    """A model that was exported like this one but has the other axis up, if this one's shape allows it."""
    if model.axes.up_basis.kind != "default":
        return None
    other = OTHER_AXIS[model.axes.up]
    leader = next((each for each in models if each.axes.up == other and _are_alike(each, model)), None)
    if not leader:
        return None
    sample = model.sample_in_file_axes()
    evidence = evidence_for(other, sample, model.axes.header)
    # A small object is likelier to have come from a library, so it needs evidence of its own.
    is_object = sample.extent.max() < MIN_SITE_LENGTH
    return leader if (evidence.is_favourable if is_object else not evidence.is_contrary) else None


def _are_alike(first: PlainModel, second: PlainModel) -> bool:
    """Whether two models are from files of one format, which name the same exporter or none."""
    suffixes = {Path(model.file_name).suffix.lower() for model in (first, second)}
    return len(suffixes) == 1 and first.axes.header.exporter == second.axes.header.exporter


def bounds_of(meshes: list[Mesh]) -> Floats:
    """The bounding box (2, 3) of meshes that are in no model."""
    return mesh_bounds([PlacedMesh(mesh) for mesh in meshes])


def transform_meshes(meshes: list[Mesh], matrix: Floats) -> None:
    """Applies a matrix (4, 4) that rotates, scales and moves to the meshes, in place."""
    if (matrix == np.eye(4)).all():
        return
    linear, translation = matrix[:3, :3], matrix[:3, 3]
    for mesh in meshes:
        if mesh.instances is not None:
            mesh.instances = matrix @ mesh.instances
            continue
        vertices = mesh.vertices @ linear.T
        mesh.vertices = vertices + translation if translation.any() else vertices
        if mesh.normals is not None:
            mesh.normals = mesh.normals @ (linear / np.linalg.norm(linear, axis=0)).T
