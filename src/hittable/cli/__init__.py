"""The `hittable` command. Each part is imported when it is needed, since start-up time counts."""

import gc
import os
import sys


def main() -> None:
    """Run the command in `sys.argv` and exit with its status."""
    # OpenBLAS's threads would spin for their first tenth of a second, on the cores that compiling needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    if sys.argv[1:2] == ["render"]:
        gc.disable()  # until the imports are done, which leave little garbage
    try:
        from hittable.cli.app import app

        app(prog_name="hittable")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.enable()
