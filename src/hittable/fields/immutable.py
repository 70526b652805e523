"""The base of objects that never change."""

from typing import Any, NoReturn

import numpy as np

from hittable.fields.staleness import forget_reassigned, watch


class Immutable:
    """A base that refuses assignment, so that what is built from it stays valid. Constructors write to `__dict__`."""

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable: make a new one rather than setting {name}")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable: {name} cannot be deleted")

    def __getstate__(self) -> object:
        forget_reassigned(type(self))
        return super().__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        forget_reassigned(type(self))  # unpickling may have replaced the class's code, and the state is of the new code
        # Pickling and deep copying hand back arrays that can be written.
        for name, value in state.items():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
            if hasattr(getattr(type(self), name, None), "__get__"):
                watch(self, name)
        self.__dict__.update(state)
