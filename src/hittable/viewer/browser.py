"""Opening the page in the user's browser."""

import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    """Open a private file that redirects to `address`, since any account can read a browser's command line."""
    with tempfile.TemporaryDirectory(prefix="hittable-view-") as folder:
        file = Path(folder, "open.html")
        file.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">', encoding="utf-8")
        # On a thread, since some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()
        yield
