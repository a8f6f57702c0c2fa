"""Builds a model from a parsed city, whichever format it came from."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError, warn
from umbracast.geo import geodesy
from umbracast.io.geo.city import reference_systems
from umbracast.io.geo.city.atlas import load_atlases
from umbracast.io.geo.city.categories import CATEGORY_COLORS, OPENING_TYPES, Kind, kind_of
from umbracast.io.geo.city.city import NONE, City, Placements, Polygons, starts_of
from umbracast.io.geo.city.meshes import MeshBuilder
from umbracast.io.geo.city.overlaps import repeated_faces
from umbracast.io.geo.city.reference_systems import Axes
from umbracast.io.geo.city.triangles import (
    Triangles,
    damaged_rings,
    is_in_range,
    polygons_of_corners,
    textures_of_corners,
    triangulate_placements,
)
from umbracast.scene.meshes.model import Model

#: Roughly the metres in a degree, which is close enough for judging a polygon's shape.
_METRES_PER_DEGREE = 1e5
#: The order of the axes is judged from at most this many triangles.
_MAX_SAMPLED_TRIANGLES = 50_000


def check_size(file: Path, limit: int) -> None:
    """Raises InputError if the file has more bytes than `limit`."""
    if (size := file.stat().st_size) > limit:
        raise InputError(f"{size / 1e9:,.1f} GB is past the limit of {limit / 1e9:g} GB; split it into tiles")


@contextmanager
def pausing_collection() -> Iterator[None]:
    """Pauses the cycle collector, whose passes over a parser's many small lists would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def build_model(file: Path, city: City, polygons: Polygons, placements: Placements, crs: object) -> Model:
    """Makes one mesh for each kind of surface and each look. `crs` serves a file that names none."""
    frame = _Frame(city, polygons, crs)
    kinds, kind_indices = _classify(city)
    placements = placements.take(kind_indices[placements.surfaces] != NONE)
    is_damaged = damaged_rings(polygons)
    is_lost = is_damaged[starts_of(polygons.ring_counts)[placements.polygons]]
    is_lost |= ~frame.is_valid_instance[placements.instances]
    city.left_out["polygons with a bad coordinate"] += int(is_lost.sum())
    placements = placements.take(~is_lost)
    placements.is_reversed[:] ^= frame.is_mirroring[placements.instances]

    in_metres = frame.roughly_in_metres(placements)
    triangles = triangulate_placements(polygons, in_metres, placements, is_damaged)
    triangles = _without_repeats(city, in_metres, polygons, placements, triangles)
    if not len(triangles.corners):
        if left_out := _describe_left_out(city):
            raise InputError(f"there are no surfaces that can be read; {left_out}")
        return Model([])
    frame.settle(polygons.corners, placements, triangles)
    if frame.axes.is_inside_out:
        triangles = triangles._replace(corners=triangles.corners[:, ::-1])

    atlases = None
    if polygons.uv is not None:
        atlases = load_atlases(
            file, city, textures_of_corners(polygons, polygons.uv, placements), polygons.uv
        )
    builder = MeshBuilder(city, polygons, placements, kinds, kind_indices[placements.surfaces], frame.locate)
    meshes = list(builder.meshes(triangles, atlases))
    if left_out := _describe_left_out(city):
        warn(f"{file}: {left_out}")
    datum = geodesy.vertical_datum(frame.crs) if frame.crs else "sea"
    return Model(meshes, crs=frame.crs, datum=datum, note="; ".join(filter(None, [*city.notes, left_out])))


def _describe_left_out(city: City) -> str:
    counts = ", ".join(f"{what} ({count:,})" for what, count in city.left_out.items() if count)
    return counts and f"left out: {counts}"


def _classify(city: City) -> tuple[list[Kind], Integers]:
    """The kinds of surface in the city, and each surface's index among them, or NONE if it is not shown."""
    objects, categories = city.objects, list(CATEGORY_COLORS)
    surface_kinds = [kind_of(objects[surface.object].type, surface.type) for surface in city.surfaces]
    kinds = sorted(
        filter(None, set(surface_kinds)), key=lambda kind: (categories.index(kind.category), kind.is_building)
    )
    indices: dict[Kind | None, int] = {None: NONE} | {kind: index for index, kind in enumerate(kinds)}
    return kinds, np.array([indices[kind] for kind in surface_kinds], int)


def _without_repeats(
    city: City, vertices: Floats, polygons: Polygons, placements: Placements, triangles: Triangles
) -> Triangles:
    has_type = np.array([bool(surface.type) for surface in city.surfaces], bool)[placements.surfaces]
    if has_type.all() or not has_type.any():
        return triangles
    # A window is part of its building's skin.
    skins = [
        each.parents[0] if each.type in OPENING_TYPES and each.parents else NONE for each in city.objects
    ]
    objects = np.array([surface.object for surface in city.surfaces])[placements.surfaces]
    objects = np.where(np.take(skins, objects) == NONE, objects, np.take(skins, objects))
    is_kept = placements.instances[triangles.placements] != NONE
    corners, placed = triangles.take(~is_kept)
    is_kept[~is_kept] = ~repeated_faces(
        vertices, polygons.corners[corners], objects[placed], has_type[placed]
    )
    return triangles.take(is_kept)


class _Frame:
    """Takes vertices from the file's coordinates, or a template's, to the model's."""

    def __init__(self, city: City, polygons: Polygons, given_crs: object) -> None:
        self._city, self._vertices = city, polygons.vertices
        self._given_crs = str(given_crs) if given_crs else None
        self._own_crs = reference_systems.crs_from_name(city.crs_name) if city.crs_name else None
        self.crs = self._own_crs or self._given_crs
        if city.crs_name and not self.crs:
            city.notes.append(
                f"its CRS, '{city.crs_name}', is unknown, so it is in plain metres (give `crs=`)"
            )
        self._is_geographic = geodesy.is_geographic(geodesy.as_crs(self.crs))
        self._height_unit = geodesy.height_unit(self.crs) if self.crs else 1.0
        if self._height_unit != 1:
            city.notes.append(f"heights are taken to be in its CRS's unit, of {self._height_unit:.4f} m")
        self._polygons = polygons
        self.axes = Axes()
        #: The CRS's units in one of a template's, along each of the file's axes.
        self._template_scale: Floats = np.ones(3)

        # The last instance is the identity, which NONE selects.
        matrices = np.array([*(matrix for matrix, _ in city.instances), np.eye(4)])[:, :3]
        self._anchors = np.array([*(anchor for _, anchor in city.instances), np.zeros(3)])
        self.is_valid_instance = is_in_range(matrices.reshape(-1, 12)) & is_in_range(self._anchors)
        self._matrices = np.where(self.is_valid_instance[:, None, None], matrices, 0)
        self.is_mirroring = np.linalg.det(self._matrices[..., :3]) < 0

    def roughly_in_metres(self, placements: Placements) -> Floats:
        """The vertices, in the file's order of axes, with degrees scaled to about the size of metres."""
        if not self._is_geographic:
            return self._vertices
        with np.errstate(over="ignore"):
            scaled = self._vertices * (_METRES_PER_DEGREE, _METRES_PER_DEGREE, 1)
        if len(templates := placements.polygons[placements.instances != NONE]):
            in_templates = self._polygons.corners[np.isin(polygons_of_corners(self._polygons), templates)]
            scaled[in_templates] = self._vertices[in_templates]
        return scaled

    def settle(self, corners: Integers, placements: Placements, triangles: Triangles) -> None:
        """Decides the order of the axes, and checks that the coordinates suit the CRS."""
        instances = placements.instances[triangles.placements]
        direct = np.flatnonzero(instances == NONE)[:_MAX_SAMPLED_TRIANGLES]
        sample = self._vertices[corners[triangles.corners[direct]]]
        center = np.median((sample[:, 0] if len(sample) else self._anchors[instances])[:, :2], 0)
        if not self.crs or not geodesy.as_crs(self.crs):
            # Degrees make a city far taller than it is wide.
            if len(sample) and np.ptp(sample[..., 2]) > np.ptp(sample[..., :2], (0, 1)).max():
                width = np.ptp(sample[..., :2], 1).max()
                geodesy.check_not_degrees(np.array([center, center]), float(width))
            return
        self.crs = reference_systems.with_zone_prefix(self.crs, center[0])
        is_x_first = not self._own_crs or "CRS84" in (self._given_crs or "").upper()
        self.axes = reference_systems.find_axes(self.crs, center, sample, is_x_first_by_default=is_x_first)
        self._city.notes.append(self.axes.note)
        if self._is_geographic and len(sample) < len(instances):
            x, y = center[::-1] if self.axes.is_swapped else center
            metres = geodesy.metres_per_unit(geodesy.as_crs(self.crs), x, y)
            self._template_scale = 1 / np.append(metres[::-1] if self.axes.is_swapped else metres, 1)

    def locate(self, vertices: Integers, instances: Integers) -> Floats:
        """The positions (N, 3) of vertices, each in its instance, with x first and heights in metres."""
        points = self._vertices.take(vertices, 0)
        if len(copies := np.flatnonzero(instances != NONE)):
            owners, template = instances[copies], points[copies]
            offsets = self._matrices[owners, :, 3]
            for axis in range(3):
                offsets += self._matrices[owners, :, axis] * template[:, axis, None]
            points[copies] = self._anchors[owners] + offsets * self._template_scale
        points[:, 2] *= self._height_unit
        return points[:, [1, 0, 2]] if self.axes.is_swapped else points
