"""The `render` command."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hittable.cli.terminal import tell
from hittable.formats.load import check_loadable, load
from hittable.images.writing import check_writable


def render_files(files: Sequence[Path], outputs: Sequence[Path], settings: dict[str, Any], *, quiet: bool) -> None:
    # A mistake in the last name should not come to light only after the first pictures' hours of work.
    for file, output in zip(files, outputs, strict=True):
        check_loadable(file)
        check_writable(output)
    for file, output in zip(files, outputs, strict=True):
        started = time.perf_counter()
        scene = load(file)

        from hittable.rendering.render import render  # after loading, so that a bad file is reported at once

        render(scene, **settings, progress=False if quiet else None).save(output)
        if not quiet:
            tell(f"saved {output} ({time.perf_counter() - started:.1f} s)")
