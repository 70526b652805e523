"""The `view` command."""

import asyncio
import logging
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
            link = cleanup.enter_context(_private_link(address))
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    logging.getLogger("watchfiles").setLevel(logging.ERROR)
    with ExitStack() as cleanup:
        asyncio.run(serve(Session(source, tell), port, announce))


@contextmanager
def _private_link(address: str) -> Iterator[str]:
    """Yield the URL of a private file that redirects to `address`. Any account can read a browser's command line."""
    with tempfile.TemporaryDirectory(prefix="hittable-view-") as folder:
        file = Path(folder, "open.html")
        file.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">', encoding="utf-8")
        yield file.as_uri()
