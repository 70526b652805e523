"""The exceptions and the warning that bad input causes."""


class HittableError(Exception):
    """The base of every error that bad input causes.

    A compiled loop raises one after four billion operations on one ray. Each turn counts the loop's whole body, with
    the branches that it skips.
    """


class InvalidValueError(HittableError, ValueError):
    """A value that is out of range, of the wrong kind or missing."""


class CompileError(HittableError):
    """A class's method uses something that compiled code cannot."""


class FileError(HittableError):
    """A file that cannot be read, understood or written."""


class DeviceError(HittableError):
    """A GPU that is missing, has too little memory or has failed."""


class HittableWarning(UserWarning):
    """A warning that something was skipped or approximated.

    It also reports a fault in a compiled method, which goes on as follows. With only constants, most faults are a
    `CompileError` instead. Some may show only once an earlier one is fixed. A fault in any item of a generator is
    reported, even one after `any` has its answer.

    - `x / 0` and an argument outside a function's domain give infinity or NaN. Dividing an array is no fault.
    - An index out of range reads the nearest item, and assigns nothing. In a `Table` it is no fault.
    - A variable that has no value yet is zero, and so is an attribute or an item of `None`.
    - A failed `assert` is skipped, and so is a `range` with a step of zero.
    - `~flag` gives the opposite bool.
    - An int to a variable power gives the nearest float32 beyond 2^24. That is no fault if it is used only as a float.
    - An arbitrary number comes from `n // 0`, a negative shift, `min` of nothing, `int(x)` of NaN or beyond 2^31, an
      int that is used unmasked beyond 64 bits, and a counter that reaches 2^31.
    """
