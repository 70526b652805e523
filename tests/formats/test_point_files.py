import errno
import os
import struct
import sys

import laspy
import numpy as np
import pytest
import trimesh
from cad_files import linear
from pytest import approx

import hittable as ht
from hittable.errors import FileError, InvalidValueError

POINTS = np.random.default_rng(0).uniform(-500, 500, (40, 3)) + np.array([512345.678, 5403210.987, 350])
LEVELS = np.random.default_rng(1).integers(0, 256, (40, 3), np.uint8)
COLORS = np.array([linear(*row) for row in LEVELS.tolist()])


@pytest.mark.parametrize(("name", "error"), [("a.ply", 0), ("a.las", 5.1e-7), ("a.LAZ", 5.1e-7)])
def test_load_reads_back_map_coordinates_and_colours(tmp_path, name, error):
    ht.save_points(tmp_path / name, POINTS, COLORS, np.linspace(0, 1, 40))
    scene = ht.load(tmp_path / name)
    (cloud,) = scene.world
    assert np.abs(cloud.center - POINTS).max() <= error
    assert cloud.material.albedo == approx(COLORS, abs=1e-6)
    assert scene.up == ("y" if name == "a.ply" else "z") and os.listdir(tmp_path) == [name]


def test_trimesh_reads_the_ply(tmp_path):
    ht.save_points(tmp_path / "a.ply", POINTS, COLORS, np.arange(40) - 2.5)
    cloud = trimesh.load(tmp_path / "a.ply")
    assert np.array_equal(cloud.vertices, POINTS) and np.array_equal(cloud.colors[:, :3], LEVELS)
    assert np.array_equal(cloud.metadata["_ply_raw"]["vertex"]["data"]["intensity"], np.arange(40) - 2.5)


def test_the_las_is_laid_out_as_the_standard_says(tmp_path):
    ht.save_points(tmp_path / "a.las", POINTS, LEVELS, np.arange(40))
    contents = (tmp_path / "a.las").read_bytes()
    start, _, *facts = struct.unpack_from("<IIBHII", contents, 96)
    assert (contents[:4], contents[24:26], facts) == (b"LASF", b"\1\2", [2, 26, 40, 40])
    scale, offset, *bounds = np.reshape(struct.unpack_from("<12d", contents, 131), (4, 3))
    rows = np.frombuffer(contents, "3<i4,<u2,u1,V5,3<u2", offset=start)
    points = rows["f0"] * scale + offset
    assert np.abs(points - POINTS).max() < 5.1e-7
    assert np.array_equal(np.reshape(bounds, (3, 2)).T, [points.max(axis=0), points.min(axis=0)])
    assert np.array_equal(rows["f1"], np.arange(40)) and np.array_equal(rows["f4"], 257 * LEVELS.astype(int))
    assert (rows["f2"] == 0b001001).all()  # the first return of one


@pytest.mark.parametrize(
    "points", [POINTS * 1e-12, POINTS * 1e9, POINTS[:1], np.zeros((2, 3)), [(-2e9, 0, 0), (2e9, 1, 1)]]
)
def test_laz_keeps_eight_digits_of_the_extent_at_any_scale(tmp_path, points):
    ht.save_points(tmp_path / "a.laz", points)
    data = laspy.read(tmp_path / "a.laz", laz_backend=laspy.LazBackend.Lazrs)
    assert data.header.are_points_compressed
    assert np.abs(data.xyz - points).max() <= 2e-9 * np.ptp(points, axis=0).max() + 1e-15 * np.abs(points).max()


def test_misses_are_left_out_with_their_colours_and_intensities(tmp_path):
    points, colors, intensity = POINTS[:6].copy(), COLORS[:6].copy(), np.linspace(0, 1, 6)
    points[1] = colors[1] = intensity[1] = np.nan
    ht.save_points(tmp_path / "a.las", points.reshape(2, 3, 3), colors.reshape(2, 3, 3), intensity.reshape(2, 3))
    data, kept = laspy.read(tmp_path / "a.las"), [0, 2, 3, 4, 5]
    assert data.xyz == approx(POINTS[kept], rel=0, abs=1e-6)
    assert data.red.tolist() == [257 * int(level) for level in LEVELS[kept, 0]]
    assert data.intensity.tolist() == [13107 * k for k in kept]


@pytest.mark.parametrize(
    ("color", "levels"), [("#ff8000", (65535, 128 * 257, 0)), ((1.5, -1, 0), (65535, 0, 0)), (2.5e-4, (257,) * 3)]
)
def test_one_colour_serves_all_points(tmp_path, color, levels):
    ht.save_points(tmp_path / "a.las", POINTS, color)
    data = laspy.read(tmp_path / "a.las")
    assert (np.column_stack([data.red, data.green, data.blue]) == levels).all()


def test_intensity_alone_shows_alike_in_ply_and_las(tmp_path):
    greys = []
    for name in ("a.ply", "a.las"):
        ht.save_points(tmp_path / name, POINTS, intensity=np.arange(40))
        greys.append(next(iter(ht.load(tmp_path / name).world)).material.albedo)
    assert greys[0] == approx(greys[1]) and (np.diff(greys[0][:, 0]) > 0).all()


def test_a_scan_that_hit_nothing_is_an_empty_file(tmp_path):
    for name in ("a.las", "a.ply"):
        ht.save_points(tmp_path / name, np.full((2, 3), np.nan), "red", 1)
    assert len(laspy.read(tmp_path / "a.las")) == 0 and b"element vertex 0\n" in (tmp_path / "a.ply").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((POINTS.T,), r"points must be an array of shape \(\.\.\., 3\)"),
        (([(0, 0, 0), (0, np.inf, 0)],), r"points must be finite or NaN.*row 1"),
        ((POINTS, COLORS[1:]), r"colors must be a single one, or have the shape \(40, 3\), not \(39, 3\)"),
        ((POINTS, LEVELS.astype(int)), "colors must be linear.*uint8"),
        ((POINTS, COLORS * np.nan), "colors must be finite"),
        ((POINTS, None, np.arange(40.0)), "intensity must be floats from 0 to 1.*row 2"),
        ((POINTS, None, 65536), "intensity must be .* 65,535"),
    ],
)
def test_bad_arguments_leave_the_earlier_file(tmp_path, arguments, message):
    (tmp_path / "a.las").write_text("earlier")
    with pytest.raises(InvalidValueError, match=f"save_points: {message}"):
        ht.save_points(tmp_path / "a.las", *arguments)
    assert (tmp_path / "a.las").read_text() == "earlier"


@pytest.mark.parametrize("name", ["a.ply", "a.laz"])
def test_a_full_disk_leaves_the_earlier_file_and_no_other(tmp_path, monkeypatch, name):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / name).write_text("earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(FileError, match="cannot write: No space"):
        ht.save_points(tmp_path / name, POINTS)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "earlier")]


def test_only_las_and_laz_need_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "laspy", None)
    ht.save_points(tmp_path / "a.ply", POINTS)
    with pytest.raises(FileError, match='pip install "laspy'):
        ht.save_points(tmp_path / "a.las", POINTS)
    with pytest.raises(FileError, match=r"must end in one of \.ply, \.las, \.laz"):
        ht.save_points(tmp_path / "a.xyz", POINTS)
    assert os.listdir(tmp_path) == ["a.ply"]
