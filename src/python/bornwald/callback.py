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


class GpuArray:
    """Doubles of the library's, which cupy.asarray and torch.as_tensor take without a copy."""

    def __init__(self, address: Any, shape: tuple[int, ...]) -> None:
        data = (ctypes.cast(address, ctypes.c_void_p).value, False)
        self.__cuda_array_interface__ = {"shape": shape, "typestr": "<f8", "data": data, "version": 2}


class ForceCall(NamedTuple):
    """What a force callback is given. Its arrays are its own to keep."""

    positions: Reals  # of the callback's atoms
    cell: Reals | None
    step: int
    is_trial: bool  # then the call must leave no trace, such as a hill


class StreamCall(NamedTuple):
    """What a stream callback is given. Its arrays are on the GPU, and valid for the work that it queues."""

    positions: GpuArray  # of the callback's atoms
    forces: GpuArray  # zeros, to be added to
    energy: GpuArray  # the same, for one number
    cell: Reals | None
    step: int
    is_trial: bool


ForceFunction = Callable[[ForceCall], tuple[float, ArrayLike]]
StreamFunction = Callable[[StreamCall], object]
_Answer = Callable[[Reals | None, int, bool, int, Any, Any, Any], None]


def on_cpu(function: ForceFunction) -> _Answer:
    def answer(cell: Reals | None, step: int, is_trial: bool, count: int, *arrays: Any) -> None:
        positions, forces = (np.ctypeslib.as_array(each, (count, 3)) for each in arrays[:2])
        energy, found = function(ForceCall(positions.copy(), cell, step, is_trial))
        forces[:], arrays[2][0] = reals("the callback's forces", found, count, 3), float(energy)

    return answer


def on_stream(function: StreamFunction) -> _Answer:
    def answer(cell: Reals | None, step: int, is_trial: bool, count: int, *arrays: Any) -> None:
        positions, forces, energy = map(GpuArray, arrays, [(count, 3), (count, 3), (1,)])
        function(StreamCall(positions, forces, energy, cell, step, is_trial))

    return answer


_NUMBERS = ctypes.POINTER(ctypes.c_double)
_INT = ctypes.c_int
_SIGNATURE = ctypes.CFUNCTYPE(_INT, ctypes.c_void_p, ctypes.c_int64, _INT, _NUMBERS, _INT, *[_NUMBERS] * 3)


class Callback:
    """Must stay alive while the library has its address."""

    def __init__(self, handle: Handle, answer: _Answer | None = None) -> None:
        problems: list[BaseException] = []

        def call(_: int, step: int, is_trial: int, cell: Any, count: int, *arrays: Any) -> int:
            try:
                handle.is_calling_back = True
                assert answer is not None
                answer(np.array(cell[:6]) if cell else None, step, bool(is_trial), count, *arrays)
            except BaseException as problem:  # ctypes would print it and go on
                problems.append(problem)
                return 1
            finally:
                handle.is_calling_back = False
            return 0

        self._problems, self._thunk = problems, _SIGNATURE(call)
        self.address = None if answer is None else ctypes.cast(self._thunk, ctypes.c_void_p)

    @contextmanager
    def raising(self) -> Iterator[None]:
        """Around a call of the library: raises what the function did, in the place of a CallbackError."""
        try:
            yield
        except CallbackError:
            if self._problems:
                raise self._problems.pop() from None
            raise
