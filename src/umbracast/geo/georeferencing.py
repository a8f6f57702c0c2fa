"""Brings each of a scene's layers into its CRS, and refuses layers that do not belong together."""

from collections.abc import Iterable, Sequence

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import InputError, about, warn
from umbracast.geo import geodesy, longitude
from umbracast.geo.reprojection import reproject_mesh
from umbracast.geo.terrain import Terrain
from umbracast.scene.meshes.mesh import Mesh
from umbracast.scene.meshes.model import Model, PlacedMesh, placed_meshes_of

Layer = Mesh | Model | Terrain
#: Layers that lie apart by more than their size, and by this many metres, cannot be meant for each other.
_MAX_GAP = 2000.0
#: Neighbouring tiles leave a gap of less than this fraction of their size.
_MAX_SEAM = 0.02
#: Metres. Buildings across a street from each other belong together, though they do not overlap.
_MAX_STREET_WIDTH = 100.0


def central_x(items: Iterable[object], crs: str | None) -> float:
    """The x about which a scene's longitudes wrap: its terrain's middle, or else its first layer's."""
    if not longitude.period(crs):
        return 0.0
    layers = [item for item in items if isinstance(item, Layer)]
    for layer in sorted(layers, key=lambda each: (not isinstance(each, Terrain), not each.crs)):
        if isinstance(layer, Terrain):
            return longitude.middle_x(layer.bounds, layer.crs, crs)
        if placed := placed_meshes_of(layer):
            with about(layer.name or type(layer).__name__):
                return longitude.middle_x(_footprint(layer, placed), layer.crs, crs)
    return 0.0


def _footprint(node: Mesh | Model, placed: list[PlacedMesh]) -> Floats:
    """Points that show where on the map a node lies."""
    return node.translation if not node.crs and node.translation[:2].any() else mesh_bounds(placed)


def placed_in_crs(node: Mesh | Model, crs: str | None, near: float | None = None) -> list[PlacedMesh]:
    """The node's meshes in the scene's `crs`, on the side of the antimeridian that the x `near` is on.

    Those that need converting are replaced by cached copies.
    """
    own = placed_meshes_of(node)
    if not (own and (crs or node.crs)):
        return own
    x, y, _ = node.translation
    with about(node.name or type(node).__name__):
        # In degrees or feet, a plain mesh's translation is a position, while its size is still metres.
        needs_scaling = not node.crs and (x or y) and not geodesy.is_metric(crs, x, y)
        middle = longitude.middle_x(_footprint(node, own), node.crs, crs) if longitude.period(crs) else 0.0
        shift = 0.0 if near is None else longitude.turns_toward(middle, near, crs)
        if not (needs_scaling or shift) and node.crs in (None, crs):
            return own

        def convert(points: Floats) -> Floats:
            if not needs_scaling:
                return longitude.reproject_near(points, node.crs, crs, middle + shift)
            offsets = (points[..., :2] - (x, y)) @ np.linalg.inv(geodesy.enu_jacobian(crs, x, y)).T
            return np.concatenate([offsets + np.array([x + shift, y]), points[..., 2:]], -1)

        key = crs, shift, *(placed.state for placed in own)
        return node.cached("in_crs", key, lambda: [PlacedMesh(reproject_mesh(each, convert)) for each in own])


def mesh_bounds(placed_meshes: Sequence[PlacedMesh]) -> Floats:
    """The bounding box (2, 3) of one or more meshes."""
    return vecmath.bounding_box(np.stack([placed.bounds() for placed in placed_meshes]))


def terrain_bounds(terrain: Terrain, crs: str | None) -> Floats:
    """The terrain's bounding box (2, 3) in the scene's `crs`."""
    corners = vecmath.box_corners(terrain.bounds)
    return vecmath.bounding_box(longitude.reproject_whole(corners, terrain.crs, crs, None))


def check_layers(boxes: dict[Layer, Floats], crs: str) -> None:
    """Raises an InputError if the layers mix vertical datums, or lie too far apart to belong together.

    `boxes` holds each layer's bounds in the scene's CRS.
    """
    by_datum = {layer.datum: _label(layer) for layer in boxes}
    if {"sea", "ellipsoid"} <= by_datum.keys():
        raise InputError(
            f"{by_datum['ellipsoid']} has heights above the ellipsoid and {by_datum['sea']} above the sea, "
            "which differ by up to 100 m; give the geoid's height there with `geoid=`"
        )
    first = next((layer for layer in boxes if layer.crs), None)
    if first is None:
        return
    scale = geodesy.metres_per_unit(crs, *boxes[first].mean(0)[:2])
    waiting = {layer: box[:, :2] * scale for layer, box in boxes.items()}
    joined: Floats = waiting.pop(first)

    def gap_to(box: Floats) -> float:
        return float(np.linalg.norm(np.maximum(np.maximum(box[0] - joined[1], joined[0] - box[1]), 0)))

    # Georeferenced layers join the first one nearest first, so that a row of tiles passes in any order.
    while georeferenced := [layer for layer in waiting if layer.crs]:
        layer = min(georeferenced, key=lambda each: gap_to(waiting[each]))
        box = waiting.pop(layer)
        gap, size = gap_to(box), max(vecmath.diagonal(joined), vecmath.diagonal(box))
        if gap > max(_MAX_GAP, size):
            raise InputError(
                f"{_apart(layer, first, gap)}; check their CRSs, and that longitude comes first. A model "
                "whose own location is wrong can be placed with `at=`"
            )
        if gap > max(_MAX_STREET_WIDTH, _MAX_SEAM * size):
            warn(f"{_apart(layer, first, gap)}, and they do not overlap")
        joined = vecmath.bounding_box(np.stack([joined, box]))
    for layer, box in waiting.items():
        if (gap := gap_to(box)) > max(_MAX_GAP, 10 * vecmath.diagonal(joined)):
            raise InputError(f"{_apart(layer, first, gap)}; place it with `at=`, or give its `crs=` or `up=`")


def _apart(layer: Layer, other: Layer, gap: float) -> str:
    return f"{_label(layer)} lies {gap / 1000:,.2f} km from {_label(other)}"


def _label(layer: Layer) -> str:
    return f"'{layer.name}'" if layer.name else f"a {type(layer).__name__.lower()}"
