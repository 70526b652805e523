"""Importing the modules beside a plugin from their source, as files that the scene uses."""

import sys
from collections.abc import Callable, Iterable
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    SOURCE_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    ModuleSpec,
    SourceFileLoader,
)
from pathlib import Path
from types import CodeType, ModuleType

from hittable.fields.provenance import LIBRARY_FOLDERS
from hittable.files import reading


class _FreshLoader(SourceFileLoader):
    """A loader that ignores .pyc files. Python trusts those by size and whole seconds, so it misses a quick edit."""

    def get_code(self, fullname: str) -> CodeType:
        with reading(Path(self.path)):
            source = Path(self.path).read_bytes()
        return compile(source, self.path, "exec", dont_inherit=True)


def import_afresh_beside(plugins: Iterable[Path], note: Callable[[Iterable[Path]], None]) -> None:
    """Have `note` told of the files where a module is, or would be. It is told first, as a module may never return."""
    folders = [plugin.resolve().parent for plugin in plugins]
    libraries = [Path(folder).resolve() for folder in LIBRARY_FOLDERS]

    class NotingFinder(FileFinder):
        def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
            package = Path(self.path, fullname.rpartition(".")[2])
            missing = [] if package.exists() else [package]  # a folder's own stamp changes with all that is in it
            note([package.with_name(f"{package.name}.py"), package / "__init__.py", *missing])
            return super().find_spec(fullname, target)

    def finder(entry: str) -> FileFinder:
        path = Path(entry).resolve()
        if not path.is_dir() or not any(map(path.is_relative_to, folders)) or any(map(path.is_relative_to, libraries)):
            raise ImportError  # which leaves it to the next hook
        return NotingFinder(entry, (ExtensionFileLoader, EXTENSION_SUFFIXES), (_FreshLoader, SOURCE_SUFFIXES))

    sys.path_hooks.insert(0, finder)
    sys.path_importer_cache.clear()
