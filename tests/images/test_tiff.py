import numpy as np
import PIL.Image
import pytest

import hittable as ht


@pytest.mark.parametrize("name", ["a.tif", "a.TIFF"])
@pytest.mark.parametrize("transparent", [False, True])
def test_a_tiff_holds_what_a_png_does(tmp_path, name, transparent):
    alpha = np.random.default_rng(0).random((5, 7))
    image = ht.Image(np.random.default_rng(1).random((5, 7, 3)) * alpha[..., None], alpha, transparent=transparent)
    image.save(tmp_path / name)
    image.save(tmp_path / "a.png")
    with PIL.Image.open(tmp_path / name) as tiff, PIL.Image.open(tmp_path / "a.png") as png:
        np.testing.assert_array_equal(tiff, png)
        assert tiff.info["compression"] == "tiff_lzw" and tiff.info["dpi"] == (300, 300)


def test_sixteen_bits(tmp_path):
    cv2 = pytest.importorskip("cv2")
    ht.Image(np.full((2, 3, 3), 0.002)).save(tmp_path / "a.tif", bits=16)
    np.testing.assert_array_equal(
        cv2.imread(str(tmp_path / "a.tif"), cv2.IMREAD_UNCHANGED), round(0.002 * 12.92 * 65535)
    )
