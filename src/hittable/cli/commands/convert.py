"""The `convert` command."""

from pathlib import Path

from hittable.cli.batch import Batch
from hittable.cli.loading import load_with_overrides
from hittable.cli.outputs import make_folder
from hittable.cli.scene_overrides import SceneOverrides
from hittable.formats.load import check_loadable
from hittable.formats.xml.saving.save import check_savable, write_scene


def convert_files(batch: Batch, overrides: SceneOverrides) -> None:
    def check(file: Path, output: Path) -> None:
        check_loadable(file)
        make_folder(output, batch.pattern)
        check_savable(output)

    def work(file: Path, output: Path) -> None:
        with batch.protected.loading(file, [output]):
            scene = load_with_overrides(file, overrides, {})
        write_scene(scene, output, lambda: batch.enforce_strictness(file))
        batch.note_written(file, output)

    batch.run(check, work)
