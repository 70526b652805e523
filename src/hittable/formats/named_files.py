"""Listing the files that a scene or model names, without loading it. A format's code is imported when needed."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from lxml import etree

from hittable.errors import HittableError
from hittable.formats.referenced_files import find_ignoring_case, places_of
from hittable.formats.xml.document import legible_root, read_document

_LIBRARY = re.compile(r"^[ \t]*mtllib\s(.*)", re.IGNORECASE | re.MULTILINE)
_URI = re.compile(r'"uri"\s*:\s*("(?!data:)(?:[^"\\]|\\.){0,4096}+")', re.IGNORECASE)
_EXTENSION = re.compile(r"\.[A-Za-z]\w{0,7}\s*\Z")
_LABELS = ("id", "name", "ref", "material")  # exporters often call a texture after its file
_FILM = "film"  # in a Mitsuba scene, the file that it names is an output

Lister = Callable[[Path], Iterator[Path]]


class NamedFiles:
    """Finds the files that scenes and models name, directly or through other files, whether a reader opens them or not.

    A missing file stands for each place where it would be looked for. A damaged one gives what names can be made out.
    """

    def __init__(self, define: Mapping[str, str]) -> None:
        self._define = define
        self._seen: set[tuple[str, str, Lister | None]] = set()

    def of(self, file: Path) -> list[Path]:
        """Return the files that `file` names, but for those in files that an earlier call has read."""
        named: list[Path] = []
        pending = [(file, self._in_scene if file.suffix.lower() == ".xml" else _lister_for(file))]
        while pending:
            path, lister = pending.pop()
            with suppress(HittableError, OSError, ValueError):  # loading reports it
                # Names are relative to a link's own folder, not to its target's.
                key = os.path.realpath(path.parent), path.name, lister
                if lister and key not in self._seen and os.path.isfile(path):
                    self._seen.add(key)
                    for found in lister(path):
                        named.append(found)
                        pending.append((found, _in_mtl if lister is _in_obj else _lister_for(found)))
        return named

    def _in_scene(self, path: Path) -> Iterator[Path]:
        root = legible_root(path)
        yield from _in_elements(path, root)
        if root.tag == "scene":
            yield from _in_mitsuba(path, self._define)


def _lister_for(path: Path) -> Lister | None:
    listers = {".xml": _in_xml, ".obj": _in_obj, ".ply": _in_ply, ".gltf": _in_gltf, ".glb": _in_gltf}
    return (listers | {".step": _in_step, ".stp": _in_step}).get(path.suffix.lower())


def _places(model: Path, names: Iterable[str]) -> Iterator[Path]:
    return (place for name in dict.fromkeys(names) for place in places_of(model, name))


def _in_obj(path: Path) -> Iterator[Path]:
    from hittable.formats.obj.lines import read_texts
    from hittable.formats.obj.mtl.definitions import without_comment

    texts = (text for text in read_texts(path) if "mtllib" in text.lower())
    for statement in {found.strip() for text in texts for found in _LIBRARY.findall(text)}:
        bare = without_comment(statement)
        yield from _places(path, (name.strip('"') for name in (statement, bare, *bare.split())))


def _in_mtl(path: Path) -> Iterator[Path]:
    from hittable.formats.obj.mtl.definitions import file_names

    return _places(path, file_names(path))


def _in_ply(path: Path) -> Iterator[Path]:
    from hittable.formats.ply.header import texture_names

    return _places(path, texture_names(path))


def _in_gltf(path: Path) -> Iterator[Path]:
    from hittable.formats.gltf.document import json_text

    for literal in _URI.findall(json_text(path)):
        with suppress(ValueError):
            uri = json.loads(literal, strict=False)
            yield from places_of(path, unquote(uri))
            yield from places_of(path, uri)


def _in_step(path: Path) -> Iterator[Path]:
    from hittable.formats.step.text import document_names, read_text

    return _places(path, document_names(read_text(path)).values())


def _in_xml(path: Path) -> Iterator[Path]:
    return _in_elements(path, legible_root(path))


def _in_elements(path: Path, root: etree._Element) -> Iterator[Path]:
    """Take any value with an extension for a file, since a plugin may read one from an attribute of any name."""
    etree.strip_elements(root, _FILM)
    attributes = ((str(name), str(text)) for node in root.iter("{*}*") for name, text in node.items())
    for text in {text for name, text in attributes if _is_file_name(name, text)}:
        name = text.strip().replace("\\", "/")
        yield find_ignoring_case(path.parent, Path(name).parts) or path.parent / name


def _in_mitsuba(path: Path, define: Mapping[str, str]) -> Iterator[Path]:
    """Yield a Mitsuba scene's files as its $names and <path>s resolve them."""
    from hittable.formats.mitsuba.document import Document  # most scenes do without it

    document = Document(read_document(path), define)
    yield from document.included_files
    pending = [document.root]
    while pending:
        element = pending.pop()
        pending += [child for child in element.children if child.tag != _FILM]
        names = (name for name, text in element.attributes.items() if _is_file_name(name, text))
        yield from (document.locate(element, name) for name in names)


def _is_file_name(attribute: str, text: str) -> bool:
    return attribute not in _LABELS and bool(_EXTENSION.search(text[-64:])) and "://" not in text
