"""Denoising in a child process. The filter takes seconds, and a drag must be able to end it at once."""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from subprocess import PIPE
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import HittableError
from hittable.film.denoising import denoised, require_denoiser
from hittable.film.film import Film


@contextmanager
def denoising(
    film: Film, guides: Sequence[Film], threads: int, blurs_background: bool
) -> Iterator[Callable[[], tuple[NDArray[Any], NDArray[Any]]]]:
    """Yield a function that gives the denoised colours and alpha. The guides are the albedo's and the normal's."""
    child = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=PIPE, stdout=PIPE, stderr=PIPE)

    def result() -> Any:
        arguments = film.buffers(), *(guide.buffers().rgb for guide in guides), threads, blurs_background
        reply, complaint = child.communicate(pickle.dumps(arguments, pickle.HIGHEST_PROTOCOL))
        if child.returncode:
            cause = complaint.decode(errors="replace").strip().rpartition("\n")[2] or f"status {child.returncode}"
            raise HittableError(f"the denoiser failed: {cause}")
        return pickle.loads(reply)

    try:
        yield result
    finally:
        child.kill()


def _main() -> None:
    buffers, albedo, normal, threads, blurs_background = pickle.load(sys.stdin.buffer)
    try:
        require_denoiser(threads)
    except HittableError as error:
        sys.exit(str(error))
    image = denoised(buffers, albedo, normal, threads, blurs_background).to_image()
    pickle.dump(tuple(each.astype(np.float32) for each in image), sys.stdout.buffer)


if __name__ == "__main__":
    _main()
