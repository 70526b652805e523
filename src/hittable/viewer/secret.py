"""The token in the live view's address keeps the machine's other accounts out.

It is made from the port and the private file `viewer.key`, in your folder for application state
(`~/.local/state/hittable` on Linux). Delete that file to change every token. A page that is waiting to reconnect never
sends its token, but reloading it does.

The browser is opened through a private temporary file that holds the address. A notebook prints that file's name
instead, so that the token is not saved with the cell's output.
"""

import hmac
import os
import secrets
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

_KEY_BYTES = 32


def token_for(port: int) -> str:
    """Return the user's token for a port. It is the same at each start, so that an open page can reconnect."""
    return signature(_stored_key(platformdirs.user_state_path("hittable", appauthor=False) / "viewer.key"), str(port))


def signature(key: bytes, message: str) -> str:
    return hmac.digest(key, message.encode(), "sha256").hex()


def _stored_key(path: Path) -> bytes:
    """Read the user's key. One that is missing, damaged or open to others is replaced."""
    with suppress(OSError), path.open("rb") as file:
        if _is_private(os.fstat(file.fileno())) and len(key := file.read(_KEY_BYTES + 1)) == _KEY_BYTES:
            return key
    key = secrets.token_bytes(_KEY_BYTES)
    with suppress(OSError):  # without a home to write in, the key lasts for this run
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:  # only its owner can read it
            draft.write(key)
        os.replace(draft.name, path)
    return key


def _is_private(status: os.stat_result) -> bool:
    # Windows has no such bits, and keeps other accounts out of a user's profile.
    return sys.platform == "win32" or (status.st_uid == os.getuid() and not status.st_mode & 0o077)
