"""What the classes share: ownership of a C object, and the lookup of keys by name."""

import ctypes
import enum
import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from bornwald.errors import ArgumentError, OrderError

Key = TypeVar("Key", bound=enum.Enum)

_CALLING_BACK = "a force callback may not use its own context"


class Handle:
    """Owns a C object. `with handle as pointer` keeps other threads away from it, and keeps it alive."""

    def __init__(self, pointer: ctypes.c_void_p, destroy: Callable[[ctypes.c_void_p], None]) -> None:
        self._pointer = pointer
        self._lock = threading.RLock()
        self.is_calling_back = False  # set only by the thread that has the lock
        self._destroy = weakref.finalize(self, destroy, pointer)
        # At exit, a daemon thread may still be inside a call.
        self._destroy.atexit = False  # type: ignore[misc]

    def __enter__(self) -> ctypes.c_void_p:
        self._lock.acquire()
        if self.is_calling_back or not self._destroy.alive:
            reason = _CALLING_BACK if self.is_calling_back else "this object has been closed"
            self._lock.release()
            raise OrderError(reason)
        return self._pointer

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def close(self) -> None:
        with self._lock:
            if self.is_calling_back:
                raise OrderError(_CALLING_BACK)
            self._destroy()


def names_of(*keys: type[enum.Enum]) -> list[str]:
    return [name.lower() for each in keys for name in each.__members__]


def key_named(keys: type[Key], name: str, what: str) -> Key:
    if name.upper() not in keys.__members__:
        raise ArgumentError(f"{what} is {name!r}; it must be one of {', '.join(names_of(keys))}")
    return keys[name.upper()]


class View:
    """Shows what a getter of the C library returns for each key as a read-only attribute."""

    def __init__(
        self, handle: Handle, keys: type[enum.Enum], get: Callable[[ctypes.c_void_p, Any], float]
    ) -> None:
        vars(self).update(_handle=handle, _keys=keys, _get=get)

    def __dir__(self) -> list[str]:
        return names_of(vars(self)["_keys"])

    if not TYPE_CHECKING:  # so that a type checker reports a misspelt name

        def __getattr__(self, name: str) -> float:
            if name.startswith("_") or name.upper() not in self._keys.__members__:
                raise AttributeError(f"there is no {name!r}; there are {', '.join(dir(self))}")
            with self._handle as pointer:
                return self._get(pointer, self._keys[name.upper()])

        def __setattr__(self, name: str, value: object) -> None:
            raise AttributeError(f"{name!r} is read-only")
