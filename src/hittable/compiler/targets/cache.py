"""Machine code on disk, named by a hash of all that it was made from. Any failure here only costs a compile."""

import contextlib
import hashlib
import logging
import os
import secrets
from collections.abc import Callable
from pathlib import Path

import llvmlite
import platformdirs

from hittable.compiler.targets import optimiser

_SEAL_SIZE = hashlib.sha256().digest_size


def folder() -> Path:
    chosen = os.environ.get("HITTABLE_CACHE")
    return Path(os.path.expanduser(chosen) if chosen else platformdirs.user_cache_dir("hittable", appauthor=False))


def key_of(*origin: str) -> str:
    return hashlib.sha256(repr((llvmlite.__version__, optimiser.LEVEL, origin)).encode()).hexdigest()[:40]


def made(key: str, title: str, make: Callable[[], bytes]) -> bytes:
    code = fetch(key)
    if code is None:
        logging.getLogger("hittable").info("compiling %s", title)
        keep(key, code := make())
    return code


def _seal(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def fetch(key: str) -> bytes | None:
    try:
        entry = (folder() / key).read_bytes()
    except OSError:
        return None
    seal, code = entry[:_SEAL_SIZE], entry[_SEAL_SIZE:]
    return code if seal == _seal(key, code) else None


def keep(key: str, code: bytes) -> None:
    draft = folder() / f"{key}.{secrets.token_hex(8)}.tmp"
    with contextlib.suppress(OSError):
        try:
            folder().mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_seal(key, code) + code)
            draft.replace(folder() / key)
        finally:
            draft.unlink(missing_ok=True)
