"""The `convert` command."""

from pathlib import Path

from hittable.cli.batch import Batch
from hittable.cli.loading import load_staged
from hittable.cli.staging import Staging
from hittable.formats.load import check_loadable
from hittable.formats.xml.saving.save import check_savable, write_scene


def convert_files(batch: Batch, staging: Staging) -> None:
    def check(file: Path, output: Path) -> None:
        check_loadable(file)
        batch.make_folder(output)
        check_savable(output)

    def work(file: Path, output: Path) -> None:
        write_scene(load_staged(file, staging, {}, output), output, lambda: batch.enforce_strictness(file))

    batch.run(check, work)
