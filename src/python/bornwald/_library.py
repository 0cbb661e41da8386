"""Loads libbornwald, and calls it. ctypes releases the GIL for the length of each call."""

import ctypes
import functools
import operator
import os
from pathlib import Path
from typing import Any

from bornwald import errors

Pointer = ctypes.c_void_p | None
Text = str | bytes | os.PathLike[str]

_PATH = os.environ.get("BORNWALD_LIBRARY") or str(Path(__file__).with_name("libbornwald.so"))
try:
    _LIBRARY = ctypes.CDLL(_PATH)
except OSError as problem:
    raise ImportError(
        f"bornwald cannot load its library: {problem}. Install the package on this machine with pip, "
        "or set BORNWALD_LIBRARY to the libbornwald.so of a build."
    ) from problem


class _Error(ctypes.Structure):
    """bw_error, whose layout is final."""

    _fields_ = [("status", ctypes.c_int), ("message", ctypes.c_char * 2048)]


@functools.cache
def _function(name: str, result: Any) -> Any:
    function = _LIBRARY[name]
    function.restype = result
    return function


def ask(result: Any, name: str, *arguments: object) -> Any:
    """Calls a function that cannot fail. `result` is its ctypes type."""
    return _function(name, result)(*arguments)


def call(name: str, *arguments: object) -> None:
    """Calls a function whose last argument is a bw_error."""
    error = _Error()
    if status := ask(ctypes.c_int, name, *arguments, ctypes.byref(error)):
        raise errors.BY_STATUS.get(status, errors.Error)(from_text(error.message))


def _within(value: int, bits: int) -> int:
    """ctypes would keep the low bits of a larger number."""
    value = operator.index(value)
    if not -(1 << bits - 1) <= value < 1 << bits - 1:
        raise errors.ArgumentError(f"{value} does not fit in an integer of {bits} bits")
    return value


def as_int(value: int) -> ctypes.c_int:
    return ctypes.c_int(_within(value, 32))


def as_int64(value: int) -> ctypes.c_int64:
    return ctypes.c_int64(_within(value, 64))


def as_pointer(value: Pointer) -> Pointer:
    if value is not None and not isinstance(value, ctypes.c_void_p):
        raise TypeError(f"a pointer must be a ctypes.c_void_p or None, not {type(value).__name__}")
    return value


def as_text(value: Text) -> bytes:
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise errors.ArgumentError(f"{value!r} has a NUL character in it")
    return encoded


def from_text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")
