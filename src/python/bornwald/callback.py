"""A Python function as a context's force callback."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bornwald._arrays import Reals, reals
from bornwald._handle import Handle
from bornwald.errors import CallbackError


class ForceCall(NamedTuple):
    """What a force callback is given. Its arrays are its own to keep."""

    positions: Reals  # of the callback's atoms
    cell: Reals | None
    step: int
    is_trial: bool  # then the call must leave no trace, such as a hill


ForceFunction = Callable[[ForceCall], tuple[float, ArrayLike]]

_NUMBERS = ctypes.POINTER(ctypes.c_double)
_INT = ctypes.c_int
_SIGNATURE = ctypes.CFUNCTYPE(_INT, ctypes.c_void_p, ctypes.c_int64, _INT, _NUMBERS, _INT, *[_NUMBERS] * 3)


class Callback:
    """Must stay alive while the library has its address."""

    def __init__(self, handle: Handle, function: ForceFunction | None = None) -> None:
        problems: list[BaseException] = []

        def call(_: int, step: int, is_trial: int, cell: Any, count: int, *arrays: Any) -> int:
            try:
                handle.is_calling_back = True
                positions, forces = (np.ctypeslib.as_array(each, (count, 3)) for each in arrays[:2])
                numbers = np.array(cell[:6]) if cell else None
                assert function is not None
                energy, found = function(ForceCall(positions.copy(), numbers, step, bool(is_trial)))
                forces[:], arrays[2][0] = reals("the callback's forces", found, count, 3), float(energy)
            except BaseException as problem:  # ctypes would print it and go on
                problems.append(problem)
                return 1
            finally:
                handle.is_calling_back = False
            return 0

        self._problems, self._thunk = problems, _SIGNATURE(call)
        self.address = None if function is None else ctypes.cast(self._thunk, ctypes.c_void_p)

    @contextmanager
    def raising(self) -> Iterator[None]:
        """Around a call of the library: raises what the function did, in the place of a CallbackError."""
        try:
            yield
        except CallbackError:
            if self._problems:
                raise self._problems.pop() from None
            raise
