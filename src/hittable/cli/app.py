"""The commands and their flags. Nothing here may import NumPy before a command runs."""

import gc
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from hittable.cli.batch import Batch
from hittable.cli.outputs import MAX_FRAMES, plan_checkpoints
from hittable.cli.plugins import using_plugins
from hittable.cli.scene_overrides import parse_overrides
from hittable.cli.terminal import reporting, show
from hittable.errors import HittableError, InvalidValueError
from hittable.extras import install_advice
from hittable.integrators import INTEGRATORS

# The flags that several commands share.
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE.py", help="Run this file first, to use its classes. May be repeated."),
]
Files = Annotated[list[Path], Argument(metavar="FILE", hidden=True)]
Define = Annotated[
    list[str] | None,
    Option("-D", "--define", metavar="NAME=VALUE", help="Set a Mitsuba scene's $NAME. May be repeated."),
]
Up = Annotated[str | None, Option(metavar="y|z", help="Which way is up, for the background and the automatic camera.")]
View = Annotated[str | None, Option(metavar="AZ,EL", help="Frame the scene from this azimuth and elevation.")]
Camera = Annotated[
    str | None,
    Option(metavar="auto|INDEX|XML", help="Frame the scene, or use a file's camera, from 0, or a <camera> element."),
]
Lighting = Annotated[str | None, Option(metavar="studio|file", help="Studio lighting, or only the file's own.")]
Time = Annotated[float | None, Option(metavar="SECONDS", help="Pose a glTF model at this time of its animation.")]
Animation = Annotated[
    str | None, Option(metavar="NAME|INDEX|all", help="One of a glTF file's animations.  [default: the first]")
]
Variant = Annotated[str | None, Option(metavar="NAME|INDEX", help="One of a glTF file's material variants.")]
KeepGoing = Annotated[bool, Option("--keep-going", help="After a file fails, go on to the next.")]
SkipExisting = Annotated[bool, Option("--skip-existing", help="Pass over a file whose output is already there.")]
Strict = Annotated[bool, Option("--strict", help="A warning fails the file.")]
Quiet = Annotated[bool, Option("-q", "--quiet", help="Print only warnings and errors.")]
Size = Annotated[str | None, Option(metavar="WxH", help="Width and height in pixels.")]
Threads = Annotated[int | None, Option(metavar="N", help="By default, one for each core.")]

app = typer.Typer(
    help="Render, convert and inspect scenes (our XML or Mitsuba's) and OBJ, PLY, STL, glTF, 3MF, STEP or LAS files.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help takes longer to import than all the rest
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        show(f"hittable {version('hittable')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    pass


@app.command()
def render(
    context: typer.Context,
    files: Files,
    output: Annotated[
        str | None,
        Option(
            "-o",
            "--output",
            metavar="OUT",
            help="A .png, .jpg, .tif, .ppm, .hdr, .exr or .npz; {name} is the input's stem.  [default: {name}.png]",
        ),
    ] = None,
    size: Size = None,
    samples: Annotated[int | None, Option(metavar="N", help="Samples for each pixel.")] = None,
    bounces: Annotated[int | None, Option(metavar="N", help="0 shows only emitters; 1 adds direct light.")] = None,
    integrator: Annotated[
        str | None, Option(metavar="NAME", help=f"One of {', '.join(INTEGRATORS)}, or a plugin's class.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The same seed gives the same image.")] = None,
    filter: Annotated[str | None, Option(metavar="NAME", help="The pixel filter: tent, box or gaussian.")] = None,
    clamp: Annotated[float | None, Option(metavar="X", help="The most that a sample may bring.")] = None,
    ao_distance: Annotated[float | None, Option(metavar="X", help="How far ao looks.")] = None,
    shutter: Annotated[float | None, Option(metavar="X", help="Blur motion until this time, from 0 to 1.")] = None,
    threads: Threads = None,
    device: Annotated[str | None, Option(metavar="cpu|cuda", help="cuda, or cuda:N, is an NVIDIA GPU.")] = None,
    compiled: Annotated[bool | None, Option(help="Otherwise run as plain Python.", show_default=False)] = None,
    passes: Annotated[
        list[str] | None,
        Option(
            metavar="NAME,...",
            help="For an .exr or .npz: depth, distance, position, normal, albedo, uv, object_id, primitive, flow, "
            "local_position, material_id, part_id.",
        ),
    ] = None,
    transparent: Annotated[bool | None, Option(help="Leave the background out.", show_default=False)] = None,
    denoise: Annotated[bool | None, Option(help="Needs the extra 'denoise'.", show_default=False)] = None,
    noise: Annotated[float | None, Option(metavar="X", help="Sample until the error is this share of white.")] = None,
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="Sample each image for this long.")] = None,
    checkpoint: Annotated[
        str | None, Option(metavar="FILE", help="Keep the samples here, and resume from them; {name} as in -o.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Render on this Dask cluster. Needs the extra 'cluster'.")
    ] = None,
    layer: Annotated[str | None, Option(metavar="NAME", help="Save only this pass, or alpha.")] = None,
    exposure: Annotated[float | None, Option(metavar="STOPS", help="1 doubles the light.")] = None,
    tone_map: Annotated[str | None, Option(metavar="srgb|aces", help="Clip highlights, or roll them off.")] = None,
    scale: Annotated[float | None, Option(metavar="X", help="Save depth times X as whole numbers; 1 for ids.")] = None,
    bits: Annotated[int | None, Option(metavar="8|16", help="Of a PNG or a TIFF.")] = None,
    turntable: Annotated[
        int | None,
        Option(
            metavar="N", min=1, max=MAX_FRAMES, help="Circle the scene in N frames: a .gif, .webp or numbered files."
        ),
    ] = None,
    animate: Annotated[
        bool, Option("--animate", help="Render a glTF file's animation: a .gif, .webp or numbered files.")
    ] = False,
    fps: Annotated[float | None, Option(metavar="X", help="Frames a second.  [default: 25]")] = None,
    up: Up = None,
    view: View = None,
    camera: Camera = None,
    lighting: Lighting = None,
    define: Define = None,
    time: Time = None,
    animation: Animation = None,
    variant: Variant = None,
    keep_going: KeepGoing = False,
    skip_existing: SkipExisting = False,
    strict: Strict = False,
    plugins: Plugins = None,
    quiet: Quiet = False,
) -> None:
    """Render each scene or model to an image. A flag overrides what the scene file sets."""
    if animate and (turntable or time is not None):
        other = "--turntable" if turntable else "--time"
        raise typer.BadParameter(f"it cannot go with {other}", param_hint="--animate")
    batch = Batch(files, output, ".gif" if turntable or animate else ".png", keep_going, skip_existing, strict, quiet)
    checkpoints = plan_checkpoints(files, checkpoint, batch.outputs)
    overrides = parse_overrides(up, view, camera, lighting, define, time, animation, variant)
    settings = _given_settings(context.params)
    from hittable.cli.output_options import parse_output_options

    options = {"layer": layer, "exposure": exposure, "tone_map": tone_map, "scale": scale, "bits": bits}
    output_options = parse_output_options(
        Path(batch.pattern), options, settings.get("passes", ()), turntable, animate, fps
    )
    with reporting(quiet=quiet):
        from hittable.cli.commands.render import Rendering

        # Collections, and above all the one at exit, then skip what has been imported. That would keep a plugin's
        # files from being closed, since our modules come to hold its classes.
        if not plugins:
            gc.freeze()
        gc.enable()
        with using_plugins(plugins or []) as read_by_plugins:
            batch.protect_inputs(overrides.define, read_by_plugins)
            Rendering(batch, overrides, settings, output_options, checkpoints).run(scheduler)


@app.command()
def convert(
    files: Files,
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="OUT", help="A .xml; {name} is the input's stem.  [default: {name}.xml]"),
    ] = None,
    up: Up = None,
    view: View = None,
    camera: Camera = None,
    lighting: Lighting = None,
    define: Define = None,
    time: Time = None,
    animation: Animation = None,
    variant: Variant = None,
    keep_going: KeepGoing = False,
    skip_existing: SkipExisting = False,
    strict: Strict = False,
    plugins: Plugins = None,
    quiet: Quiet = False,
) -> None:
    """Save each scene or model in our XML, with its meshes and images beside it: convert IN OUT.xml, or use -o."""
    if output is None and len(files) == 2 and files[1].suffix.lower() == ".xml":
        files, output = files[:1], str(files[1])
    elif output is None and len(files) > 1:
        raise typer.BadParameter("give IN and OUT.xml, or for several inputs -o 'out/{name}.xml'", param_hint="FILE")
    batch = Batch(files, output, ".xml", keep_going, skip_existing, strict, quiet)
    overrides = parse_overrides(up, view, camera, lighting, define, time, animation, variant)
    with reporting(quiet=quiet), using_plugins(plugins or []) as read_by_plugins:
        from hittable.cli.commands.convert import convert_files

        batch.protect_inputs(overrides.define, read_by_plugins)
        convert_files(batch, overrides)


@app.command()
def info(
    file: Annotated[Path, Argument(metavar="FILE", hidden=True)],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    define: Define = None,
    time: Time = None,
    animation: Animation = None,
    variant: Variant = None,
    plugins: Plugins = None,
) -> None:
    """Print the scene as a tree, with counts, bounds, memory and animations."""
    overrides = parse_overrides(define=define, time=time, animation=animation, variant=variant)
    with reporting(quiet=False), using_plugins(plugins or []):
        from hittable.cli.commands.info import summary_lines

        for line in summary_lines(file, overrides, as_json=as_json):
            show(line)


@app.command("list")
def list_classes(
    name: Annotated[str | None, Argument(metavar="CLASS", hidden=True)] = None,
    plugins: Plugins = None,
) -> None:
    """List the classes at hand, plugins included, with their fields; or describe one."""
    with reporting(quiet=False), using_plugins(plugins or []):
        from hittable.cli.commands.listing import catalogue_lines, class_lines

        for line in catalogue_lines() if name is None else class_lines(name):
            show(line)


@app.command("view")
def view_in_browser(
    context: typer.Context,
    file: Annotated[Path, Argument(metavar="FILE", hidden=True)],
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="By default, any that is free.", show_default=False)
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the page's address.")] = False,
    size: Size = None,
    threads: Threads = None,
    up: Up = None,
    view: View = None,
    camera: Camera = None,
    lighting: Lighting = None,
    define: Define = None,
    time: Time = None,
    animation: Animation = None,
    variant: Variant = None,
    plugins: Plugins = None,
) -> None:
    """Show a scene or model in the browser: move the camera, and see each save."""
    overrides = parse_overrides(up, view, camera, lighting, define, time, animation, variant)
    settings = _given_settings(context.params)
    with reporting(quiet=False):
        if missing := [name for name in ("aiohttp", "watchfiles") if find_spec(name) is None]:
            raise HittableError(f"view needs {' and '.join(missing)}; {install_advice('view')}")
        from hittable.cli.commands.view import show_until_interrupted, source_of

        show_until_interrupted(source_of(file, tuple(plugins or ()), overrides, settings), port, not no_browser)


def _parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if found := re.fullmatch(r"\s*(\d{1,18})\s*[xX\u00d7, ]\s*(\d{1,18})\s*", text):
        return int(found[1]), int(found[2])
    raise typer.BadParameter(f"{text!r} is not a width and height such as 640x480", param_hint="--size")


def _given_settings(flags: dict[str, Any]) -> dict[str, Any]:
    """Return those of a command's flags that were given and are render settings, each checked."""
    from hittable.rendering.settings import Settings

    passes = " ".join(flags["passes"]).replace(",", " ").split() if flags.get("passes") else None
    flags = flags | {"size": _parse_size(flags["size"]), "passes": passes}
    given = {name: flags[name] for name in Settings.__dataclass_fields__ if flags.get(name) is not None}
    for name, value in given.items():
        if name == "integrator" and flags.get("plugins"):  # which may define it, once they are imported
            continue
        try:
            Settings(**{name: value})
        except InvalidValueError as error:
            raise typer.BadParameter(str(error), param_hint=f"--{name.replace('_', '-')}") from None
    return given
