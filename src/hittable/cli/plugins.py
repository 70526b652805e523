"""Running the Python files named by --plugin."""

import importlib.util
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path

from hittable.errors import CompileError, FileError, HittableError
from hittable.fields.provenance import LIBRARY_FOLDERS
from hittable.files import noting_reads


@contextmanager
def using_plugins(plugins: Sequence[Path]) -> Iterator[set[Path]]:
    """Import the plugins, and yield the files that they loaded.

    Whatever their code raises, now or within the block, becomes an error that names the line.
    """
    try:
        with noting_reads() as files:
            for plugin in plugins:
                _import(plugin)
        yield files
    except CompileError:
        raise  # names its own place
    except (Exception, SystemExit) as error:
        if (message := _locate_error(error, plugins)) is None:
            raise
        raise FileError(message) from error


def _import(plugin: Path) -> None:
    try:
        source = plugin.read_bytes()
    except OSError as error:
        raise FileError(f"{plugin}: cannot read the plugin: {error.strerror}") from None
    file = plugin.resolve()
    if any(getattr(module, "__dict__", {}).get("__file__") == str(file) for module in list(sys.modules.values())):
        return  # an earlier plugin imported it
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # last, or a neighbour called random.py would replace the library's
    spec = importlib.util.spec_from_loader(name := _module_name(file), SourceFileLoader(name, str(file)))
    assert spec is not None
    try:
        code = compile(source, file, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        line = f", line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        raise FileError(f"{plugin}{line}: {_describe(error)}") from None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    exec(code, vars(module))


def _module_name(file: Path) -> str:
    """Return the name that `import` would give the file, with a suffix if another module has it."""
    name = file.stem.replace(".", "_")
    while name in sys.modules or ((found := importlib.util.find_spec(name)) and found.origin != str(file)):
        name += "_plugin"
    return name


def _locate_error(error: BaseException, plugins: Sequence[Path]) -> str | None:
    """Prefix the error with the innermost line of a plugin, or a file beside one, in its traceback; else None."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    given = {plugin.resolve(): plugin for plugin in plugins}
    for name, line in reversed(places):
        file = Path(name)
        beside = any(file.is_relative_to(plugin.parent) for plugin in given)
        if file in given or (beside and not any(file.is_relative_to(library) for library in LIBRARY_FOLDERS)):
            return f"{given.get(file, file)}, line {line}: {_describe(error)}"
    return None


def _describe(error: BaseException) -> str:
    if isinstance(error, HittableError):
        return str(error)
    cause = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {cause}" if cause else type(error).__name__
