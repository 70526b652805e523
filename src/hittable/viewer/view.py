"""`view`, which shows a scene that was made in Python."""

import copy
import sys
from collections.abc import Iterable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.camera import Camera
from hittable.errors import HittableError, InvalidValueError
from hittable.extras import install_advice
from hittable.fields.convert import whole_number
from hittable.fields.wording import brief, explaining_keywords
from hittable.geometry.hittable import Hittable
from hittable.rendering.progress import is_notebook
from hittable.scene.scene import Scene, as_scene
from hittable.viewer.messages import Source

if TYPE_CHECKING:
    from hittable.viewer.live_view import LiveView


@explaining_keywords
def view(
    scene_or_hittable: Scene | Hittable | Iterable[Hittable],
    *,
    size: tuple[int, int] | None = None,
    threads: int | None = None,
    inline: bool | None = None,
    port: int = 0,
    browser: bool = True,
) -> "LiveView":
    """Show a scene, as it is now, in a live view. The result's `camera` is the one that the view has been moved to.

    In a notebook it shows inline and returns at once. Elsewhere it opens a page, and returns when that is closed.

    size: the width and the height in pixels; as for `render`.
    threads: one for each core.
    inline: whether to show it in the notebook, and not in a page of its own; if there is a notebook.
    port: where the page is served, on this machine only; any that is free.
    browser: False only prints the page's address. In a notebook, that is of a private file which leads to the page.
    """
    scene = copy.copy(as_scene("view", scene_or_hittable))
    for name, flag in {"inline": False if inline is None else inline, "browser": browser}.items():
        if not isinstance(flag, bool):
            raise InvalidValueError(f"view: {name} must be True or False, not {brief(flag)}")
    if inline and not is_notebook():
        raise InvalidValueError("view: inline needs a Jupyter notebook")
    port, inline = whole_number("port", port, 0, 65535), is_notebook() if inline is None else inline
    if missing := [name for name in ("anywidget" if inline else "aiohttp", "cloudpickle") if not find_spec(name)]:
        raise HittableError(f"view needs {' and '.join(missing)}; {install_advice('notebook' if inline else 'view')}")

    # Listing the package's names imports this module, so all that is slow to import waits until here.
    from hittable.rendering.cluster.pickling import PickledScene
    from hittable.rendering.settings import settings_for
    from hittable.viewer.live_view import shown_in_browser, shown_inline

    own, is_framed = settings_for(scene, {"size": size, "threads": threads}), scene.camera is None
    scene.camera = scene.camera or Camera.framing(scene, up=scene.up, aspect=own.size[0] / own.size[1])
    load = partial(_unpickled, PickledScene(scene).contents, list(sys.path))
    script = None if is_notebook() else getattr(sys.modules["__main__"], "__file__", None)
    source = Source(Path(script or "scene"), load, {"size": own.size, "threads": own.threads}, is_framed)
    camera: BaseCamera = scene.camera
    return shown_inline(source, camera) if inline else shown_in_browser(source, camera, port, browser)


def _unpickled(contents: bytes, path: list[str]) -> Any:
    from hittable.rendering.cluster.pickling import unpacked

    sys.path += [entry for entry in path if entry not in sys.path]  # for what the scene's classes import
    return unpacked(contents)[0]
