import numpy as np
import PIL.Image
import PIL.ImageSequence
import pytest

import hittable as ht


def frames(transparent=False):
    """A red band moves across in three steps."""
    for k in range(3):
        alpha = np.tile(np.arange(48) // 16 == k, (16, 1))
        yield ht.Image(alpha[..., None] * (0.5, 0, 0), alpha, transparent=transparent)


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("name", ["a.gif", "a.WEBP"])
def test_an_animation_loops_at_its_rate_and_leaves_no_trail(tmp_path, name, transparent):
    ht.save_animation(frames(transparent), tmp_path / name, fps=30)
    with PIL.Image.open(tmp_path / name) as file:
        shown = [(np.asarray(each.convert("RGBA")), each.info["duration"]) for each in PIL.ImageSequence.Iterator(file)]
        assert (file.format, file.info["loop"]) == (name[2:].upper(), 0)
    assert len(shown) == 3 and sum(duration for _, duration in shown) == 100
    for k, (pixels, _) in enumerate(shown):
        middles = pixels[8, 8::16].astype(int)
        assert middles[k] == pytest.approx([188, 0, 0, 255], abs=3)
        others = np.delete(middles, k, axis=0)
        assert (
            not others[:, 3].any() if transparent else others == pytest.approx(np.tile([0, 0, 0, 255], (2, 1)), abs=3)
        )


@pytest.mark.parametrize(
    ("pattern", "last"), [("a.png", "a-0002.png"), ("{frame}b.png", "0002b.png"), ("{x}{frame:02d}.ppm", "{x}02.ppm")]
)
def test_numbered_files(tmp_path, pattern, last):
    ht.save_animation(frames(), tmp_path / pattern, exposure=1)
    assert len(list(tmp_path.iterdir())) == 3
    with PIL.Image.open(tmp_path / last) as file:
        assert np.asarray(file)[0, ::16, 0].tolist() == [0, 0, 255]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.mp4", {}, r"\.gif, \.webp, \.png"),
        ("missing/a.gif", {}, "no folder"),
        ("missing/a.png", {}, "no folder"),
        ("{frame}.gif", {}, "all the frames"),
        ("a.gif", {"fps": 60}, "fps must be"),
        ("a.webp", {"bits": 16}, "for .png"),
    ],
)
def test_mistakes_are_found_before_a_frame_is_rendered(tmp_path, name, options, message):
    with pytest.raises(ht.HittableError, match=message):
        ht.save_animation((pytest.fail("rendered") for _ in range(1)), tmp_path / name, **options)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "no frames"),
        (next(frames()), "iterable of images"),
        ([np.zeros((2, 2, 3))], "frame 0 must be an Image"),
        ([*frames(), ht.Image(np.zeros((2, 2, 3)))], "frame 3 is 2 x 2, but frame 0 is 48 x 16"),
    ],
)
def test_bad_frames_leave_the_earlier_file(tmp_path, given, message):
    (tmp_path / "a.gif").write_text("earlier")
    with pytest.raises(ht.HittableError, match=message):
        ht.save_animation(given, tmp_path / "a.gif")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.gif": "earlier"}
