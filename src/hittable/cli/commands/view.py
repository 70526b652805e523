"""The `view` command."""

import asyncio
import logging
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from hittable.cli.loading import load_with_overrides
from hittable.cli.plugins import using_plugins
from hittable.cli.scene_overrides import SceneOverrides
from hittable.cli.terminal import show, tell
from hittable.files import reading
from hittable.formats.load import check_loadable
from hittable.viewer.browser import open_in_browser, private_link
from hittable.viewer.messages import Arguments, Source
from hittable.viewer.server import serve
from hittable.viewer.session import Session


def source_of(file: Path, plugins: tuple[Path, ...], overrides: SceneOverrides, settings: dict[str, Any]) -> Source:
    load = partial(load_with_overrides, file, overrides, settings)
    arguments = _render_arguments(file, plugins, overrides)
    return Source(file, load, settings, overrides.view is not None, arguments, plugins, using_plugins)


def _render_arguments(file: Path, plugins: tuple[Path, ...], overrides: SceneOverrides) -> Arguments:
    def flags(*pairs: tuple[str, object]) -> tuple[str, ...]:
        return tuple(word for flag, value in pairs if value is not None for word in (flag, str(value)))

    scene = flags(
        *(("--plugin", plugin) for plugin in plugins),
        *(("-D", f"{name}={value}") for name, value in overrides.define.items()),
        *((f"--{name}", getattr(overrides, name)) for name in ("up", "lighting", "time", "animation", "variant")),
    )
    camera = flags(("--camera", overrides.camera), ("--view", overrides.view and ",".join(map(str, overrides.view))))
    return Arguments((f"./{file}" if str(file).startswith("-") else str(file), *scene), camera)


def show_until_interrupted(source: Source, port: int, opens_browser: bool) -> None:
    # A file that is not there is most likely a typo. One that is broken can be mended with the page open.
    check_loadable(source.file)
    for plugin in source.plugins:
        with reading(plugin):
            plugin.open("rb").close()

    def announce(address: str) -> None:
        show(f"showing {source.file} at {address} (Ctrl-C to stop)")
        sys.stdout.flush()
        if opens_browser:
            open_in_browser(cleanup.enter_context(private_link(address)))

    logging.getLogger("watchfiles").setLevel(logging.ERROR)
    with ExitStack() as cleanup:
        asyncio.run(serve(Session(source, tell), port, announce))
