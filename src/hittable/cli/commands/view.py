"""The `view` command."""

import asyncio
import logging
import sys
import threading
import webbrowser
from functools import partial
from pathlib import Path
from typing import Any

from hittable.cli.loading import load_with_overrides
from hittable.cli.plugins import using_plugins
from hittable.cli.scene_overrides import SceneOverrides
from hittable.cli.terminal import show, tell
from hittable.files import reading
from hittable.formats.load import check_loadable
from hittable.viewer.messages import Source
from hittable.viewer.server import serve
from hittable.viewer.session import Session


def source_of(file: Path, plugins: tuple[Path, ...], overrides: SceneOverrides, settings: dict[str, Any]) -> Source:
    load = partial(load_with_overrides, file, overrides, settings)
    return Source(file, plugins, settings, overrides.view is not None, using_plugins, load)


def show_until_interrupted(source: Source, port: int, opens_browser: bool) -> None:
    # A file that is not there is most likely a typo. One that is broken can be mended with the page open.
    check_loadable(source.file)
    for plugin in source.plugins:
        with reading(plugin):
            plugin.open("rb").close()

    def announce(address: str) -> None:
        show(f"showing {source.file} at {address} (Ctrl-C to stop)")
        sys.stdout.flush()
        if opens_browser:  # on a thread, since some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    logging.getLogger("watchfiles").setLevel(logging.ERROR)
    asyncio.run(serve(Session(source, tell), port, announce))
