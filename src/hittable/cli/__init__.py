"""The `hittable` command. Each part is imported when it is needed, since start-up time counts."""

import sys


def main() -> None:
    """Run the command in `sys.argv` and exit with its status."""
    try:
        from hittable.cli.app import app

        app(prog_name="hittable")
    except KeyboardInterrupt:
        sys.exit(130)
