"""The `render` and `convert` commands."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from hittable.cameras.camera import Camera
from hittable.cli.batch import Batch
from hittable.cli.delivery import Delivery
from hittable.cli.staging import Staging
from hittable.cli.terminal import tell
from hittable.errors import FileError, InvalidValueError
from hittable.files import noting_reads
from hittable.formats.load import check_loadable, load
from hittable.images.image import Image
from hittable.lights.studio import Studio
from hittable.rendering.settings import Settings, settings_for
from hittable.scene.scene import Scene


def render_files(batch: Batch, staging: Staging, settings: dict[str, Any], delivery: Delivery) -> None:
    def check(file: Path, output: Path) -> None:
        check_loadable(file)
        batch.make_folder(output)
        delivery.check(output)

    def images(file: Path, scene: Scene, arguments: dict[str, Any]) -> Iterator[Image]:
        from hittable.rendering.render import render  # after loading, so that a bad file is reported at once

        for number, frame in enumerate(_frames(scene, staging, arguments, delivery.frames), 1):
            if delivery.frames and not batch.quiet and sys.stderr.isatty():
                tell(f"frame {number} of {delivery.frames}")
            image = render(frame, **arguments, progress=False if batch.quiet else None)
            batch.enforce_strictness(file)
            yield image

    def work(file: Path, output: Path) -> None:
        scene = _staged(file, output, staging, settings)
        batch.enforce_strictness(file)
        passes = delivery.passes(output, settings_for(scene, settings).passes)
        delivery.write(images(file, scene, settings | {"passes": passes}), output)

    batch.run(check, work, delivery.last_file)


def _frames(scene: Scene, staging: Staging, arguments: dict[str, Any], count: int | None) -> Iterable[Scene]:
    if count is None:
        return [scene]
    from hittable.rendering.turntable import all_round_framing, turntable

    camera, settings = scene.camera, settings_for(scene, arguments)
    if camera is None or staging.view is not None:
        camera = all_round_framing(scene, count, settings.size[0] / settings.size[1], *filter(None, [staging.view]))
    return turntable(scene, camera, count, settings.threads)


def convert_files(batch: Batch, staging: Staging) -> None:
    from hittable.formats.saving.save import check_savable, write_scene

    def check(file: Path, output: Path) -> None:
        check_loadable(file)
        batch.make_folder(output)
        check_savable(output)

    def work(file: Path, output: Path) -> None:
        write_scene(_staged(file, output, staging, {}), output, lambda: batch.enforce_strictness(file))

    batch.run(check, work)


def _staged(file: Path, output: Path, staging: Staging, settings: dict[str, Any]) -> Scene:
    with noting_reads() as sources:
        scene = load(file, define=staging.define)
    if output.exists() and any(source.exists() and source.samefile(output) for source in sources):
        raise FileError(f"{output}: {file} uses this file, so it is left as it is; name another with -o")
    scene.up = staging.up or scene.up
    if staging.view is not None:
        width, height = Settings(**scene.settings | settings).size
        scene.camera = Camera.framing(scene.world, *staging.view, up=scene.up, aspect=width / height)
    elif isinstance(staging.camera, int):
        if staging.camera >= (count := len(scene._cameras)):
            has = "no camera" if count == 0 else "only camera 0" if count == 1 else f"cameras 0 to {count - 1}"
            raise InvalidValueError(f"{file}: --camera {staging.camera} is out of range: the file has {has}")
        scene.camera = scene._cameras[staging.camera]
    elif staging.camera == "auto":
        scene.camera = None
    if staging.lighting == "studio":
        scene.background, scene.lights = Studio(), ()
    elif staging.lighting == "file" and (scene.background is None or scene._has_default_lighting):
        scene.background = 0.0
    return scene
