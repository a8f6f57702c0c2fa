"""Streams the points of a LAS or LAZ file, through laspy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import laspy
import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats
from umbracast.geo import geodesy
from umbracast.io.geo.lidar.classes import KIND_OF_CLASS, KIND_OF_LEGACY_CLASS, Kind
from umbracast.io.geo.lidar.las_checks import MAX_COORDINATE, open_las
from umbracast.io.geo.lidar.las_crs import read_crs
from umbracast.io.geo.raster.dem import ReadOptions

#: The points that are read at once: enough of a LAZ file's chunks to keep the decompressor's threads busy.
_POINTS_PER_READ = 1_000_000
#: The points that are worked on at once, few enough for their arrays to stay in the processor's cache.
_POINTS_PER_BATCH = 1 << 16
#: The fields that are decompressed. LAZ 1.4 can skip the others.
_FIELDS = laspy.DecompressionSelection.base().decompress_z().decompress_classification().decompress_flags()


class Points(NamedTuple):
    """A batch of N points."""

    x: Floats
    y: Floats
    #: Metres, as float32.
    z: Floats
    kinds: NDArray[np.uint8]
    #: Red, green and blue, each (N,), or None if they are not read.
    colors: list[NDArray[np.uint16]] | None

    def select(self, mask: NDArray[np.bool_]) -> "Points":
        if mask.all():
            return self
        indices = np.flatnonzero(mask)
        colors = self.colors and [channel.take(indices) for channel in self.colors]
        return Points(
            self.x.take(indices), self.y.take(indices), self.z.take(indices), self.kinds.take(indices), colors
        )


class LasFile:
    """What a file's header says. `batches` reads its points."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        with open_las(path, _FIELDS) as reader:
            header = reader.header
            full_crs, stated_unit = read_crs(header, options.default_crs)
            self.crs = geodesy.as_crs(full_crs)
            self.datum = geodesy.vertical_datum(full_crs) if full_crs else "sea"
            crs_unit = geodesy.height_unit(full_crs) if full_crs else None
        self._height_unit = options.height_unit or stated_unit or crs_unit or 1.0
        #: The metres in one unit of x and y if there is no CRS to keep them in, and otherwise 1.
        self.plan_unit = 1.0 if self.crs else abs(crs_unit or self._height_unit)
        #: Whether nothing says what unit the file is in.
        self.is_unit_assumed = not (options.height_unit or stated_unit or crs_unit)
        self.point_count = int(header.point_count)
        first_returns = int(header.number_of_points_by_return[0])
        self.pulse_count = (
            first_returns if self.point_count / 5 < first_returns < self.point_count else self.point_count
        )
        self._kind_of_class = KIND_OF_CLASS if header.point_format.id >= 6 else KIND_OF_LEGACY_CLASS
        self.has_colors = "red" in header.point_format.dimension_names
        box = np.array([header.mins[:2], header.maxs[:2]])
        is_sound = (np.abs(box) < MAX_COORDINATE).all() and (box[0] < box[1]).all()
        #: The extent (2, 2) that the header claims, which may be out of date, or None if it is nonsense.
        self.box: Floats | None = box * self.plan_unit if is_sound else None

    def batches(self, *, colors: bool) -> Iterator[Points]:
        """Yields the points, less those that are withheld or of a class that is ignored."""
        colors &= self.has_colors
        with open_las(self.path, _FIELDS.decompress_rgb() if colors else _FIELDS) as reader:
            for records in reader.chunk_iterator(_POINTS_PER_READ):
                for start in range(0, len(records), _POINTS_PER_BATCH):
                    points = self._decode(records[start : start + _POINTS_PER_BATCH], colors=colors)
                    yield points.select(points.kinds != Kind.IGNORED.value)

    def _decode(self, records: Any, *, colors: bool) -> Points:
        units = np.array([self.plan_unit, self.plan_unit, self._height_unit])
        x, y, z = (
            records.array[name] * scale + offset
            for name, scale, offset in zip(
                "XYZ", records.scales * units, records.offsets * units, strict=True
            )
        )
        kinds = self._kind_of_class.take(np.asarray(records.classification))
        if (is_unclassified := kinds == Kind.UNCLASSIFIED.value).any():
            number = np.asarray(records.return_number)
            kinds += is_unclassified & (number > 0) & (number < np.asarray(records.number_of_returns))
        kinds[np.asarray(records.withheld, bool)] = Kind.IGNORED
        channels = [records.array[name] for name in ("red", "green", "blue")] if colors else None
        return Points(x, y, z.astype(np.float32), kinds, channels)
