"""Decoding the point records of a LAS or LAZ file."""

import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.files import reading, require_extra
from hittable.formats.isolation import run_isolated

_FIELDS = ("X", "Y", "Z", "red", "green", "blue", "intensity", "classification", "withheld")
_BATCH_BYTES = 2**26  # read a batch at a time, so that a false count takes no memory
_SHORTEST_HEADER = 227
_VLR_HEADER = 54
_MODEL_TYPE, _GEOGRAPHIC = 1024, 2  # a GeoTIFF key, and its value for longitude and latitude


class Records(NamedTuple):
    """A file's points, with the header's facts about them.

    columns: by laspy's names. A position is X, Y and Z times `scales`, plus `offsets`.
    uncounted: how many more records the file has room for.
    """

    columns: dict[str, NDArray[Any]]
    scales: NDArray[np.float64]
    offsets: NDArray[np.float64]
    bounds: NDArray[np.float64]
    is_geographic: bool
    uncounted: int


def read_records(path: Path) -> Records:
    with reading(path), path.open("rb") as file:
        start, size = file.read(_SHORTEST_HEADER), path.stat().st_size
    if not start.startswith(b"LASF"):
        raise FileError(f"{path}: it is not LAS or LAZ, which start with 'LASF'")
    points_start, vlr_count, point_format = struct.unpack_from("<IIB", start.ljust(_SHORTEST_HEADER, b"\0"), 96)
    if size < max(points_start, _SHORTEST_HEADER):
        raise FileError(f"{path}: it ends within its header")
    if vlr_count * _VLR_HEADER > points_start:
        raise FileError(f"{path}: the header promises {vlr_count:,} variable length records, and has no room for them")
    require_extra(path, "lidar", "laspy", *["lazrs"] * (point_format >= 0x80))
    return run_isolated(path, _decode, path, size)[0]  # lazrs aborts on some damaged files


def _decode(path: Path, size: int) -> Records:
    import laspy

    with laspy.open(path, read_evlrs=False) as reader:
        header, uncounted = reader.header, 0
        if not header.are_points_compressed:
            starts = header.start_of_first_evlr, header.start_of_waveform_data_packet_record
            end = min([size, *(start for start in starts if start > header.offset_to_point_data)])
            room = (end - header.offset_to_point_data) // header.point_format.size
            if (uncounted := room - header.point_count) < 0:
                raise FileError(f"{path}: the header promises {header.point_count:,} points, but it holds {room:,}")
        if not header.point_count:
            raise FileError(f"{path}: its header counts no points")
        present = set(header.point_format.standard_dimension_names)
        batches: dict[str, list[NDArray[Any]]] = {name: [] for name in _FIELDS if name in present}
        for batch in reader.chunk_iterator(_BATCH_BYTES // header.point_format.size):
            for name, column in batches.items():
                column.append(np.array(batch[name]))
    columns = {name: np.concatenate(batches.pop(name)) for name in list(batches)}
    bounds = np.array([header.mins, header.maxs])
    return Records(columns, header.scales, header.offsets, bounds, _is_geographic(header.vlrs), uncounted)


def _is_geographic(vlrs: Any) -> bool:
    for wkt in vlrs.get("WktCoordinateSystemVlr"):
        if wkt.string.strip():
            return "GEOGC" in wkt.string and "PROJC" not in wkt.string
    keys = (key for directory in vlrs.get("GeoKeyDirectoryVlr") for key in directory.geo_keys)
    return any((key.id, key.value_offset) == (_MODEL_TYPE, _GEOGRAPHIC) for key in keys)
