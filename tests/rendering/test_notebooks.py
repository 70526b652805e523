import io

import numpy as np
import PIL.Image
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

import hittable as ht


@pytest.fixture
def shell(tmp_path):
    yield InteractiveShell.instance(ipython_dir=str(tmp_path), config=Config(HistoryManager={"enabled": False}))
    InteractiveShell.instance().restore_sys_module_state()
    InteractiveShell.clear_instance()


def test_an_image_displays_itself(shell):
    shown, _ = shell.display_formatter.format(ht.Image([[[1, 0.5, 0]]]))
    assert np.asarray(PIL.Image.open(io.BytesIO(shown["image/png"]))).tolist() == [[[255, 188, 0]]]


def test_an_image_is_an_array():
    image = ht.Image(np.full((2, 4, 3), 0.25))
    assert np.asarray(image) is image.rgb and np.array([image, image], float).shape == (2, 2, 4, 3)


@pytest.mark.parametrize(
    ("has_kernel", "progress", "shows"), [(True, None, True), (True, False, False), (False, None, False)]
)
def test_progress_shows_in_a_notebook_and_is_cleared(shell, has_kernel, progress, shows):
    shell.kernel = object() if has_kernel else None
    with capture_output() as captured:
        ht.render(ht.Sphere(), size=(64, 64), time_limit=0.6 if shows else 0.3, progress=progress)
    pages = [output.data["text/html"] for output in captured.outputs]
    assert (captured.stdout, captured.stderr) == ("", "")
    assert any("<progress" in page for page in pages) and pages[-1] == "" if shows else not pages
