"""Formatting the `hittable render` command that renders a view."""

import re
import shlex

from hittable.cameras.base_camera import BaseCamera
from hittable.formats.xml.saving.attributes import text
from hittable.rendering.settings import Settings
from hittable.viewer.messages import Arguments, Display
from hittable.viewer.worker.camera_text import as_one_line_of_xml

_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`!]|\\(\\|$)')


def render_command(arguments: Arguments, camera: BaseCamera | None, own: Settings, layer: str, display: Display) -> str:
    """Return the command for a view. With no `camera`, it is the scene's own. `own` are the scene's settings."""
    words = ["hittable", "render", *arguments.scene, "--size", "{}x{}".format(*own.size)]
    if layer != "picture":
        words += ["--layer", layer]
    if display.exposure:
        words += ["--exposure", text(display.exposure)]
    if display.tone_map != Display().tone_map:
        words += ["--tone-map", display.tone_map]
    if display.denoise != own.denoise:
        words += ["--denoise" if display.denoise else "--no-denoise"]
    words += ["--camera", as_one_line_of_xml(camera)] if camera else arguments.camera
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """Quote a word for a shell. Double quotes, where they will do, work on Windows too."""
    return shlex.quote(word) if shlex.quote(word) == word or _SPECIAL_IN_DOUBLE_QUOTES.search(word) else f'"{word}"'
