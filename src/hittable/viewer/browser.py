"""Opening the page in the user's browser."""

import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def private_link(address: str) -> Iterator[Path]:
    """Yield a file that redirects to `address`, and that only the user can read."""
    with tempfile.TemporaryDirectory(prefix="hittable-view-") as folder:
        file = Path(folder, "open.html")
        file.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">', encoding="utf-8")
        yield file


def open_in_browser(link: Path) -> None:
    """Open a `private_link`. The address itself would not do, since any account can read a browser's command line."""
    # On a thread, since some browsers do not return until they are closed.
    threading.Thread(target=webbrowser.open, args=[link.as_uri()], daemon=True).start()
