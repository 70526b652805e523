import io

import cv2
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
    ("pattern", "last"),
    [
        ("a.png", "a-0002.png"),
        ("{frame}b.png", "0002b.png"),
        ("{x}{frame:02d}.ppm", "{x}02.ppm"),
        ("{frame:010}.png", "0000000002.png"),
    ],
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
        ("{frames}.png", {}, "not {frames}"),
        ("{frame:x}.png", {}, "not {frame:x}"),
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


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("position", [0, 1])
def test_a_frame_that_fills_a_gif_does_not_make_the_next_opaque(tmp_path, position, transparent):
    given = list(frames(True))
    given.insert(position, ht.Image(np.ones((16, 48, 3)), transparent=transparent))
    ht.save_animation(given, tmp_path / "a.gif")
    with PIL.Image.open(tmp_path / "a.gif") as file:
        shown = [np.asarray(each.convert("RGBA"))[..., 3] / 255 for each in PIL.ImageSequence.Iterator(file)]
    assert np.array_equal(shown, [frame.alpha for frame in given])


@pytest.mark.parametrize("order", [(0, 1, 0), (1, 0, 1), (1, 2, 0), (2, 1, 2)])
def test_opencv_reads_a_gif_with_empty_and_full_frames(tmp_path, order):
    alphas = [np.tile(np.arange(2) < columns, (2, 1)) for columns in order]
    ht.save_animation([ht.Image(np.dstack([a] * 3), a, transparent=True) for a in alphas], tmp_path / "a.gif")
    is_read, animation = cv2.imreadanimation(str(tmp_path / "a.gif"))
    assert is_read and np.array_equal([frame[..., 3] / 255 for frame in animation.frames], alphas)


def test_a_pause_too_long_for_a_gif(tmp_path):
    first, second, _ = frames()
    with pytest.raises(ht.HittableError, match="raise fps"):
        ht.save_animation([first] * 7 + [second], tmp_path / "a.gif", fps=0.01)


@pytest.mark.parametrize("path", [None, io.BytesIO(), "a\0.png"])
def test_what_is_not_a_path(path):
    for save in (next(frames()).save, lambda path: ht.save_animation(frames(), path)):
        with pytest.raises(ht.HittableError, match="name of a file"):
            save(path)
