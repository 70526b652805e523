"""The `view` command."""

import asyncio
import logging
import sys
import threading
import webbrowser

from hittable.cli.commands.view_source import FileSource
from hittable.cli.terminal import show, tell
from hittable.files import reading
from hittable.formats.load import check_loadable
from hittable.viewer.server import serve
from hittable.viewer.session import Session


def show_until_interrupted(source: FileSource, port: int, opens_browser: bool) -> None:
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
