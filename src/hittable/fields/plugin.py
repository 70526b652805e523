"""The base of every class that is made of annotated fields."""

import dataclasses
import inspect
from collections.abc import Iterator
from types import MemberDescriptorType
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from hittable.errors import InvalidValueError
from hittable.fields.annotations import declared_fields, merged_fields
from hittable.fields.attributes import contents_of, frozen, inferred
from hittable.fields.constructors import UNDER_CONSTRUCTION, adopt_init, arguments_of, has_own_init, own_signature
from hittable.fields.convert import convert
from hittable.fields.field import Field
from hittable.fields.immutable import Immutable
from hittable.fields.kinds import UNDECLARED, Kind
from hittable.fields.methods import is_abstract, make_u_optional
from hittable.fields.provenance import is_built_in
from hittable.fields.wording import brief, call, near_miss
from hittable.kernel import Vec3

MOST_PARTS, DEEPEST_PART = 64, 8
"""The most objects that one may hold, and how deeply. The methods of each are compiled into its own."""


class _Required:
    """Stands for the default of a required field that follows an optional one, which a signature cannot express."""

    def __repr__(self) -> str:
        return "<required>"


class _Signature:
    """Gives `inspect.signature` and `help` the constructor that a class's fields make."""

    def __get__(self, instance: object, owner: type["Plugin"]) -> inspect.Signature:
        if has_own_init(owner):
            return own_signature(owner)
        Parameter = inspect.Parameter
        parameters = []
        no_default: object = Parameter.empty
        for field in owner._all_fields:
            kind = Parameter.KEYWORD_ONLY if field.keyword_only else Parameter.POSITIONAL_OR_KEYWORD
            if not field.required:
                no_default = _Required()
            parameters.append(Parameter(field.name, kind, default=no_default if field.required else field.default))
        parameters += [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in owner._keywords]
        return inspect.Signature(parameters)


class Plugin(Immutable):
    """The immutable base of shapes, materials, textures, lights, backgrounds and cameras.

    A subclass's annotations make its constructor and its repr. Given arrays of N rows, one object stands for N: this
    is the array form, in which the fields that were given single values stay single. A subclass may instead have
    its own `__init__`, or be a dataclass; what that assigns are then its fields.
    """

    __signature__ = _Signature()

    _has_array_form: ClassVar[bool] = False
    _takes_textures: ClassVar[bool] = False
    _keywords: ClassVar[tuple[str, ...]] = ()
    """The keywords that a base class's constructor takes besides the fields."""
    _must_match: ClassVar[dict[str, tuple[str, ...]]] = {}
    """For a method or a class attribute, the methods that it must agree with. See `is_outdated`."""

    _signatures: ClassVar[dict[str, str]] = {}
    """The parameters, after `self`, of each method that the renderer may call."""
    _declared_fields: ClassVar[tuple[Field, ...]] = ()
    _all_fields: ClassVar[tuple[Field, ...]] = ()
    _positional_names: ClassVar[tuple[str, ...]] = ()
    _missing_methods: ClassVar[tuple[str, ...]] = ()

    _infers_fields: ClassVar[bool] = False
    _rows: int | None = None
    _arguments: dict[str, Any] | None = None
    """What its own `__init__` was given, if it has one."""
    _changed: tuple[str, ...] = ()
    """The fields that have been replaced since."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._declared_fields = declared_fields(cls, cls._takes_textures)
        fields = merged_fields(cls)
        cls._all_fields = tuple(field for field in fields if field.name not in cls._keywords)
        cls._positional_names = tuple(field.name for field in fields if not field.keyword_only)
        cls._infers_fields = any(field.kind in UNDECLARED for field in cls._all_fields)
        for name, member in list(vars(cls).items()):
            if isinstance(member, MemberDescriptorType):  # fields live in `__dict__`, whatever `__slots__` says
                delattr(cls, name)
                cls.__slotnames__ = []  # type: ignore[attr-defined]
        make_u_optional(cls)
        cls._missing_methods = tuple(name for name in dir(cls) if is_abstract(getattr(cls, name, None)))

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if cls._missing_methods:
            _refuse_incomplete(cls)
        if not cls.__module__.startswith("hittable."):
            adopt_init(cls)
        return object.__new__(cls)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        cls = type(self)
        given = dict(zip(cls._positional_names, args, strict=False), **kwargs) if args else kwargs
        values = self.__dict__
        used = 0
        for field in cls._all_fields:
            name = field.name
            if name in given:
                value = values[name] = convert(cls.__name__, field, given[name], cls._has_array_form)
                used += 1
                if type(value) is np.ndarray and field.kind is not Kind.ANY:
                    self._count_rows(name)
            elif not field.required:
                values.setdefault(name, field.default)
            elif UNDER_CONSTRUCTION not in values:
                _refuse_arguments(cls, args, kwargs)
        if used != len(args) + len(kwargs):
            _refuse_arguments(cls, args, kwargs)
        if UNDER_CONSTRUCTION not in values:
            if cls._infers_fields and (not is_built_in(cls) or any(self._held())):
                self._infer_fields()
            self._validate()

    def __setattr__(self, name: str, value: Any) -> None:  # type: ignore[override]
        if UNDER_CONSTRUCTION not in self.__dict__:
            super().__setattr__(name, value)
        field = next((field for field in self._all_fields if field.name == name), None)
        # At once, so that the rest of `__init__` computes with a Vec3 where it was given a tuple.
        object.__setattr__(self, name, convert(type(self).__name__, field, value) if field else value)

    def _finish(self, keywords: dict[str, Any], arguments: dict[str, Any]) -> None:
        """Makes fields of what the class's own `__init__` has assigned, and of the base's `keywords`."""
        cls, values = type(self), self.__dict__
        values.update(keywords)
        for field in cls._all_fields:
            if field.name in values:
                value = values[field.name] = convert(cls.__name__, field, values[field.name], cls._has_array_form)
                if type(value) is np.ndarray and field.kind is not Kind.ANY:
                    self._count_rows(field.name)
            elif field.required:
                raise InvalidValueError(f"{cls.__name__}: {field.name} is annotated, so __init__ must assign it")
            else:
                values[field.name] = field.default
        known = {"_rows", *cls._keywords, *(field.name for field in cls._all_fields)}
        assigned = [name for name in values if name not in known and not hasattr(getattr(cls, name, None), "__get__")]
        for name in values.keys() - known:
            if inspect.isfunction(getattr(cls, name, None)):
                raise InvalidValueError(f"{cls.__name__}: __init__ assigns {name!r}, which is the name of a method")
        self._infer_fields(*[Field(name, Kind.ANY) for name in assigned])
        values["_arguments"] = {name: _frozen_argument(value) for name, value in arguments.items()}
        if not dataclasses.is_dataclass(cls):  # which has called `__post_init__` itself
            self._validate()

    def _infer_fields(self, *more: Field) -> None:
        """Gives each field of no fixed kind the one that its value calls for."""
        cls, values, fields = type(self), self.__dict__, []
        for field in (*more, *cls._all_fields):
            if field.kind is Kind.ANY:
                try:
                    field, values[field.name] = inferred(cls, field, values[field.name])
                except InvalidValueError as error:
                    raise InvalidValueError(f"{cls.__name__}: {field.name} {error}") from None
            fields.append(field)
        values["_all_fields"] = tuple(fields)
        parts = [part._extent for part in self._held()]
        count, depth = sum(1 + count for count, _ in parts), max((1 + depth for _, depth in parts), default=0)
        values["_extent"] = count, depth
        if count > MOST_PARTS or depth > DEEPEST_PART:
            raise InvalidValueError(
                f"{cls.__name__} holds {count} objects, {depth} deep, and the limit is {MOST_PARTS}, {DEEPEST_PART} "
                "deep; put many shapes in an ht.Group"
            )

    _extent: tuple[int, int] = 0, 0
    """How many objects it holds, counting those that they hold, and how deeply."""

    @property
    def _is_movable(self) -> bool:
        """Whether its `Point` fields are all that places it. A value of no declared kind may be a position too."""
        is_declared = not self._infers_fields or (is_built_in(type(self)) and not self._extent[0])
        return is_declared and len(self._all_fields) == len(type(self)._all_fields)

    def _held(self) -> Iterator["Plugin"]:
        """Yields the plugins in its fields whose methods it may call."""
        for field in self._all_fields:
            if field.kind in UNDECLARED:
                yield from (x for x in contents_of(self.__dict__[field.name]) if isinstance(x, Plugin))

    @classmethod
    def _as_part(cls, value: Any) -> Any:
        """Checks a value for a field that holds an object of this class."""
        if not isinstance(value, cls):
            hint = f"; make one with {value.__name__}(...)" if isinstance(value, type) else ""
            raise InvalidValueError(f"must be a {cls.__name__}, not {brief(value)}{hint}")
        if value._rows is not None:
            raise InvalidValueError(f"must be a single {type(value).__name__}, but has {value._rows} rows")
        return value

    def _lowered(self) -> "Plugin":
        """Returns the object that the renderer uses in its place, which usually is itself."""
        return self

    def _count_rows(self, name: str) -> None:
        values = self.__dict__
        rows = values.setdefault("_rows", len(values[name]))
        if len(values[name]) != rows:
            first = next(key for key, value in values.items() if isinstance(value, np.ndarray))
            raise InvalidValueError(
                f"{type(self).__name__}: {name} has {len(values[name])} rows, but {first} has {rows}"
            )

    def __post_init__(self) -> None:
        """Checks the fields against each other, and raises `ValueError` if they do not fit.

        It runs as plain Python for each new object and each changed copy. A field that was given rows is a NumPy array.
        """

    def _validate(self) -> None:
        try:
            self.__post_init__()
        except ValueError as error:
            raise InvalidValueError(f"{type(self).__name__}: {error}").with_traceback(error.__traceback__) from None

    def _row(self, index: int) -> Self:
        """The single object that a row of the array form stands for. A single object is each of its own rows."""
        if self._rows is None:
            return self
        single = object.__new__(type(self))
        single.__dict__.update(self._inferences())
        for field in self._all_fields:
            value = self.__dict__[field.name]
            if type(value) is np.ndarray and field.kind is not Kind.ANY:
                value = Vec3(*value[index].tolist()) if value.ndim == 2 else value[index].item()
            single.__dict__[field.name] = value
        return single

    def _inferences(self) -> dict[str, Any]:
        """Returns what a copy must inherit besides the fields' values."""
        return {
            name: self.__dict__[name]
            for name in ("_all_fields", "_extent", "_arguments", "_changed")
            if name in self.__dict__
        }

    def _replace(self, **changes: Any) -> Self:
        """A copy with some fields changed and checked. It shares the arrays of the others."""
        cls = type(self)
        copy = object.__new__(cls)
        copy.__dict__.update(self._inferences())
        if self._arguments is not None:
            copy.__dict__["_changed"] = *self._changed, *changes
        for field in self._all_fields:
            name = field.name
            value = self.__dict__[name]
            if name in changes:
                value = convert(cls.__name__, field, changes.pop(name), cls._has_array_form)
            copy.__dict__[name] = value
            if type(value) is np.ndarray and field.kind is not Kind.ANY:
                copy._count_rows(name)
        if changes:
            _refuse_arguments(cls, (), changes)
        if cls._infers_fields and is_built_in(cls) and (copy._extent[0] or any(copy._held())):
            copy._infer_fields()
        if self._arguments is None:  # otherwise `__post_init__` may assign
            copy._validate()
        return copy

    def _describe(self) -> str:
        """Formats the call that made the object, without the keyword-only fields left at their defaults."""
        values = self.__dict__
        shown = [
            (field.name, values.get(field.name))
            for field in type(self)._all_fields
            if not (field.keyword_only and field.is_default(values.get(field.name)))
        ]
        shown = shown if self._arguments is None else list(arguments_of(self).items())
        return call(type(self).__name__, shown + [(x, values.get(x)) for x in self._keywords if x != "color"])

    def __repr__(self) -> str:
        return self._describe()


def _frozen_argument(value: Any) -> Any:
    try:
        return frozen(value)
    except InvalidValueError:  # such as a group, which `__init__` has only looked at
        return value


def descendants_of(cls: type[Any]) -> Iterator[type[Any]]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from descendants_of(subclass)


def complaint_unless(valid: Any, complaint: str) -> str | None:
    """Returns None if `valid`, a bool or one for each row, is true throughout; else the complaint and the first row."""
    if valid is True or np.all(valid):
        return None
    return complaint + (f" (row {np.argmin(valid)})" if np.ndim(valid) else "")


def ensure(valid: Any, complaint: str) -> None:
    """Raises `ValueError` unless `valid`, a bool or one for each row, is true throughout."""
    if message := complaint_unless(valid, complaint):
        raise ValueError(message)


def components(value: Any) -> Any:
    """A vector field of either form as a Vec3, of numbers or of columns, on which `dot` and `cross` work alike."""
    return Vec3(*value.T) if type(value) is np.ndarray else value


def _refuse_incomplete(cls: type[Plugin]) -> NoReturn:
    wanted = [f"{name}({', '.join(inspect.signature(getattr(cls, name)).parameters)})" for name in cls._missing_methods]
    own = [name for name in vars(cls) if not name.startswith("_") and not hasattr(super(cls, cls), name)]
    own = [name for name in own if name not in cls._missing_methods and callable(vars(cls)[name])]
    typos = [name for name in own if near_miss(name, cls._missing_methods)]
    hint = f"; it has {typos[0]!r}{near_miss(typos[0], cls._missing_methods)}" if typos else ""
    raise InvalidValueError(f"{cls.__name__} must define {' and '.join(wanted)}{hint}")


def _refuse_arguments(cls: type[Plugin], args: tuple[Any, ...], kwargs: dict[str, Any]) -> NoReturn:
    """Says what is wrong with arguments that do not match the fields."""
    names = [field.name for field in cls._all_fields] + list(cls._keywords)
    positional = cls._positional_names
    for name in kwargs:
        if name not in names:
            hint = near_miss(name, names) or f"; it takes {', '.join(names) or 'nothing'}"
            raise InvalidValueError(f"{cls.__name__} has no field {name!r}{hint}")
        if name in positional[: len(args)]:
            raise InvalidValueError(f"{cls.__name__}: {name} is given twice, by position and by keyword")
    if len(args) > len(positional):
        raise InvalidValueError(
            f"{cls.__name__} takes at most {len(positional)} by position ({', '.join(positional)}), "
            f"but was given {len(args)} arguments"
        )
    given = {*positional[: len(args)], *kwargs}
    missing = [field.name for field in cls._all_fields if field.required and field.name not in given]
    raise InvalidValueError(f"{cls.__name__}: {' and '.join(missing)} must be given")
