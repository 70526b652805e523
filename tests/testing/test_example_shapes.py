import runpy
from pathlib import Path

import numpy as np
import pytest

from hittable.testing import check_shape

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_height_field_is_a_sound_shape():
    HeightField = runpy.run_path(EXAMPLES / "height_field.py")["HeightField"]
    check_shape(HeightField(np.random.default_rng(0).random((5, 7)), corner=(1, 2, 3), spacing=0.5))


def test_the_lidar_sees_the_road_where_its_lowest_beam_lands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(EXAMPLES / "lidar.py")["main"]()
    (road,) = [line for line in capsys.readouterr().out.splitlines() if "road" in line]
    assert float(road.split()[-2]) == pytest.approx(1.8 / np.sin(np.radians(24)), abs=0.005)
    rows = np.dtype([("point", "f8", 3), ("color", "u1", 3), ("intensity", "f4")])
    scan = np.frombuffer((tmp_path / "lidar.ply").read_bytes().split(b"end_header\n", 1)[1], rows)
    road = scan[abs(scan["point"][:, 1]) < 1e-5]
    ranges = np.linalg.norm(road["point"] - (500_000, 1.8, 4_000_000), axis=1)
    assert np.median(abs(road["intensity"] - 0.08 * 1.8 / ranges)) < 1e-6  # its albedo times the cosine
