"""Turns binned points into a terrain's layers: the ground, the buildings on it and the canopy over it."""

import numpy as np
from scipy import ndimage

from umbracast.core.arrays import Floats, Pixels
from umbracast.errors import InputError
from umbracast.io.geo.lidar import unclassified
from umbracast.io.geo.lidar.binning import Bins
from umbracast.io.geo.lidar.classes import Kind
from umbracast.io.geo.lidar.gaps import Gaps, Mask, fill_gaps
from umbracast.io.images import to_display

#: Metres. A canopy is opaque down to the ground, so grass and shrubs would hide all that they stand on.
#: Unclassified things that are lower, such as cars, are left out too.
MIN_HEIGHT = 2.0
#: A cell with no point on a roof or a crown is part of one that it meets on this many of its four sides.
_MIN_SIDES = 3
#: Cells. A void that is narrower than this is chance, even at the edge of the survey.
_MAX_CHANCE_VOID = 5
#: Where a survey classifies both buildings and trees, what it leaves over is cranes, lorries and the like,
#: unless that covers more than this fraction of what they do.
_MAX_CLUTTER_FRACTION = 0.25
#: Bridges that have ground under most of them cover no more than this fraction of a survey.
_MAX_BRIDGE_FRACTION = 0.05


class Layers:
    """The layers of a terrain, each (rows, columns), and `notes` on what was assumed in making them.

    `is_covered` marks the cells within some file's extent. With `lacks_ground`, some file has no points
    that are classified as ground.
    """

    def __init__(self, bins: Bins, is_covered: Mask, *, lacks_ground: bool) -> None:
        self._bins = bins
        self.notes: list[str] = []
        if _are_bridges_overlap(bins):
            bins.counts[Kind.BRIDGE] = 0
            self.notes.append("class 17 is taken for the overlap of flight lines, and left out")
        self._has_kind = np.asarray(bins.counts.any((1, 2)))
        self._has_points = np.asarray(bins.counts.any(0))
        self._is_surveyed = _surveyed_area(self._has_points, is_covered)
        self._voids = Gaps(self._has_points, self._is_surveyed)
        self._ground_counts = bins.counts[Kind.GROUND] + bins.counts[Kind.BRIDGE]
        self.ground = self._find_ground(lacks_ground=lacks_ground)
        self.cover = self._find_buildings()
        self.canopy = self._find_canopy()
        if self._has_kind[Kind.UNCLASSIFIED :].any():
            self._add_unclassified()
        if self._has_kind[Kind.VEGETATION] and not self._has_kind[Kind.BUILDING]:
            self.notes.append("no point is classified as a building, so the vegetation may include some")
        if self.canopy.any() or self._has_kind[Kind.VEGETATION]:
            self.notes.append(f"vegetation under {MIN_HEIGHT:g} m is left out")

    def image(self) -> Pixels | None:
        """Returns the points' colours as an RGBA image with a pixel for each cell, if they have any."""
        if self._bins.colors is None:
            return None
        colors = self._bins.colors
        for plane in colors:
            plane.put(self._voids.cells, np.nan_to_num(self._voids.interpolate(plane)))
        # The standard asks for 16 bits, but many writers store bytes as they are.
        pixels = np.dstack(list(colors))
        return to_display(pixels.astype(np.uint8) if colors.max() <= 255 else pixels)

    def _find_ground(self, *, lacks_ground: bool) -> Floats:
        bins = self._bins
        ground = bins.mean_ground()
        if lacks_ground and bins.lows is not None and np.isfinite(bins.lows).any():
            lows = np.fmin(np.where(np.isinf(bins.lows), np.nan, bins.lows), ground)
            is_found = unclassified.find_ground(lows, bins.grid.cell_size) & np.isnan(ground)
            tops = bins.tops[Kind.UNCLASSIFIED]
            is_bare = is_found & (tops - lows < min(bins.grid.cell_size, MIN_HEIGHT))
            ground = np.where(is_bare, (lows + tops) / 2, np.where(is_found, lows, ground))
            # How a cell's points divide between the ground and what is over it is not known.
            self._ground_counts += is_found * np.maximum(bins.counts[Kind.UNCLASSIFIED] // 2, 1)
            self.notes.append(
                "where no points are classified as ground, it is estimated from the lowest ones, and a roof "
                f"over {unclassified.MAX_ROOF_WIDTH} m wide counts as ground"
            )
        if np.isnan(ground).all():
            raise InputError(
                "none of the points here is on the ground; load the ground's too, or widen `crop=`"
            )
        fill_gaps(ground, self._is_surveyed)
        if self._has_kind[Kind.BRIDGE]:
            decks = self._tops_where(Kind.BRIDGE, bins.counts[Kind.BRIDGE] > 0)
            ground = np.fmax(ground, self._with_voids_filled(decks, self._voids))
            self.notes.append("bridge decks are the ground, with nothing open under them")
        return ground

    def _find_buildings(self) -> Floats:
        """A cell on a wall goes to the side that has more of its points, so that footprints do not grow."""
        if not self._has_kind[Kind.BUILDING]:
            return np.zeros_like(self.ground)
        counts = self._bins.counts[Kind.BUILDING]
        roofs = self._tops_where(Kind.BUILDING, counts >= np.maximum(self._ground_counts, 1))
        unseen = Gaps(counts + self._ground_counts > 0, self._is_surveyed)
        return self._above_ground(self._with_voids_filled(roofs, unseen), 0)

    def _find_canopy(self) -> Floats:
        if not self._has_kind[Kind.VEGETATION]:
            return np.zeros_like(self.ground)
        crowns = self._tops_where(
            Kind.VEGETATION, self._bins.tops[Kind.VEGETATION] - self.ground >= MIN_HEIGHT
        )
        return self._above_ground(self._with_voids_filled(crowns, self._voids), MIN_HEIGHT)

    def _add_unclassified(self) -> None:
        """Adds the tall things that have no class to the cover or to the canopy."""
        bins = self._bins
        tops = bins.tops[Kind.UNCLASSIFIED :].max(0)
        tops = self._with_voids_filled(np.where(tops - self.ground >= MIN_HEIGHT, tops, np.nan), self._voids)
        heights = self._above_ground(tops, MIN_HEIGHT)
        is_classified = (self.cover > 0) | (self.canopy > 0)
        has_buildings, has_trees = self._has_kind[[Kind.BUILDING, Kind.VEGETATION]]
        leftover_count = np.count_nonzero((heights > 0) & ~is_classified)
        if has_buildings and has_trees and leftover_count <= _MAX_CLUTTER_FRACTION * is_classified.sum():
            self.notes.append("unclassified points are left out")
            return
        heights = unclassified.without_spikes(heights, MIN_HEIGHT)
        if not heights.any():
            self.notes.append(f"unclassified points are left out, as they form nothing {MIN_HEIGHT:g} m tall")
            return
        if has_buildings and not has_trees:
            # Such a survey also leaves walls, eaves and chimneys unclassified, and they are no trees.
            heights[heights < ndimage.maximum_filter(self.cover, 3) + MIN_HEIGHT * (self.cover > 0)] = 0
            self.notes.append("unclassified points are taken for trees, since the buildings are classified")
        else:
            is_roof = self._unclassified_roofs(heights)
            self.cover = np.maximum(self.cover, heights * is_roof)
            heights[is_roof] = 0
            self.notes.append(
                "unclassified points are taken for buildings where solid and plane, or else trees"
            )
        self.canopy = np.maximum(self.canopy, heights)

    def _unclassified_roofs(self, heights: Floats) -> Mask:
        """Also clears the `heights` of cells beside a roof that hold only its edge, and are mostly ground."""
        counts = self._bins.counts
        is_tall = heights > 0
        passed = self._ground_counts + counts[Kind.PENETRATED]
        is_hard = is_tall & (counts[Kind.UNCLASSIFIED] >= passed)
        is_roof = unclassified.find_roofs(
            np.where(is_tall, heights + self.ground, np.nan),
            is_hard,
            is_tall & (passed == 0),
            self._bins.grid.cell_size,
            has_returns=bool(self._has_kind[Kind.PENETRATED]),
        )
        eaves = ndimage.maximum_filter(heights * is_roof, 3)
        heights[~is_roof & (np.abs(heights - eaves) < MIN_HEIGHT)] = 0
        return is_roof

    def _tops_where(self, kind: Kind, mask: Mask) -> Floats:
        return np.where(mask, self._bins.tops[kind], np.nan)

    def _with_voids_filled(self, tops: Floats, voids: Gaps) -> Floats:
        tops.put(voids.cells, voids.interpolate(tops, _MIN_SIDES))
        return tops

    def _above_ground(self, tops: Floats, min_height: float) -> Floats:
        heights = tops - self.ground
        return np.where(heights >= min_height, heights, 0)


def _are_bridges_overlap(bins: Bins) -> bool:
    """Before class 17 meant bridges, some surveys gave it to the points where flight lines overlap."""
    is_deck = bins.counts[Kind.BRIDGE] > 0
    is_widespread = np.count_nonzero(is_deck) > _MAX_BRIDGE_FRACTION * is_deck.size
    return bool(is_widespread and (bins.counts[Kind.GROUND][is_deck] > 0).mean() > 0.5)


def _surveyed_area(has_points: Mask, is_covered: Mask) -> Mask:
    """The cells with points, and the voids among them, such as lakes. The rest are the terrain's holes."""
    near_points = ndimage.maximum_filter(has_points, _MAX_CHANCE_VOID)
    if near_points.all():
        return np.asarray(near_points)
    is_void = ~ndimage.minimum_filter(near_points, _MAX_CHANCE_VOID)
    voids, count = ndimage.label(is_void)
    is_outside = np.zeros(count + 1, bool)
    for cells in voids[0], voids[-1], voids[:, 0], voids[:, -1], voids[~is_covered]:
        is_outside[cells] = True
    return np.asarray(~(is_outside[voids] & is_void))
