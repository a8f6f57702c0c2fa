"""Opens a LAS or LAZ file with laspy, having checked the sizes and counts that laspy and lazrs believe."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import laspy
import lazrs
import numpy as np

from umbracast.errors import InputError
from umbracast.io.files import reading, reporting_damage

#: The decompressor allocates a whole chunk, and ends the process if it cannot. A usual one has 50,000.
_MAX_POINTS_PER_CHUNK = 20_000_000
#: No coordinate is this large, so a scale or an offset that could give one is damaged.
MAX_COORDINATE = 1e13
#: Bytes in the header of a variable-length record (VLR), and of an extended one.
_VLR_SIZE = 54
_EVLR_SIZE = 60
#: The layers that a chunk is compressed in, by point format. Each extra byte of a point adds one.
_LAYER_COUNTS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}


@contextmanager
def open_las(path: Path, fields: Any) -> Iterator[Any]:
    """Yields a reader of the `fields`. Any failure in the block becomes an InputError that names the file."""
    with reading(path) as file, file.open("rb") as stream, reporting_damage("point cloud"):
        size = file.stat().st_size
        _check_record_counts(stream, size)
        reader = laspy.LasReader(stream, closefd=False, read_evlrs=False, decompression_selection=fields)
        header = reader.header
        if header.number_of_evlrs and _has_crs_in_evlrs(stream, header, size):
            header.read_evlrs(stream)
        reach = np.abs([header.scales, header.offsets])
        if not (header.scales.all() and (reach < [[MAX_COORDINATE / 2**31], [MAX_COORDINATE]]).all()):
            raise ValueError("its scales or offsets are not valid")
        if header.are_points_compressed and header.point_count:
            _check_chunk_table(stream, header, size)
        elif header.offset_to_point_data + header.point_count * header.point_format.size > size:
            raise ValueError(f"it is too short for its {header.point_count:,} points")
        stream.seek(header.offset_to_point_data)
        try:
            yield reader
        except BaseException as error:  # A panic in lazrs is no Exception, and has no class to import.
            if type(error).__name__ == "PanicException":
                raise ValueError(str(error)) from error
            raise


def _unpack_at(stream: BinaryIO, offset: int, layout: str) -> tuple[Any, ...]:
    stream.seek(offset)
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


def _check_record_counts(stream: BinaryIO, size: int) -> None:
    """laspy believes these two numbers, and would take minutes over a wrong one."""
    if stream.read(4) != b"LASF":
        raise InputError("this is not a LAS or LAZ point cloud")
    points_start, vlr_count = _unpack_at(stream, 96, "<II")
    if not vlr_count * _VLR_SIZE <= points_start <= size:
        raise ValueError("its header does not fit in it")
    stream.seek(0)


def _has_crs_in_evlrs(stream: BinaryIO, header: Any, size: int) -> bool:
    """Looks through the records after the points, which may be huge, and checks that they are whole."""
    end = header.start_of_first_evlr
    has_crs = False
    for _ in range(header.number_of_evlrs):
        user, length = _unpack_at(stream, end, "<2x16s2xQ")
        has_crs |= user.startswith(b"LASF_Projection")
        end += _EVLR_SIZE + length
        if end > size:
            raise ValueError("a record runs past its end")
    return has_crs


def _check_chunk_table(stream: BinaryIO, header: Any, size: int) -> None:
    """lazrs allocates whatever a LAZ file's table of chunks asks for, so that is checked first."""
    vlr = lazrs.LazVlr(header.vlrs.get("LasZipVlr")[0].record_data)
    if vlr.item_size() != header.point_format.size:
        raise ValueError("its compressed points are not of its point format")
    (table_start,) = _unpack_at(stream, header.offset_to_point_data, "<q")
    if table_start <= header.offset_to_point_data:  # A writer that could not seek back puts it last.
        (table_start,) = _unpack_at(stream, size - 8, "<q")
    if not 0 < table_start <= size - 8 or _unpack_at(stream, table_start, "<4xI")[0] > size / 8:
        raise ValueError("its table of chunks is missing")
    stream.seek(header.offset_to_point_data)
    point_counts, byte_counts = zip(*lazrs.read_chunk_table(stream, vlr), strict=True)
    if sum(byte_counts) > size or sum(point_counts) < header.point_count:
        raise ValueError("its table of chunks does not match it")
    if max(point_counts) > _MAX_POINTS_PER_CHUNK:
        raise InputError(
            f"a chunk of {max(point_counts):,} points is past the limit of {_MAX_POINTS_PER_CHUNK:,}"
        )
    if layer_count := _LAYER_COUNTS.get(header.point_format.id):
        # A chunk starts with one whole point, its number of points, and the bytes in each layer.
        layout = f"<{header.point_format.size + 4}x{layer_count + header.point_format.num_extra_bytes}I"
        start = header.offset_to_point_data + 8
        for point_count, byte_count in zip(point_counts, byte_counts, strict=True):
            if point_count and byte_count and sum(_unpack_at(stream, start, layout)) > byte_count:
                raise ValueError("a chunk's layers do not fit in it")
            start += byte_count
