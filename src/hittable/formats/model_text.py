"""The text of model files: its encoding, its numbers and its names."""

import json
import re
from collections.abc import Callable
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

_CHUNK_BYTES = 1 << 20
_MAX_DIGITS = 15  # so that float64 holds them, and their power of ten, exactly
_POWERS_OF_TEN = np.array([10**power for power in range(_MAX_DIGITS + 1)], np.float64)


def codec_of(start: bytes) -> tuple[str, str]:
    """Detect a text's encoding. Also returns an error handler that keeps names in other 8-bit encodings distinct."""
    encoding = json.detect_encoding(start)
    return encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace"


def plain_text(contents: bytes) -> bytes:
    """Convert text to UTF-8 without a byte order mark, with every line ending in a line feed."""
    text = contents.decode(*codec_of(contents)).encode(errors="surrogateescape")
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def blanks_as_spaces(text: bytes) -> bytes:
    for blank in (b"\n", b"\t", b"\r", b"\v", b"\f"):  # quicker than `translate`, since most do not occur
        text = text.replace(blank, b" ")
    return text


def quoted(word: bytes) -> str:
    return repr(word[:60].decode(errors="replace"))


def printable(name: str) -> str | None:
    """Turn a name from a file into a hittable's name, which a terminal can show and XML can hold."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in name.strip()) or None


def numbers_in(text: bytes, refuse: Callable[[int, str], NoReturn]) -> NDArray[np.float64]:
    """Parse every word as a number. `refuse` is told which word, counting from 0, is not one."""
    text, start = blanks_as_spaces(text), 0
    pieces = [np.empty(0)]
    while start < len(text):
        end = text.find(b" ", start + _CHUNK_BYTES) + 1 or len(text)
        piece, start = text[start:end], end
        try:
            pieces.append(floats_in(piece))
        except ValueError:
            words = piece.split()
            low, high = 0, len(words)
            while high - low > 1:  # halving finds it without a second parser that might disagree
                middle = (low + high) // 2
                low, high = (middle, high) if _are_floats(words[low:middle]) else (low, middle)
            refuse(sum(map(len, pieces)) + low, f"expected a number such as -1.5, not {quoted(words[low])}")
    return np.concatenate(pieces)


def floats_in(text: bytes) -> NDArray[np.float64]:
    """Parse numbers with only spaces between them, or raise ValueError."""
    if text.isspace():
        return np.empty(0)
    if (values := _short_decimals(text)) is not None:
        return values
    if b"#" in text or b"(" in text:
        text = re.sub(rb"1\.#(?:IND|INF|QNAN|SNAN)\d*(?:e\+0+)?|nan\(\w*\)", b"nan", text)  # as Microsoft's C prints it
    if any(separator in text for separator in b"\x1c\x1d\x1e\x1f"):  # blanks to NumPy, but to nothing else here
        raise ValueError
    return np.loadtxt([text.decode("ascii")], np.float64, comments=None, ndmin=1)


def _short_decimals(text: bytes) -> NDArray[np.float64] | None:
    """Parse words like -12.345 to the same bits as a full parser, several times faster. None for any other word.

    Each is a whole number over a power of ten, and that division rounds correctly.
    """
    data = np.frombuffer(b" " + text + b" ", np.uint8)
    space, point, minus = (data == ord(letter) for letter in " .-")
    if not (space | point | minus | (data - np.uint8(ord("0")) < 10)).all() or (minus[1:] & ~space[:-1]).any():
        return None
    edges = np.flatnonzero(space[:-1] != space[1:])
    starts, ends, points = edges[::2] + 1, edges[1::2], np.flatnonzero(point)
    digits = ends - starts + 1 - minus[starts]
    if len(points) == len(starts) and ((starts <= points) & (points <= ends)).all():
        digits, places = digits - 1, ends - points
    else:
        owners, places = np.searchsorted(ends, points), np.zeros(len(starts), np.intp)
        if (np.diff(owners) == 0).any():
            return None
        digits[owners] -= 1
        places[owners] = ends[owners] - points
    if not len(digits) or digits.min() < 1 or digits.max() > _MAX_DIGITS:
        return None
    powers: NDArray[np.float64] = _POWERS_OF_TEN[places]
    return np.fromstring(text.replace(b".", b""), np.int64, sep=" ") / powers


def _are_floats(words: list[bytes]) -> bool:
    try:
        floats_in(b" ".join(words))
    except ValueError:
        return False
    return True
