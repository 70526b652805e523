"""The scalar types of the IR."""

import ctypes
import functools
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class DType:
    """A scalar type. Mixing two types promotes to the one of higher `rank`."""

    llvm: str
    bits: int
    rank: int
    is_float: bool = False
    signed: bool = True
    classes: frozenset[type] = frozenset()
    """For an integer that may be NumPy's: the classes that it may have in Python."""

    def spelled(self, lanes: int) -> str:
        return self.llvm if lanes == 1 else f"<{lanes} x {self.llvm}>"

    def suffix(self, lanes: int) -> str:
        """Return this type as it is mangled into the names of LLVM's intrinsics."""
        scalar = "p0" if self is ADDRESS else f"{'f' if self.is_float else 'i'}{self.bits}"
        return scalar if lanes == 1 else f"v{lanes}{scalar}"

    def literal(self, number: Any) -> str:
        if self.is_float:
            rounded = ctypes.c_float(number).value if self.bits == 32 else float(number)
            return "0x" + struct.pack(">d", rounded).hex()
        if self is BOOL:
            return "true" if number else "false"
        half = 1 << self.bits - 1
        return "null" if self is ADDRESS else str((int(number) + half) % (2 * half) - half)


BOOL = DType("i1", 1, 0, signed=False)
U8 = DType("i8", 8, 1, signed=False)
U16 = DType("i16", 16, 2, signed=False)
I32 = DType("i32", 32, 3)
U32 = DType("i32", 32, 4, signed=False)
I64 = DType("i64", 64, 5)
F32 = DType("float", 32, 7, is_float=True)
F64 = DType("double", 64, 8, is_float=True)
ADDRESS = DType("ptr", 64, 9)

FROM_NUMPY = {"u1": U8, "u2": U16, "i4": I32, "u4": U32, "i8": I64, "u8": ADDRESS, "f4": F32, "f8": F64}


@functools.cache
def numpy_type(classes: frozenset[type], bits: int) -> DType:
    return DType(f"i{bits}", bits, 6, classes=classes)


def from_numpy(dtype: np.dtype[Any]) -> DType:
    return FROM_NUMPY[dtype.str[1:]]
