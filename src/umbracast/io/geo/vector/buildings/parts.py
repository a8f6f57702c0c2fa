"""Replaces buildings' outlines by their parts, as OpenStreetMap's Simple 3D Buildings and Overture do."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from umbracast.core.arrays import Floats, Integers
from umbracast.io.geo.vector import shapes
from umbracast.io.geo.vector.buildings.blocks import Outlines

#: An outline is gone once its parts cover this fraction of it. What is left is slack in the drawing.
_FULL_COVER = 0.9
#: A piece of an outline that is left is a sliver if its area is below this fraction of the outline's.
_SLIVER = 0.01
#: Metres. An outline whose height is this near to its tallest part's states only the overall height.
_SAME_HEIGHT = 0.5


class Replacement(NamedTuple):
    outlines: Outlines
    #: For each feature, the feature whose id it goes by, which for a part is its building.
    owners: Integers
    #: For each feature, whether parts took the place of some of its outline.
    is_replaced: Any
    #: For each feature, whether its height is only that of its tallest part, and so not that of the rest.
    is_overall_height: Any


def replace_outlines(outlines: Outlines, is_part: Any, stated_owners: Integers, tops: Floats) -> Replacement:
    """Cuts each building's parts out of its outline, and makes them stand on the same ground.

    The arrays have an entry for each feature. `stated_owners` is the feature that each names as its
    building, or -1. A part that names none belongs to the smallest outline that it lies in.
    """
    polygons, features, buildings = outlines
    owners = np.arange(len(tops))
    is_replaced, is_overall_height = np.zeros((2, len(tops)), bool)
    parts, wholes = _match(outlines, is_part, stated_owners)
    if not len(parts):
        return Replacement(outlines, owners, is_replaced, is_overall_height)
    owners[features[parts]] = features[wholes]
    buildings = buildings.copy()
    buildings[parts] = buildings[wholes]

    replaced, first_parts = np.unique(wholes, return_index=True)
    is_replaced[features[replaced]] = True
    tallest = np.fmax.reduceat(tops[features[parts]], first_parts)
    is_overall_height[features[replaced]] = np.abs(tops[features[replaced]] - tallest) < _SAME_HEIGHT
    covers = [shapely.union_all(group) for group in np.split(polygons[parts], first_parts[1:])]
    rests, areas = shapely.difference(polygons[replaced], covers), shapely.area(polygons[replaced])
    rests[shapely.area(rests) <= (1 - _FULL_COVER) * areas] = None
    pieces, sources = shapes.polygons_in(rests)
    is_large = shapely.area(pieces) > _SLIVER * areas[sources]

    whole = np.delete(np.arange(len(polygons)), replaced)
    indices = np.r_[whole, replaced[sources[is_large]]]
    outlines = Outlines(np.r_[polygons[whole], pieces[is_large]], features[indices], buildings[indices])
    return Replacement(outlines, owners, is_replaced, is_overall_height)


def _match(outlines: Outlines, is_part: Any, stated_owners: Integers) -> tuple[Integers, Integers]:
    """Returns the polygons that are parts, and the outline of each, in the order of the outlines."""
    polygons, features, _ = outlines
    may_be_part = (is_part | (stated_owners >= 0))[features]
    if not may_be_part.any():
        return np.empty(0, int), np.empty(0, int)
    parts, wholes = np.flatnonzero(may_be_part), np.flatnonzero(~may_be_part)
    pairs = shapely.STRtree(polygons[wholes]).query(shapely.point_on_surface(polygons[parts]), "within")
    parts, wholes = parts[pairs[0]], wholes[pairs[1]]
    stated = stated_owners[features[parts]]
    order = np.lexsort((shapely.area(polygons[wholes]), parts))
    order = order[((stated < 0) | (stated == features[wholes]))[order]]
    order = order[np.unique(parts[order], return_index=True)[1]]
    order = order[np.argsort(wholes[order], kind="stable")]
    return parts[order], wholes[order]
