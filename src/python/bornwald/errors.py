"""An exception for each status of the C library."""


class Error(Exception):
    """What every failure of the library derives from."""


class ArgumentError(Error, ValueError):
    """A wrong size, or a value out of range. Nothing has changed."""


class OrderError(Error):
    """The call needs another call first."""


class InputError(Error, ValueError):
    """A malformed file, or a system that has no answer."""


class UnsupportedError(Error):
    """A feature that this release or this build lacks."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class OutOfMemoryError(Error, MemoryError):
    """Host or GPU memory ran out."""


class DeviceError(Error):
    """There is no such GPU, or CUDA failed."""


class UnstableError(Error):
    """The system blew up. The context holds the last good state."""


class CommunicationError(Error):
    """Another rank failed."""


class CallbackError(Error):
    """The force callback stopped the run. The context holds the state before that step."""


class SetupWarning(UserWarning):
    """Something legal but odd about a context's system, options or device."""


BY_STATUS: dict[int, type[Error]] = {
    1: ArgumentError,
    2: OrderError,
    3: InputError,
    4: UnsupportedError,
    5: FileError,
    6: OutOfMemoryError,
    7: DeviceError,
    8: UnstableError,
    9: CommunicationError,
    10: CallbackError,
}
