"""Converts the DXF entities that have surfaces to polygons, in the coordinates of their block."""

from collections.abc import Iterator, Sequence
from typing import Any

import ezdxf.path

#: An ezdxf entity, or a vector.
Entity = Any
#: Points, and polygons as lists of indices into them.
Polygons = tuple[Sequence[Entity], Sequence[Sequence[int]]]

#: Entities that are lines or flat fills, unless they have a thickness, which extrudes them.
_EXTRUDABLE = ("LINE", "LWPOLYLINE", "POLYLINE", "ARC", "CIRCLE", "SOLID", "TRACE")
#: A quarter of a circle becomes this many chords.
_CHORDS_PER_CURVE = 8


def surfaces_of(entity: Entity) -> Iterator[tuple[Entity, Polygons]]:
    """Yields an entity's polygons, each set with what gives its layer and colour. It may have none."""
    kind = entity.dxftype()
    if kind == "3DFACE":
        points = entity.wcs_vertices()
        yield entity, (points, [range(len(points))])
    elif kind == "MESH":
        yield entity, (entity.vertices.values, list(entity.faces))
    elif kind == "POLYLINE" and entity.is_poly_face_mesh:
        yield from _polyface(entity)
    elif kind == "POLYLINE" and entity.is_polygon_mesh:
        yield entity, _polygon_mesh(entity)
    elif kind in _EXTRUDABLE and entity.dxf.thickness and not (kind == "POLYLINE" and entity.is_3d_polyline):
        yield entity, _extrusion(entity)


def _polyface(entity: Entity) -> Iterator[tuple[Entity, Polygons]]:
    """A face record may have a colour of its own. Its indices count from 1, and a sign hides an edge."""
    points = []
    by_color: dict[object, tuple[Entity, list[list[int]]]] = {}
    for vertex in entity.vertices:
        dxf = vertex.dxf
        if not vertex.is_face_record:
            points.append(dxf.location.xyz)
            continue
        color = dxf.get("color", ezdxf.const.BYLAYER), dxf.get("true_color")
        owner = entity if color == (ezdxf.const.BYLAYER, None) else vertex
        indices = [abs(index) - 1 for index in (dxf.vtx0, dxf.vtx1, dxf.vtx2, dxf.vtx3) if index]
        by_color.setdefault(color, (owner, []))[1].append(list(dict.fromkeys(indices)))
    for owner, polygons in by_color.values():
        yield owner, (points, polygons)


def _polygon_mesh(entity: Entity) -> Polygons:
    """A grid of points. One that was smoothed holds the fitted grid as well as its control points."""
    dxf, const = entity.dxf, ezdxf.const
    fitted = [each for each in entity.vertices if each.dxf.flags & const.VTX_SPLINE_VERTEX_CREATED]
    rows, columns = (dxf.m_smooth_density, dxf.n_smooth_density) if fitted else (dxf.m_count, dxf.n_count)
    points = [vertex.dxf.location.xyz for vertex in fitted or entity.vertices]
    if min(rows, columns) < 1 or rows * columns != len(points):
        raise ValueError("the grid's size does not match its points")
    steps = (0, 0), (1, 0), (1, 1), (0, 1)
    return points, [
        [(row + down) % rows * columns + (column + across) % columns for down, across in steps]
        for row in range(rows - (not entity.is_m_closed))
        for column in range(columns - (not entity.is_n_closed))
    ]


def _extrusion(entity: Entity) -> Polygons:
    """The sides of an entity that has a thickness. As in AutoCAD, only circles and fills have caps."""
    path = ezdxf.path.make_path(entity)
    base = list(path.flattening(float("inf"), _CHORDS_PER_CURVE))
    rise = entity.dxf.extrusion.normalize() * entity.dxf.thickness
    count = len(base)
    polygons: list[Sequence[int]] = [(i, i + 1, count + i + 1, count + i) for i in range(count - 1)]
    if entity.dxftype() in ("CIRCLE", "SOLID", "TRACE"):
        polygons += [range(count - 2, -1, -1), range(count, 2 * count - 1)]
    return [*base, *(point + rise for point in base)], polygons
