"""The exceptions and the warning that bad input causes."""


class HittableError(Exception):
    """The base of every error that bad input causes."""


class InvalidValueError(HittableError, ValueError):
    """A value that is out of range, of the wrong kind or missing."""


class CompileError(HittableError):
    """A class's method uses something that compiled code cannot."""


class FileError(HittableError):
    """A file that cannot be read, understood or written."""


class DeviceError(HittableError):
    """A GPU that is missing, has too little memory or has failed."""


class HittableWarning(UserWarning):
    """A warning that something was skipped or approximated."""
