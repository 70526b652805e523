"""Compiled implementations of comparison, truth and the built-in functions on sequences."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from hittable.compiler.codegen.checks import check
from hittable.compiler.codegen.dtypes import BOOL
from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.structures import (
    UNBOUND,
    LocalList,
    Maybe,
    Ragged,
    Record,
    RunningSum,
    SmallArray,
    Symbolic,
    describe,
    is_iterator,
    is_leaf,
    sites_of,
)
from hittable.compiler.codegen.values import Value, convert, negate
from hittable.compiler.frontend.arithmetic import apply
from hittable.compiler.frontend.iteration import Counter, items_of
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.tables import TableView
from hittable.fields.table import Table

Key = Callable[[Any], Any] | None


def truth(x: Any) -> Any:
    if isinstance(x, Value):
        return convert(x, BOOL)
    if isinstance(x, Maybe):
        return x.present & truth(x.value)
    if is_iterator(x):
        return True
    if isinstance(x, Ragged):
        return x.count > 0
    if isinstance(x, SmallArray):
        raise Unsupported("the truth of an array is ambiguous; use its any() or all()")
    if isinstance(x, Record) and (hasattr(x.cls, "__bool__") or hasattr(x.cls, "__len__")):
        raise Unsupported(f"the truth of {describe(x)} cannot be tested; compare its fields")
    return isinstance(x, Symbolic) or bool(x)


def entries(source: Any) -> list[tuple[Any, Any]]:
    """Return (condition, item) for each item that a sequence may hold. The condition says whether it does."""
    if isinstance(source, Ragged):
        return [(source.count > k, item) for k, item in enumerate(source.items)]
    return [(True, item) for item in items_of(source)]


def _choose(condition: Any, a: Any, b: Any) -> Any:
    return where(condition, a, b) if isinstance(condition, Value) else a if condition else b


def less(a: Any, b: Any) -> Any:
    """Evaluate Python's `<`. Tuples and lists compare lexicographically."""
    if is_leaf(a) and is_leaf(b):
        return a < b
    if any(type(x).__lt__ not in (tuple.__lt__, list.__lt__) for x in (a, b)):
        raise Unsupported(f"{describe(a)} and {describe(b)} cannot be put in order; compare numbers")
    if not (a and b):
        return len(a) < len(b)
    return less(a[0], b[0]) | equal(a[0], b[0]) & less(a[1:], b[1:])


def equal(a: Any, b: Any) -> Any:
    if isinstance(b, Maybe):
        a, b = b, a
    if isinstance(a, Maybe):
        return a.present & equal(a.value, b) | negate(a.present) & equal(b, None)
    if isinstance(a, Record) and isinstance(b, Record) and a is not b:
        raise Unsupported(f"{describe(a)} and {describe(b)} cannot be compared here; compare their fields")
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        alike = len(a) == len(b) and isinstance(a, list) == isinstance(b, list)
        return alike and functools.reduce(operator.and_, map(equal, a, b), True)
    if isinstance(a, Ragged) or isinstance(b, Ragged):
        raise Unsupported("a list whose length varies cannot be compared; test its len()")
    return a == b


def _keyed(source: Any, key: Key) -> list[tuple[Any, tuple[Any, ...]]]:
    """Return the `entries`, with each item last in a tuple that starts with its sort key."""
    out, found = emitter(), list[tuple[Any, tuple[Any, ...]]]()
    outer = out.branch_mask
    for present, item in entries(source):
        out.branch_mask = outer & present  # the key must report no fault for an item that is not there
        found.append((present, (key(item), item) if key else (item,)))
    out.branch_mask = outer
    return found


def min_or_max(largest: bool, *arguments: Any, key: Key = None, default: Any = UNBOUND) -> Any:
    found = _keyed(arguments[0] if len(arguments) == 1 else arguments, key)
    if not found:
        if default is UNBOUND:
            raise Unsupported("min() and max() of an empty sequence need a default")
        return default
    (any_there, best), *others = found
    if default is UNBOUND and emitter().is_checked:
        check(negate(any_there), "takes min() or max() of an empty sequence")
    for present, other in others:
        best = _choose(present & (less(best[0], other[0]) if largest else less(other[0], best[0])), other, best)
    return best[-1] if default is UNBOUND else _choose(any_there, best[-1], default)


def sorted_(source: Any, *, key: Key = None, reverse: bool = False) -> Any:
    """Sort by insertion, which is stable and needs no branches."""
    found = _keyed(source, key)
    items = [item for _, item in found]
    for end in range(1, len(items)):
        for k in range(end, 0, -1):
            a, b = items[k - 1 : k + 1]
            swap = found[end][0] & (less(a[0], b[0]) if reverse else less(b[0], a[0]))
            items[k - 1 : k + 1] = _choose(swap, b, a), _choose(swap, a, b)
    return _like(source, [item[-1] for item in items])


def _like(source: Any, items: list[Any]) -> Any:
    return Ragged(tuple(items), source.count, source.sites) if isinstance(source, Ragged) else items


def list_(source: Any = ()) -> Any:
    return source if isinstance(source, Ragged) else list(items_of(source))


def length(x: Any) -> Any:
    if isinstance(x, TableView | Table):
        return x.shape[0]
    if isinstance(x, Record) and hasattr(x.cls, "__len__"):
        return emitter().frames[-1].call_method(x, "__len__")
    if isinstance(x, Symbolic) and hasattr(type(x), "size"):
        return x.size  # type: ignore[attr-defined]
    if is_leaf(x) or is_iterator(x):
        raise Unsupported(f"{describe(x) if is_leaf(x) else 'an iterator'} has no len()")
    return x.count if isinstance(x, Ragged) else len(items_of(x))


def sum_(source: Any, start: Any = 0) -> Any:
    for present, item in [(True, source.total)] if isinstance(source, RunningSum) else entries(source):
        start = _choose(present, added(start, item), start)
    return start


def added(a: Any, b: Any) -> Any:
    if isinstance(a, Symbolic) or isinstance(b, Symbolic):  # arrays, or objects of a class that has operators
        return emitter().frames[-1].operate("+", a, b)
    return apply(operator.add, a, b)


def product(source: Any, *, start: Any = 1) -> Any:
    return functools.reduce(functools.partial(apply, operator.mul), items_of(source), start)


def sum_of_products(p: Any, q: Any) -> Any:
    return sum_([apply(operator.mul, a, b) for a, b in zip(items_of(p), items_of(q), strict=True)])


def any_(source: Any) -> Any:
    return functools.reduce(operator.or_, (present & truth(item) for present, item in entries(source)), False)


def all_(source: Any) -> Any:
    return functools.reduce(operator.and_, (negate(present) | truth(item) for present, item in entries(source)), True)


# These inherit their sources' allocation sites, because in Python they would see a source's mutation.


def zip_(*sources: Any, strict: bool = False) -> LocalList:
    return LocalList(zip(*map(items_of, sources), strict=strict), sites_of(*sources))


def enumerate_(source: Any, start: Any = 0) -> Any:
    items = [(apply(operator.add, start, k), item) for k, (_, item) in enumerate(entries(source))]
    return _like(source, LocalList(items, sites_of(source)))


def reversed_(source: Any) -> Any:
    if isinstance(source, Counter) and source.step == 1:
        return Counter(source.stop - 1, source.position - 1, -1)
    return LocalList(items_of(source)[::-1], sites_of(source))
