import io
import struct
import sys

import laspy
import numpy as np
import pytest
from cad_files import COLOR_PLACES, LAS_POINTS, las, linear
from pytest import approx

import hittable as ht
from hittable.errors import FileError
from hittable.formats.las import records

LEVELS = np.array([[255, 128, 0], [1, 2, 3], [40, 250, 90]])
COLORS = np.array([linear(*row) for row in LEVELS])


@pytest.fixture
def load(tmp_path):
    def load(contents, name="a.las"):
        (tmp_path / name).write_bytes(contents)
        (cloud,) = ht.load(tmp_path / name).world
        return cloud

    return load


@pytest.fixture
def quick(load, monkeypatch):
    """Load without starting a process."""
    monkeypatch.setattr(records, "run_isolated", lambda path, function, *arguments: (function(*arguments), ""))
    return load


def compressed(contents):
    laspy.read(io.BytesIO(contents)).write(file := io.BytesIO(), do_compress=True, laz_backend=laspy.LazBackend.Lazrs)
    return file.getvalue()


def patched(contents, place, layout, *values):
    return contents[:place] + struct.pack(layout, *values) + contents[place + struct.calcsize(layout) :]


@pytest.mark.parametrize("point_format", range(11))
def test_each_point_format_keeps_map_coordinates_and_colours(quick, point_format):
    cloud = quick(las(point_format, rgb=257 * LEVELS, extra_bytes=3))
    assert np.array_equal(cloud.center, LAS_POINTS)
    assert cloud.material.albedo == approx(COLORS) if point_format in COLOR_PLACES else cloud.material is None


@pytest.mark.parametrize("point_format", [3, 7])
def test_laz_is_read_as_las_is(load, tmp_path, point_format):
    cloud = load(compressed(las(point_format, rgb=257 * LEVELS)), "a.LAZ")
    assert np.array_equal(cloud.center, LAS_POINTS) and cloud.material.albedo == approx(COLORS)


@pytest.mark.parametrize("factor", [1, 256])
def test_8_bit_colours_may_be_in_either_byte(quick, factor):
    assert quick(las(rgb=factor * LEVELS)).material.albedo == approx(COLORS)


def test_16_bit_colours_keep_their_low_bits(quick):
    assert quick(las(rgb=(1000, 1001, 65535))).material.albedo[0] == approx(
        [*(np.array([1000, 1001]) / 65535 / 12.92), 1]
    )


def test_without_colours_intensity_shows_alike_at_any_scale(quick):
    small, large = (quick(las(intensity=np.array([30, 10, 20]) * k, classes=2)).material.albedo for k in (1, 2000))
    assert small == approx(large) and np.ptp(small, axis=1).max() == 0
    assert small[0, 0] > 0.8 > small[2, 0] > 0.1 > small[1, 0] > 0


@pytest.mark.parametrize("point_format", [0, 6])
def test_without_colours_or_intensities_classes_show(quick, point_format):
    trees, water, unclassified = quick(las(point_format, intensity=7, classes=[5, 9, 1])).material.albedo
    assert (trees.argmax(), water.argmax()) == (1, 2) and unclassified == approx([0.7] * 3)


@pytest.mark.parametrize("point_format", [0, 6])
def test_withheld_points_are_skipped(quick, point_format):
    with pytest.warns(ht.HittableWarning, match="1 points that are marked as withheld"):
        assert np.array_equal(quick(las(point_format, withheld=[0, 1, 0])).center, LAS_POINTS[::2])


@pytest.mark.parametrize(
    ("contents", "warning"),
    [
        (las(vlr=(2112, b'GEOGCS["WGS 84"]\0')), "in degrees"),
        (las(vlr=(34735, struct.pack("<8H", 1, 1, 0, 1, 1024, 0, 1, 2))), "in degrees"),
        (patched(las(), 247, "<Q", 2), "1 records after the points"),
        (patched(las(), 375, "<i", 10**9), "outside the header's bounds"),
    ],
    ids=["wkt", "geotiff", "count", "bounds"],
)
def test_what_may_look_wrong_is_warned_of(quick, contents, warning):
    with pytest.warns(ht.HittableWarning, match=warning):
        quick(contents)


def test_a_projected_system_is_not_taken_for_degrees(quick):
    assert len(quick(las(vlr=(2112, b'PROJCS["UTM 32N",GEOGCS["WGS 84"]]\0'))).center) == 3


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"x y z\n", "not LAS or LAZ"),
        (patched(las(), 100, "<I", 2**31), "2,147,483,648 variable length records"),
        (patched(las(), 247, "<Q", 2**40), "promises 1,099,511,627,776 points, but it holds 3"),
        (patched(las(), 247, "<Q", 0), "counts no points"),
        (patched(las(), 131, "<d", 0), "scales must be finite and not 0"),
        (patched(las(), 155, "<d", np.nan), "offsets finite"),
        (las(withheld=1), "all its points are marked as withheld"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_header_is_refused(quick, contents, message):
    with pytest.raises(FileError, match=rf"a\.las: .*{message}"):
        quick(contents)


def test_las_that_is_cut_anywhere_is_refused(quick):
    for length in range(len(whole := las())):
        with pytest.raises(FileError):
            quick(whole[:length])


def test_damaged_laz_is_refused_quietly(load, capfd):
    whole = compressed(las())
    (start,) = struct.unpack_from("<I", whole, 96)
    (table,) = struct.unpack_from("<Q", whole, start)
    for contents in (whole[: table - 9], patched(whole, table + 4, "<I", 2**32 - 1), patched(whole, 247, "<Q", 2**40)):
        with pytest.raises(FileError, match=r"a\.laz: "):
            load(contents, "a.laz")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("missing", "encode"), [("laspy", bytes), ("lazrs", compressed)])
def test_a_missing_extra_gives_the_line_that_installs_it(load, monkeypatch, missing, encode):
    contents = encode(las())
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(FileError, match=rf'it needs {missing}.*pip install "laspy.*"lazrs'):
        load(contents)
