"""A Mitsuba file as one tree: its includes opened, its $names filled in, and its old spellings brought up to date."""

import itertools
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

from hittable.errors import HittableWarning
from hittable.fields.wording import near_miss
from hittable.formats.referenced_files import find_ignoring_case
from hittable.formats.xml.document import Element, read_document
from hittable.formats.xml.limits import Includes, OpenFiles, check_depth

OBJECTS = frozenset(
    {"bsdf", "emitter", "film", "integrator", "medium", "phase", "rfilter", "sampler", "sensor", "shape"}
    | {"subsurface", "texture", "volume"}
)
_PROPERTIES = frozenset(
    {"float", "integer", "boolean", "string", "point", "vector", "rgb", "srgb", "spectrum", "blackbody"}
    | {"transform", "animation"}
)
_STEPS = frozenset({"translate", "rotate", "scale", "matrix", "lookat"})
_TAGS = OBJECTS | _PROPERTIES | _STEPS | {"ref", "alias", "default", "include", "path", "import", "null"}

_LONGEST_VALUE = 100_000  # defaults that each repeat the last twice would fill the memory
_PARAMETER = re.compile(r"(\\?)\$(\w[\w.-]{0,99})")
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


class Document:
    """A preprocessed Mitsuba file. `root` is the expanded <scene>. A <ref> stays in it, and `target` follows it."""

    def __init__(self, root: Element, define: Mapping[str, str]) -> None:
        self._warnings: dict[str, dict[Element, None]] = {}
        self._values = dict(define)
        self._wanted: set[str] = set()
        self._ids: dict[str, Element] = {}
        self._aliases: list[Element] = []
        self._folders = [root.file.parent]
        self._files: dict[str, Element] = {}
        self._versions: dict[Path, int] = {}
        self._open, self._includes = OpenFiles(), Includes()
        if "version" not in root.attributes:
            raise root.error("the outermost element must be <hittable>, or Mitsuba's <scene> with its version")
        self.root = Element(root.tag, {}, root.file, root.line, self._file(root, 0, 0))
        for alias in self._aliases:
            self._claim(alias, "as", self.target(alias))
        for name in define:
            if name not in self._wanted:
                self.warn(root, f"{name!r} is defined, but the scene has no ${name}{near_miss(name, self._wanted)}")

    @property
    def included_files(self) -> list[Path]:
        return list(self._versions)[1:]

    def warn(self, element: Element, message: str) -> None:
        """Record that something was skipped or approximated."""
        self._warnings.setdefault(message, {})[element] = None

    def issue_warnings(self) -> None:
        """Issue each recorded message once, at the first place where it applies."""
        for message, elements in self._warnings.items():
            more = f" (and at {len(elements) - 1:,} more)" if len(elements) > 1 else ""
            warnings.warn(f"{next(iter(elements)).place}{more}: {message}", HittableWarning, stacklevel=1)

    def version(self, element: Element) -> int:
        """Return the major version of the file that holds an element."""
        return self._versions[element.file]

    def target(self, element: Element) -> Element:
        """Resolve a <ref> or <alias>. Any other element is returned as it is."""
        if element.tag not in ("ref", "alias"):
            return element
        wanted = element.attributes["id"]
        if wanted not in self._ids:
            raise element.error(f"nothing has the id {wanted!r}{near_miss(wanted, self._ids)}")
        return self._ids[wanted]

    def locate(self, element: Element, attribute: str) -> Path:
        """Find the file that an attribute names: in a <path>'s folder, beside the scene, or beside its own file."""
        name = element.file_name(attribute)
        folders = (*self._folders, element.file.parent)
        exact = filter(os.path.exists, (folder / name for folder in folders))
        # Scenes that were made on Windows or macOS do not always spell a name as the disk does.
        loose = filter(None, (find_ignoring_case(folder, Path(name).parts) for folder in folders))
        return next(itertools.chain(exact, loose), self._folders[-1] / name)

    def _file(self, root: Element, version: int, depth: int) -> list[Element]:
        if "version" in root.attributes:
            text = root.attributes["version"].strip()
            if not re.fullmatch(r"[0-3](\.[0-9]+){0,2}", text):
                raise root.error(f"Mitsuba's versions 0.5 to 3 can be read, not {text!r}")
            version = int(text[0])
        self._versions[root.file] = version
        with self._open.inside(root.file):
            tops = root.children if root.tag == "scene" else [root]
            return [expanded for top in tops for expanded in self._expand(top, depth + 1)]

    def _expand(self, written: Element, depth: int) -> Iterator[Element]:
        check_depth(written, depth)
        tag = "lookat" if written.tag == "lookAt" else written.tag
        if tag not in _TAGS:
            raise written.error(f"Mitsuba's language has no element <{tag}>{near_miss(tag, _TAGS)}")
        attributes = {name: self._substituted(written, text).strip() for name, text in written.attributes.items()}
        element = Element(tag, attributes, written.file, written.line)
        if tag == "default":
            element.check_attributes((), ["name", "value"])
            self._wanted.add(attributes["name"])
            self._values.setdefault(attributes["name"], attributes["value"])
        elif tag == "include":
            yield from self._included(element, depth)
        elif tag == "path":
            element.check_attributes((), ["value"])
            if (folder := self.locate(element, "value")) not in self._folders:
                self._folders.insert(0, folder)
                check_depth(element, len(self._folders))
        elif tag == "alias":
            element.check_attributes((), ["id", "as"])
            self._aliases.append(element)
        elif tag == "import":
            self.warn(element, "<import> is skipped, since a scene file never runs code")
        elif tag != "null":
            self._register(element)
            element.children = [expanded for child in written.children for expanded in self._expand(child, depth + 1)]
            if not is_object(element) and tag not in ("transform", "animation"):
                element.check_empty()
            yield element

    def _register(self, element: Element) -> None:
        attributes = element.attributes
        if "name" in attributes:
            attributes["name"] = modern_name(attributes["name"])
        if element.tag == "ref":
            element.check_attributes(["name"], ["id"])
            return
        if is_object(element):
            element.check_attributes(["id", "name", "version"], ["type"])
        if attributes.get("id"):
            self._claim(element, "id", element)

    def _claim(self, element: Element, attribute: str, target: Element) -> None:
        name = element.attributes[attribute]
        if self._ids.setdefault(name, target) is not target:
            raise element.error(f"the id {name!r} is already taken, at {self._ids[name].place}")

    def _included(self, element: Element, depth: int) -> list[Element]:
        element.check_attributes((), ["filename"])
        path = self.locate(element, "filename")
        self._open.refuse_cycle(element, path)
        if (key := os.path.realpath(path)) not in self._files:
            self._files[key] = element.call(read_document, path)
        self._includes.count(element, self._files[key])
        return self._file(self._files[key], self.version(element), depth)

    def _substituted(self, element: Element, text: str) -> str:
        if "$" not in text:
            return text
        grown = 0

        def value(found: re.Match[str]) -> str:
            nonlocal grown
            slash, word = found.groups()
            # The longest name that fits wins, so that $res_x is not $res and then _x.
            name = next((word[:end] for end in range(len(word), 0, -1) if word[:end] in self._values), None)
            if name is None and slash:
                return f"${word}"
            if name is None:
                name = re.split(r"[.-]", word)[0]
                hint = near_miss(name, self._values) or f"; give it a <default> above, or -D {name}=VALUE"
                raise element.invalid(f"${name} has no value{hint}")
            self._wanted.add(name)
            grown += len(self._values[name])
            if grown > _LONGEST_VALUE:
                raise element.error(f"its $names multiply out to over {_LONGEST_VALUE:,} characters")
            return slash + self._values[name] + word[len(name) :]

        return _PARAMETER.sub(value, text)


def modern_name(name: str) -> str:
    """Convert a camelCase name to snake_case: toWorld and intIOR become to_world and int_ior."""
    return _WORD_BREAK.sub("_", name).lower()


def is_object(element: Element) -> bool:
    """Whether an element makes one of Mitsuba's plugins, rather than giving a value."""
    return element.tag in OBJECTS or (element.tag == "spectrum" and "type" in element.attributes)
