"""Builds a model from a parsed city, whichever format it came from."""

from pathlib import Path

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError, warn
from umbracast.geo import geodesy
from umbracast.io.geo.city.categories import CATEGORY_COLORS, OPENING_TYPES, Kind, kind_of
from umbracast.io.geo.city.city import NONE, City, Placements, Polygons, starts_of
from umbracast.io.geo.city.meshing.atlas import load_atlases
from umbracast.io.geo.city.meshing.frame import Frame
from umbracast.io.geo.city.meshing.meshes import MeshBuilder
from umbracast.io.geo.city.meshing.overlaps import repeated_faces
from umbracast.io.geo.city.meshing.triangles import (
    Triangles,
    damaged_rings,
    textures_of_corners,
    triangulate_placements,
)
from umbracast.scene.meshes.model import Model


def build_model(file: Path, city: City, polygons: Polygons, placements: Placements, crs: object) -> Model:
    """Makes one mesh for each kind of surface and each look. `crs` serves a file that names none."""
    frame = Frame(city, polygons, crs)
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
