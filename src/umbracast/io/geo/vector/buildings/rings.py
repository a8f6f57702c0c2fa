"""The rings of many polygons, as flat arrays."""

from typing import Any, NamedTuple, Self

import numpy as np
import shapely

from umbracast.core.arrays import Floats, Integers


class Rings(NamedTuple):
    """Each polygon's exterior ring and then its holes, without the corner that closes each ring."""

    #: The corners (N, 3) of one ring after another. A z that is not given is 0.
    corners: Floats
    #: How many corners each ring has.
    sizes: Integers
    #: The index of each ring's polygon.
    polygons: Integers

    @classmethod
    def of(cls, polygons: Any) -> Self:
        rings, indices = polygons, np.arange(len(polygons))
        if shapely.get_num_interior_rings(polygons).any():
            rings, indices = shapely.get_rings(polygons, return_index=True)
        counts = shapely.get_num_coordinates(rings)
        indices, counts = indices[counts > 0], counts[counts > 0]
        corners = np.delete(shapely.get_coordinates(rings, include_z=True), np.cumsum(counts) - 1, axis=0)
        corners[~np.isfinite(corners[:, 2]), 2] = 0
        return cls(corners, counts - 1, indices)

    @property
    def starts(self) -> Integers:
        """The index of each ring's first corner."""
        return np.asarray(np.cumsum(self.sizes) - self.sizes)

    @property
    def is_exterior(self) -> Any:
        return np.diff(self.polygons, prepend=-1) > 0

    def next_corners(self) -> Integers:
        """Returns the index of the corner that follows each. A ring's last is followed by its first."""
        following = np.arange(1, len(self.corners) + 1)
        following[np.cumsum(self.sizes) - 1] -= self.sizes
        return following

    def offsets(self) -> Floats:
        """Returns each corner's position (N, 3) from the first corner of its ring."""
        return np.asarray(self.corners - self.corners[self.starts].repeat(self.sizes, axis=0))

    def vector_areas(self) -> Floats:
        """Returns each ring's normal (R, 3) by the right-hand rule, with the ring's area as its length."""
        offsets = self.offsets()
        return np.asarray(np.add.reduceat(np.cross(offsets, offsets[self.next_corners()]), self.starts) / 2)

    def spans(self, is_chosen: Any) -> list[tuple[int, int, list[int]]]:
        """For each chosen polygon: where its corners start and end, and the sizes of its rings."""
        first_rings = np.append(np.flatnonzero(self.is_exterior), len(self.sizes))
        starts, sizes = [*self.starts.tolist(), len(self.corners)], self.sizes.tolist()
        ranges = zip(first_rings[:-1][is_chosen].tolist(), first_rings[1:][is_chosen].tolist(), strict=True)
        return [(starts[first], starts[end], sizes[first:end]) for first, end in ranges]
