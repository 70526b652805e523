"""The file that the `view` command shows, in a form that can be pickled for the worker process."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hittable.cli.loading import load_with_overrides
from hittable.cli.plugins import using_plugins
from hittable.cli.scene_overrides import SceneOverrides
from hittable.scene.scene import Scene


@dataclass(frozen=True)
class FileSource:
    file: Path
    plugins: tuple[Path, ...]
    overrides: SceneOverrides
    settings: dict[str, Any]

    @property
    def is_framed(self) -> bool:
        return self.overrides.view is not None

    def using_plugins(self) -> AbstractContextManager[None]:
        return using_plugins(self.plugins)

    def load(self) -> Scene:
        return load_with_overrides(self.file, self.overrides, self.settings)
