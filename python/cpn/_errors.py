"""What the library raises. A wrong type is a TypeError, and a lack of memory a MemoryError."""


class Error(Exception):
    """The base of cpn's errors."""

    __module__ = "cpn"


class InvalidArgument(Error, ValueError):
    """A shape, value or option that the call cannot take."""

    __module__ = "cpn"


class FileError(Error, OSError):
    """A file that cannot be read or written, or that does not hold what it should."""

    __module__ = "cpn"


class DeviceError(Error, RuntimeError):
    """A GPU that is absent, out of memory or failing."""

    __module__ = "cpn"
