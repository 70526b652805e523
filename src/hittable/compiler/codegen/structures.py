"""Aggregates: tuples, vectors and objects. They exist only while compiling, as trees with scalars for leaves."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from hittable.compiler.codegen.dtypes import BOOL, DType
from hittable.compiler.codegen.emitter import Unsupported
from hittable.compiler.codegen.numpy_scalars import from_scalar
from hittable.compiler.codegen.values import Value
from hittable.kernel import Vec3

Function = TypeVar("Function", bound=Callable[..., Any])
Sites = frozenset[tuple[int | str, ...]]

UNBOUND: Any = type("Unbound", (), {})()
OUTSIDE: Sites = frozenset({(-1,)})
"""The allocation site of every list that compiled code did not make."""

ITERATOR: Sites = frozenset({(-2,)})
"""A site that marks a list as standing for an iterator, whose items were all worked out at once.

Its other sites are what Python would still read later: its sources', and `(name,)` for each variable of a closure.
"""


def staged(function: Function) -> Function:
    """Mark a function that Python itself runs while compiling, on symbolic values, to emit IR."""
    function.is_staged = True  # type: ignore[attr-defined]
    return function


class Symbolic:
    """The base of frozen dataclasses whose methods are staged and whose fields may hold run-time numbers."""

    __dataclass_fields__: ClassVar[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class Record(Symbolic):
    """An instance of `cls` as compiled code sees it. One that compiled code made may change, and has `sites`."""

    cls: type
    values: dict[str, Any]
    sites: Sites = OUTSIDE


@dataclass(frozen=True, eq=False)
class SmallArray(Symbolic):
    """A NumPy array whose numbers are in registers, as nested tuples."""

    items: tuple[Any, ...]
    sites: Sites = OUTSIDE

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.items), *(() if is_leaf(self.items[0]) else SmallArray(self.items[0]).shape)

    def rows(self) -> tuple[Any, ...]:
        return tuple(row if is_leaf(row) else SmallArray(row, self.sites) for row in self.items)


@dataclass(frozen=True, eq=False)
class Choice(Symbolic):
    """One of several objects of different kinds, such as two textures: the option whose number is `index`."""

    index: Any
    options: tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class RunningSum(Symbolic):
    """Takes the place of the items of a generator that `sum` reads, so that their number may vary."""

    total: Any


@dataclass(frozen=True)
class Unusable:
    """Stands for an attribute that compiled code cannot hold, which is an error only if it is read."""

    description: str


@dataclass(frozen=True, eq=False)
class Maybe(Symbolic):
    """An optional value: `value` where `present` holds, and None elsewhere."""

    present: Any
    value: Any


class LocalList(list[Any]):
    """A list that compiled code made, at one of the allocation `sites`. Lists with no site in common cannot alias."""

    def __init__(self, items: Iterable[Any], sites: Sites) -> None:
        super().__init__(items)
        self.sites = sites


@dataclass(frozen=True, eq=False)
class Ragged(Symbolic):
    """A list whose length depends on the control flow: the first `count` of `items`."""

    items: tuple[Any, ...]
    count: Any
    sites: Sites


@dataclass(frozen=True)
class Phi:
    """The type of a loop-carried scalar, which becomes a phi in the loop's header."""

    dtype: DType
    lanes: int


_LEAVES = (Value, Phi, int, float)
MUTABLE = (LocalList, Ragged, SmallArray, Record)
"""The aggregates that have allocation sites."""


def describe(x: Any) -> str:
    if isinstance(x, Value | Phi):
        return "float" if x.dtype.is_float else "bool" if x.dtype is BOOL else "int"
    if isinstance(x, Maybe):
        return f"{describe(x.value)} or None"
    if type(x) in (tuple, list, LocalList):
        return f"sequence of {len(x)}"
    if x is None or isinstance(x, str):
        return repr(x)
    if getattr(x, "rule", "clamp") != "clamp":
        return f"{x.rule} of {x.shape[0]}"
    name = (x.cls if isinstance(x, Record) else type(x)).__name__
    return {
        "Ragged": "list",
        "SmallArray": "array",
        "TableView": "Table",
        "Closure": "function",
        "code": "function",
    }.get(name, name)


def is_leaf(x: Any) -> bool:
    return isinstance(x, _LEAVES)


def same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, (int, float, str)) and repr(a) == repr(b))


def as_vector(x: Any) -> Any:
    """Convert an array of three numbers, or an object with x, y and z, to a Vec3. Return anything else as it is."""
    if isinstance(x, np.ndarray | SmallArray) and x.shape == (3,):
        return Vec3(*(x.items if isinstance(x, SmallArray) else map(from_scalar, x)))
    if isinstance(x, Record) and all(is_leaf(x.values.get(name)) for name in "xyz"):
        return Vec3(*[x.values[name] for name in "xyz"])
    return x


def nested_tuples(rows: Any) -> Any:
    return tuple(map(nested_tuples, rows)) if isinstance(rows, list) else rows


def is_iterator(x: Any) -> bool:
    return isinstance(x, LocalList | Symbolic) and vars(x).get("sites", OUTSIDE) >= ITERATOR


def sites_of(*sequences: Any) -> Sites:
    return frozenset().union(*(getattr(x, "sites", OUTSIDE) for x in sequences))


def parts_of(tree: Any) -> Sequence[Any] | None:
    if isinstance(tree, (tuple, list)):
        return tree
    if isinstance(tree, Symbolic):
        return [getattr(tree, name) for name in tree.__dataclass_fields__]
    return list(tree.values()) if isinstance(tree, dict) else None


def rebuilt(template: Any, parts: list[Any]) -> Any:
    """Return an aggregate of the same type as `template`, with other parts."""
    if isinstance(template, tuple):
        return tuple.__new__(type(template), parts)
    if isinstance(template, Symbolic):
        return type(template)(*parts)
    if isinstance(template, dict):
        return dict(zip(template, parts, strict=True))
    return LocalList(parts, template.sites) if isinstance(template, LocalList) else parts


def nodes(tree: Any) -> Iterator[Any]:
    """Yield the tree and everything in it, in preorder."""
    waiting = [tree]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, _LEAVES) and (parts := parts_of(node)):
            waiting += parts[::-1]


def leaves(tree: Any) -> list[Any]:
    return [node for node in nodes(tree) if isinstance(node, _LEAVES)]


def map_leaves(change: Callable[[Any], Any], tree: Any) -> Any:
    """Apply `change` to each leaf. Subtrees in which nothing changes stay the same objects."""
    if isinstance(tree, _LEAVES):
        return change(tree)
    if parts := parts_of(tree):
        changed = [map_leaves(change, part) for part in parts]
        for new, old in zip(changed, parts, strict=True):
            if new is not old:
                return rebuilt(tree, changed)
    return tree


def zip_leaves(combine: Callable[..., Any], *trees: Any) -> Any:
    """Build one tree from several of one shape. A number stands for a Vec3 of it, and UNBOUND for zeros."""
    for tree in trees:
        if not isinstance(tree, _LEAVES):
            break
    else:
        return combine(*trees)
    branches = [tree for tree in trees if tree is not UNBOUND and not isinstance(tree, _LEAVES)]
    bound = [tree for tree in trees if tree is not UNBOUND]
    if not branches:
        return combine(*[False if tree is UNBOUND else tree for tree in trees]) if bound else UNBOUND
    template = branches[0]
    if len(branches) == len(bound) and parts_of(template) is None and all(same(tree, template) for tree in branches):
        return template
    if any(tree is None or type(tree) is Maybe for tree in branches):
        return _zip_parts(combine, [_as_maybe(tree) for tree in trees])
    if all(isinstance(tree, (list, Ragged)) for tree in bound):
        return _zip_lists(combine, trees, sites_of(*bound))
    if all(map(_has_methods, bound)) and (Choice in map(type, bound) or len({_kind_of(tree) for tree in bound}) > 1):
        return _zip_choices(combine, trees)
    return _zip_parts(combine, _of_one_kind(trees, bound))


def _has_methods(tree: Any) -> bool:
    """Whether something is a plugin, or stands for one."""
    cls = tree.cls if isinstance(tree, Record) else type(tree)
    return cls is Choice or hasattr(cls, "_all_fields") or hasattr(cls, "value_at")


def _kind_of(tree: Any) -> tuple[Any, ...]:
    """Return a key that is equal for trees that differ only in their numbers."""
    kept = [node for node in nodes(tree) if not isinstance(node, frozenset)]
    return tuple(
        0 if is_leaf(x) else (type(x), len(parts)) if (parts := parts_of(x)) is not None else repr(x) for x in kept
    )


def _zip_choices(combine: Callable[..., Any], trees: Sequence[Any]) -> Choice:
    choices = [x if isinstance(x, Choice) else Choice(0, () if x is UNBOUND else (x,)) for x in trees]
    by_kind = [{_kind_of(option): option for option in choice.options} for choice in choices]
    kinds = list(dict.fromkeys(kind for own in sorted(by_kind, key=len, reverse=True) for kind in own))
    indices = []
    for choice, own in zip(choices, by_kind, strict=True):
        numbers = [kinds.index(kind) for kind in own]
        if len(numbers) > 1 and numbers != list(range(len(numbers))):
            raise Unsupported("too many kinds of object meet here; call their methods within each branch")
        indices.append(numbers[0] if len(numbers) == 1 else choice.index)
    return Choice(
        combine(*indices), tuple(zip_leaves(combine, *[own.get(x, UNBOUND) for own in by_kind]) for x in kinds)
    )


def _of_one_kind(trees: Sequence[Any], bound: list[Any]) -> list[Any]:
    """Give arrays, or objects of one class, the same allocation sites. Among anything else, they become Vec3s."""
    if all(isinstance(tree, Record) and tree.cls is bound[0].cls for tree in bound):
        if all(tree.sites is bound[0].sites for tree in bound):
            return list(trees)
    elif all(isinstance(tree, SmallArray | np.ndarray) for tree in bound):
        trees = [SmallArray(nested_tuples(x.tolist())) if isinstance(x, np.ndarray) else x for x in trees]
    else:
        return [as_vector(tree) for tree in trees]
    sites = sites_of(*bound)
    return [tree if tree is UNBOUND else replace(tree, sites=sites) for tree in trees]


def _as_maybe(tree: Any) -> Maybe:
    if tree is None or tree is UNBOUND:
        return Maybe(False, UNBOUND)
    return tree if isinstance(tree, Maybe) else Maybe(True, tree)


def _zip_lists(combine: Callable[..., Any], trees: Sequence[Any], sites: Sites) -> Any:
    contents = [tree.items if isinstance(tree, Ragged) else () if tree is UNBOUND else tree for tree in trees]
    longest = max(map(len, contents))
    columns = zip(*([*items, *[UNBOUND] * (longest - len(items))] for items in contents), strict=True)
    merged = [zip_leaves(combine, *column) for column in columns]
    if all(tree is UNBOUND or (isinstance(tree, list) and len(tree) == longest) for tree in trees):
        return merged if sites == OUTSIDE else LocalList(merged, sites)
    counts = [getattr(tree, "count", 0) if not isinstance(tree, list) else len(tree) for tree in trees]
    return Ragged(tuple(merged), combine(*counts), sites)


def _zip_parts(combine: Callable[..., Any], trees: list[Any]) -> Any:
    branches = [tree for tree in trees if tree is not UNBOUND and not isinstance(tree, _LEAVES)]
    template = next((tree for tree in branches if isinstance(tree, tuple) and type(tree) is not tuple), branches[0])
    parts = parts_of(template)
    if parts is None:
        raise _mismatch(template, next(tree for tree in trees if tree is not UNBOUND and not same(tree, template)))
    columns = zip(*[_parts_like(tree, template, len(parts)) for tree in trees], strict=True)
    return rebuilt(template, [zip_leaves(combine, *column) for column in columns])


def _parts_like(tree: Any, template: Any, count: int) -> Sequence[Any]:
    if tree is UNBOUND or (isinstance(template, Vec3) and is_leaf(tree)):
        return [tree] * count
    are_sequences = type(tree) in (tuple, list, LocalList) and isinstance(template, tuple | list)
    alike = are_sequences or type(tree) is type(template)
    if alike and isinstance(tree, dict):
        if tree.keys() == template.keys():
            return [tree[key] for key in template]
    elif alike and (parts := parts_of(tree)) is not None and len(parts) == count:
        return parts
    raise _mismatch(template, tree)


def _mismatch(a: Any, b: Any) -> Unsupported:
    one, other = describe(a), describe(b)
    if one == other:
        return Unsupported(
            f"only numbers may differ between paths, and here is a different {one} on each; use it within each branch"
        )
    is_text = isinstance(a, str) or isinstance(b, str)
    advice = "; text cannot vary, so use numbers, and a Vec3 for a colour, converted in __init__" if is_text else ""
    return Unsupported(f"a value is {one} on one path and {other} on another{advice}")
