"""Triangles that are ready to be asked what they hide. Arrays in, arrays out."""

import itertools
import math

import numpy as np

from umbracast.scene import space
from umbracast.scene.values import Floats, Integers
from umbracast.visibility import hierarchy, jobs, tiles
from umbracast.visibility.curve import sorted_keys
from umbracast.visibility.cutouts import Cutouts
from umbracast.visibility.rays import cast_rays
from umbracast.visibility.shadows import STEP

#: A job's points times viewpoints, or its rays: some tens of milliseconds.
_JOB_PAIRS, _JOB_RAYS = 1 << 19, 1 << 15
_MOST_JOB_VIEWPOINTS = 256


class Occluders:
    def __init__(self, vertices: Floats, faces: Integers, cutouts: Cutouts, bounds: Floats) -> None:
        """`bounds` is the scene's, which holds the vertices. This takes over `vertices`, and shifts them."""
        self.origin = bounds.mean(0)
        extent = float((bounds[1] - bounds[0]).max())
        self._bounds, self._reach, self._cutouts = bounds, extent / 2, cutouts
        #: A point this near a surface lies on it.
        self.tolerance = 4 * float(STEP) * extent
        vertices -= self.origin
        self._tree = hierarchy.build(vertices, faces)

    def count(self, points: Floats, normals: Floats | None, fields: Floats) -> Integers:
        """How many of the `fields`, which are rows from `field_row`, see each point."""
        total = np.zeros(len(points), np.int32)
        if not len(points) or not len(fields):
            return total
        points, normals = _read_only(points), _read_only(np.empty((0, 3)) if normals is None else normals)
        # Points far outside the scene must not coarsen the curve for those inside it.
        sample = space.box_of(points[:: len(points) // 2000 + 1])
        roomy = self._bounds + np.array([[-2], [2]]) * self._reach
        keys, mask = sorted_keys(
            points, np.clip(sample + np.array([[-0.05], [0.05]]) * np.ptp(sample, axis=0), *roomy)
        )
        fields = fields.copy()
        fields[:, :3] -= fields[:, 3:4] * self.origin
        rows, origin = fields.astype(np.float32), np.array([self.origin, np.zeros(3)])

        # The jobs depend on the input alone, never on the threads, and so neither can the answer.
        batch = min(len(rows), _MOST_JOB_VIEWPOINTS)
        pairs = min(_JOB_PAIRS, max(len(points) * len(rows) // 64, 1 << 12))
        stretch = max(pairs // batch, tiles.TILE)
        batch = min(batch, math.ceil(pairs / min(stretch, len(points))))
        work = list(itertools.product(range(0, len(points), stretch), range(0, len(rows), batch)))

        def count_some(job: tuple[int, int]) -> tuple[Integers, Integers]:
            some, viewpoints = keys[job[0] :][:stretch], rows[job[1] :][:batch]
            counts, hints = np.empty(len(some), np.int32), np.zeros(len(viewpoints), np.int32)
            tiles.count_tiles(
                self._tree,
                self._cutouts,
                origin,
                self._reach,
                self.tolerance,
                points,
                normals,
                some,
                mask,
                viewpoints,
                hints,
                tiles.scratch(),
                counts,
            )
            return some & mask, counts

        for indices, counts in jobs.run(count_some, work, "Testing lines of sight"):
            total[indices] += counts
        return total

    def cast(
        self, starts: Floats, directions: Floats, lengths: Floats | float = np.inf
    ) -> tuple[Floats, Integers]:
        """The distance to the first triangle along each unit direction, and its number; or `inf` and -1."""
        starts, directions = np.broadcast_arrays(starts, directions)
        distances, triangles = np.empty(len(starts)), np.empty(len(starts), np.int32)
        distances[:] = lengths

        def cast_some(first: int) -> None:
            part = slice(first, first + _JOB_RAYS)
            local, ways = starts[part] - self.origin, np.array(directions[part], float, order="C")
            # A ray from far away starts nearer, where float32 is still as fine as the scene needs.
            skipped = np.maximum(-np.einsum("ij,ij->i", local, ways) - 2 * self._reach, 0)
            distances[part] -= skipped
            near = np.ascontiguousarray(local + skipped[:, None] * ways)
            cast_rays(
                self._tree,
                self._cutouts,
                self._reach,
                self.tolerance,
                near,
                ways,
                tiles.scratch(),
                distances[part],
                triangles[part],
            )
            distances[part] += skipped

        for _ in jobs.run(cast_some, range(0, len(starts), _JOB_RAYS), "Casting rays"):
            pass
        return distances, triangles


def _read_only(array: Floats) -> Floats:
    """One kind of array, so that each kernel is compiled once."""
    view = np.ascontiguousarray(array, float).view()
    view.flags.writeable = False
    return view
