"""Machine code on disk, named by a hash of all that it was made from. Any failure here only costs a compile."""

import contextlib
import hashlib
import logging
import marshal
import os
import re
from collections.abc import Callable
from pathlib import Path

import llvmlite
import platformdirs

from hittable.compiler.targets import optimiser

MOST_BYTES = 256 * 10**6
"""Past this size, the entries that have gone unused for longest are removed."""

_SEAL_SIZE = hashlib.sha256().digest_size
_NAME = re.compile(r"[0-9a-f]{40}(\.[0-9a-f]{16}\.tmp)?")

_room: dict[Path, int] = {}
"""How many bytes this process may add to each folder before it measures that again."""


def folder() -> Path:
    chosen = os.environ.get("HITTABLE_CACHE")
    return Path(os.path.expanduser(chosen) if chosen else platformdirs.user_cache_dir("hittable", appauthor=False))


def key_of(*origin: str | bytes) -> str:
    return hashlib.sha256(marshal.dumps((llvmlite.__version__, optimiser.LEVEL, origin), 2)).hexdigest()[:40]


def made(key: str, title: str, make: Callable[[], bytes]) -> bytes:
    code = fetch(key)
    if code is None:
        logging.getLogger("hittable").info("compiling %s", title)
        keep(key, code := make())
    return code


def _seal(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def _unsealed(file: Path) -> bytes | None:
    try:
        entry = file.read_bytes()
    except OSError:
        return None
    seal, code = entry[:_SEAL_SIZE], entry[_SEAL_SIZE:]
    return code if seal == _seal(file.name, code) else None


def fetch(key: str) -> bytes | None:
    code = _unsealed(folder() / key)
    if code is not None:
        with contextlib.suppress(OSError):
            os.utime(folder() / key)  # many file systems do not record reads
    return code


def keep(key: str, code: bytes) -> None:
    place, entry = folder(), _seal(key, code) + code
    draft = place / f"{key}.{os.urandom(8).hex()}.tmp"
    with contextlib.suppress(OSError):
        try:
            place.mkdir(parents=True, exist_ok=True)
            if _room.get(place, 0) < len(entry):
                _room[place] = MOST_BYTES // 16
                _prune(place, MOST_BYTES - max(_room[place], len(entry)))
            _room[place] -= len(entry)
            draft.write_bytes(entry)
            draft.replace(place / key)
        finally:
            draft.unlink(missing_ok=True)


def _prune(place: Path, most_bytes: int) -> None:
    """Remove the least recently used entries. The user chooses the folder, so other files may be in it, and stay."""
    entries = []
    for file in place.iterdir():
        with contextlib.suppress(OSError):  # another process may be pruning too
            if _NAME.fullmatch(file.name):
                entries.append(((status := file.stat()).st_mtime_ns, status.st_size, file))
    excess = sum(size for _, size, _ in entries) - most_bytes
    for _, size, file in sorted(entries):
        if excess <= 0:
            return
        excess -= size
        if file.suffix or _unsealed(file) is not None:
            with contextlib.suppress(OSError):
                file.unlink()
