"""A light source's sums in a scene as it stands and, if there is a proposal, once that is built."""

import copy

import numpy as np
from numpy.typing import NDArray

from umbracast.analysis.exposure.light_source import LightSource
from umbracast.analysis.exposure.obstructions import Obstructions
from umbracast.analysis.exposure.proposals import Proposal
from umbracast.analysis.exposure.receivers import CLEARANCE, PointReceivers, cell_sums
from umbracast.analysis.exposure.slopes import surface_normals
from umbracast.analysis.exposure.trees import Trees
from umbracast.analysis.face_sampling import Samples
from umbracast.analysis.sampling import Grid
from umbracast.analysis.terrain_cells import TerrainCells
from umbracast.core.arrays import Cells, Floats
from umbracast.geo import geodesy
from umbracast.placement import enclosure
from umbracast.raycast.parallel.dask_cluster import Cluster
from umbracast.scene.scene import Scene

#: The sums (B, N) before, and those after if there is a proposal. The latter are NaN where it is built.
Sums = tuple[Floats, Floats | None]
_UP = np.array([0.0, 0, 1])


class Comparison:
    """Positions are in the scene's CRS. `before` and `after` hold what casts shadows in the two cases."""

    def __init__(
        self, scene: Scene, proposal: Proposal | None, trees: list[Trees], source: LightSource
    ) -> None:
        self._proposal, self._source = proposal, source
        # Trees may be among what is proposed, so it is in that scene that their names must be found.
        self.before = Obstructions(scene, trees, is_strict=proposal is None)
        self.after = Obstructions(proposal.after, trees) if proposal else None

    def _expect_points(self, count: int) -> None:
        """Choose how to test the terrain, alike in both cases. A sky shares horizons on a raster."""
        if not self._source.uses_cosine and self._source.dates is not None:
            for obstructions in filter(None, (self.before, self.after)):
                obstructions.expect_suns(count * len(self._source.dates))

    def given_receivers(
        self, positions: Floats, normals: Floats | None, *, on_ground: bool
    ) -> tuple[PointReceivers, PointReceivers | None, Floats]:
        """Prepare a user's points for both cases, and return the metres by which the proposal raises each."""
        self._expect_points(len(positions))
        before = PointReceivers.at_given_points(self.before, positions, normals)
        rises: Floats = np.zeros(len(positions))
        if not (self._proposal and self.after):
            return before, None, rises
        self._proposal.check_heights(positions)
        rises = self._proposal.rises(positions) if on_ground else rises
        after = PointReceivers.at_given_points(self.after, positions + np.outer(rises, _UP), normals)
        return before, after, rises

    def above_surface(self, surface: Floats, height: float, cluster: Cluster | None, *, top: bool) -> Sums:
        """Return the sums at a height above points (N, 3) on the ground or on the `top` surface."""
        self._expect_points(len(surface))
        is_sloped = self._source.follows_slope and not height
        normals = surface_normals(self.before.scene, surface, top=top) if is_sloped else None
        points = surface + max(height, self._clearance) * _UP
        if not self._proposal:
            return self._at(points, normals, points, cluster)
        rises = self._proposal.rises(surface)
        before, after = self._at(points, normals, points, cluster, rises)
        assert after is not None
        after[:, self._proposal.covers(surface + np.outer(rises, _UP))] = np.nan
        return before, after

    def on_faces(
        self, samples: Samples, offsets: Floats, is_two_sided: NDArray[np.bool_], cluster: Cluster | None
    ) -> tuple[Floats, Floats | None, Floats]:
        """Return the sums on samples, and a sign (N, 1) that is -1 where they are those of a back."""
        points, normals, signs = samples.points, samples.normals, np.ones((len(offsets), 1))
        self._expect_points(len(points))
        if not self._source.uses_cosine:  # A zero normal takes the light from either side.
            normals = np.where(is_two_sided[:, None], 0, normals)
            return *self._at(points, normals, points + offsets, cluster), signs
        before, after = self._at(points, normals, points + offsets, cluster)
        rows = np.flatnonzero(is_two_sided)
        back, back_after = self._at(points[rows], -normals[rows], points[rows] - offsets[rows], cluster)
        is_brighter = back[0] > before[0, rows]
        signs[rows[is_brighter]] = -1
        before[:, rows[is_brighter]] = back[:, is_brighter]
        if after is not None and back_after is not None:
            after[:, rows[is_brighter]] = back_after[:, is_brighter]
        return before, after, signs

    def on_cells(
        self, cells: TerrainCells, height: float, cluster: Cluster | None
    ) -> tuple[list[Cells], list[Cells] | None]:
        """Return each band at a height above a terrain's cells, masked where they are not asked about."""
        before = cell_sums(self.before, cells, height, self._source, cluster)
        mask = cells.masked[cells.window]
        bands = [np.ma.MaskedArray(band, mask) for band in before]
        if not (self._proposal and self.after):
            return bands, None
        built, is_raised = self._cells_after(cells, height)
        after = cell_sums(self.after, built, height, self._source, cluster)
        np.minimum(after, before, out=after, where=~is_raised[cells.window])
        return bands, [np.ma.MaskedArray(band, built.masked[cells.window]) for band in after]

    @property
    def _clearance(self) -> float:
        return CLEARANCE * (self.after or self.before).tolerance

    def _cells_after(self, cells: TerrainCells, height: float) -> tuple[TerrainCells, NDArray[np.bool_]]:
        """Return the cells raised onto new paving and masked under new buildings; and which rose."""
        assert self._proposal
        scene, grid = self._proposal.after, cells.full_grid
        built, is_near, is_raised = copy.copy(cells), np.zeros_like(cells.masked), np.zeros_like(cells.masked)
        built.masked, heights = cells.masked.copy(), grid.heights
        is_near[cells.window_of(self._proposal.area)] = True
        for window, chosen, strip in cells.strips(is_near):
            surface = geodesy.reproject(strip.points(0, chosen), grid.crs, scene.crs)
            rises = self._proposal.rises(surface)
            surface[:, 2] += rises
            probes = surface + max(height, self._clearance) * _UP
            built.masked[window][chosen] = self._proposal.covers(surface) | enclosure.is_enclosed(
                scene, probes
            )
            is_raised[window][chosen] = rises > 0
            if rises.any():
                heights = heights.astype(float, copy=heights is grid.heights)
                heights[window][chosen] = surface[:, 2]
        built.full_grid = Grid(grid.transform, grid.crs, heights)
        return built, is_raised

    def _at(
        self,
        points: Floats,
        normals: Floats | None,
        probes: Floats,
        cluster: Cluster | None,
        rises: Floats | None = None,
    ) -> Sums:
        """Each point has a probe just clear of its surface. Where the proposal encloses that, it is built on.

        The proposal raises the points by `rises`, in metres.
        """
        source = self._source
        before = PointReceivers(self.before, points, normals).sums(source, cluster)
        if not (self._proposal and self.after):
            return before, None
        is_raised = np.zeros(len(points), bool) if rises is None else rises > 0
        if rises is not None and is_raised.any():
            points = probes = points + np.outer(rises, _UP)
        is_changed = np.ones(len(points), bool)
        if not source.uses_cosine:  # The sky is partly hidden from nearly everywhere, but the sun is not.
            suns = source.weighted_directions(None, shares_azimuths=False, is_level=False).directions
            is_changed = self._proposal.shades(points, suns, cluster) | is_raised
        changed = np.flatnonzero(is_changed)
        receivers = PointReceivers(self.after, points[changed], None if normals is None else normals[changed])
        recounted = receivers.sums(source, cluster)
        after = before.copy()
        after[:, changed] = np.where(is_raised[changed], recounted, np.minimum(recounted, before[:, changed]))
        # Light may reach the proposal's rooms through its windows.
        doubtful = np.union1d(np.flatnonzero(after[0] == 0), self._proposal.within_area(probes))
        after[:, doubtful[enclosure.is_enclosed(self.after.scene, probes[doubtful])]] = np.nan
        return before, after
