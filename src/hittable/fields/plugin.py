"""The base of every class that is made of annotated fields."""

import inspect
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from hittable.errors import InvalidValueError
from hittable.fields.annotations import declared_fields, merged_fields
from hittable.fields.convert import convert
from hittable.fields.field import Field
from hittable.fields.immutable import Immutable
from hittable.fields.provenance import defining_class
from hittable.fields.wording import call, near_miss
from hittable.kernel import Vec3


class _Required:
    """Stands for the default of a required field that follows an optional one, which a signature cannot express."""

    def __repr__(self) -> str:
        return "<required>"


class _Signature:
    """Gives `inspect.signature` and `help` the constructor that a class's fields make."""

    def __get__(self, instance: object, owner: type["Plugin"]) -> inspect.Signature:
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
    is the array form, in which the fields that were given single values stay single.
    """

    __signature__ = _Signature()

    _has_array_form: ClassVar[bool] = False
    _takes_textures: ClassVar[bool] = False
    _keywords: ClassVar[tuple[str, ...]] = ()
    """The keywords that a base class's constructor takes besides the fields."""
    _must_match: ClassVar[dict[str, tuple[str, ...]]] = {}
    """For a method or a class attribute, the methods that it must agree with. See `is_outdated`."""

    _declared_fields: ClassVar[tuple[Field, ...]] = ()
    _all_fields: ClassVar[tuple[Field, ...]] = ()
    _positional_names: ClassVar[tuple[str, ...]] = ()
    _missing_methods: ClassVar[tuple[str, ...]] = ()

    _rows: int | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._declared_fields = declared_fields(cls, cls._takes_textures)
        cls._all_fields = merged_fields(cls)
        cls._positional_names = tuple(field.name for field in cls._all_fields if not field.keyword_only)
        cls._missing_methods = tuple(name for name in dir(cls) if _is_abstract(getattr(cls, name, None)))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        cls = type(self)
        if cls._missing_methods:
            _refuse_incomplete(cls)
        given = dict(zip(cls._positional_names, args, strict=False), **kwargs) if args else kwargs
        values = self.__dict__
        used = 0
        for field in cls._all_fields:
            name = field.name
            if name in given:
                value = values[name] = convert(cls.__name__, field, given[name], cls._has_array_form)
                used += 1
                if type(value) is np.ndarray:
                    self._count_rows(name)
            elif field.required:
                _refuse_arguments(cls, args, kwargs)
            else:
                values[name] = field.default
        if used != len(args) + len(kwargs):
            _refuse_arguments(cls, args, kwargs)
        self._validate()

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
        for field in self._all_fields:
            value = self.__dict__[field.name]
            if type(value) is np.ndarray:
                value = Vec3(*value[index].tolist()) if value.ndim == 2 else value[index].item()
            single.__dict__[field.name] = value
        return single

    def _replace(self, **changes: Any) -> Self:
        """A copy with some fields changed and checked. It shares the arrays of the others."""
        cls = type(self)
        copy = object.__new__(cls)
        for field in cls._all_fields:
            name = field.name
            value = self.__dict__[name]
            if name in changes:
                value = convert(cls.__name__, field, changes.pop(name), cls._has_array_form)
            copy.__dict__[name] = value
            if type(value) is np.ndarray:
                copy._count_rows(name)
        if changes:
            _refuse_arguments(cls, (), changes)
        copy._validate()
        return copy

    def _describe(self) -> str:
        """Formats the call that made the object, without the keyword-only fields left at their defaults."""
        values = self.__dict__
        shown = [
            (field.name, values.get(field.name))
            for field in self._all_fields
            if not (field.keyword_only and field.is_default(values.get(field.name)))
        ]
        return call(type(self).__name__, shown + [(name, values.get(name)) for name in self._keywords])

    def __repr__(self) -> str:
        return self._describe()


def provides(cls: type, method: str) -> bool:
    """Whether the class has an optional method that is not outdated. A subclass withdraws one by setting it to None."""
    return _is_defined(cls, method) and not is_outdated(cls, method)


def is_outdated(cls: type, name: str) -> bool:
    """Whether the class inherits `name` from a base, but has overridden a method of that base which it must match."""
    author = defining_class(cls, name)
    return getattr(cls, name, None) is not None and any(
        _is_defined(author, method) and _is_defined(cls, method) and getattr(author, method) != getattr(cls, method)
        for method in getattr(cls, "_must_match", {}).get(name, ())
    )


def _is_defined(cls: type | None, method: str) -> bool:
    attribute = getattr(cls, method, None)
    return callable(attribute) and not _is_abstract(attribute)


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


def _is_abstract(attribute: Any) -> bool:
    return getattr(attribute, "__isabstractmethod__", False) is True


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
