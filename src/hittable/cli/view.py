"""The `view` command's flags. Nothing here may import NumPy or the server before the command runs."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hittable.cli.app import Camera, Define, Lighting, Plugins, Up, View, _given_settings, _parse_size, app
from hittable.cli.staging import parse_staging
from hittable.cli.terminal import reporting
from hittable.errors import HittableError


@app.command("view")
def view_in_browser(
    file: Annotated[Path, Argument(metavar="FILE", hidden=True)],
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="By default, any that is free.", show_default=False)
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the page's address.")] = False,
    size: Annotated[str | None, Option(metavar="WxH", help="Width and height in pixels.")] = None,
    threads: Annotated[int | None, Option(metavar="N", help="By default, one for each core.")] = None,
    up: Up = None,
    view: View = None,
    camera: Camera = None,
    lighting: Lighting = None,
    define: Define = None,
    plugins: Plugins = None,
) -> None:
    """Show a scene or model in the browser: move the camera, and see each save."""
    staging = parse_staging(up, view, camera, lighting, define)
    settings = _given_settings(size=_parse_size(size), threads=threads)
    with reporting(quiet=False):
        if missing := [name for name in ("aiohttp", "watchfiles") if find_spec(name) is None]:
            raise HittableError(f"view needs {' and '.join(missing)}; install the extra: pip install 'hittable[view]'")
        from hittable.cli.view_job import show_until_interrupted
        from hittable.cli.view_source import FileSource

        show_until_interrupted(FileSource(file, tuple(plugins or ()), staging, settings), port, not no_browser)
