"""Importing the modules beside a plugin from their source, as files that the scene uses."""

import sys
from collections.abc import Iterable
from importlib.machinery import EXTENSION_SUFFIXES, SOURCE_SUFFIXES, ExtensionFileLoader, FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType

from hittable.fields.provenance import LIBRARY_FOLDERS
from hittable.files import reading


class _FreshLoader(SourceFileLoader):
    """A loader that ignores .pyc files. Python trusts those by size and whole seconds, so it misses a quick edit."""

    def get_code(self, fullname: str) -> CodeType:
        with reading(Path(self.path)):
            source = Path(self.path).read_bytes()
        return compile(source, self.path, "exec", dont_inherit=True)


def import_afresh_beside(plugins: Iterable[Path]) -> None:
    folders = [plugin.resolve().parent for plugin in plugins]
    libraries = [Path(folder).resolve() for folder in LIBRARY_FOLDERS]

    def finder(entry: str) -> FileFinder:
        path = Path(entry).resolve()
        if not path.is_dir() or not any(map(path.is_relative_to, folders)) or any(map(path.is_relative_to, libraries)):
            raise ImportError  # which leaves it to the next hook
        return FileFinder(entry, (ExtensionFileLoader, EXTENSION_SUFFIXES), (_FreshLoader, SOURCE_SUFFIXES))

    sys.path_hooks.insert(0, finder)
    sys.path_importer_cache.clear()
