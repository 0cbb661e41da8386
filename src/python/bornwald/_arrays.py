"""From a caller's arrays to pointers: NumPy's, and any other library's through DLPack."""

import ctypes
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bornwald.errors import ArgumentError

Reals = NDArray[np.float64]
Integers = NDArray[np.int32]
Shape = tuple[int, ...]

# DLPack's numbers for CUDA and managed memory, for floating point, and for CUDA's default stream.
_ON_GPU = (2, 13)
_FLOAT = 2
_DEFAULT_STREAM = 1


class DLPackArray(Protocol):
    """An array of CuPy, PyTorch, JAX, NumPy or the like."""

    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...

    def __dlpack_device__(self) -> Any: ...


def _check_shape(name: str, found: Shape, shape: Shape) -> None:
    if found != shape:
        raise ArgumentError(f"{name} has the shape {found}; it must be {shape}")


def _shaped(name: str, array: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """A single number serves for every entry, and -1 at the start of `shape` stands for any length."""
    if shape[0] == -1:
        shape = (len(array) if array.ndim else 1, *shape[1:])
    if (array.ndim == 0 and len(shape) == 1) or array.size == shape[0] == 0:
        array = np.resize(array, shape)
    _check_shape(name, array.shape, shape)
    return array


def reals(name: str, values: ArrayLike, *shape: int) -> Reals:
    array = np.asarray(values)
    if array.dtype.kind not in "fiu":
        raise ArgumentError(f"{name} holds {array.dtype}; it must hold real numbers")
    return np.require(_shaped(name, array, shape), np.float64, ["C", "A"])


def integers(name: str, values: ArrayLike, *shape: int) -> Integers:
    array = _shaped(name, np.asarray(values), shape)
    if array.size and (array.dtype.kind not in "biu" or (array.astype(np.int32) != array).any()):
        raise ArgumentError(f"{name} holds {array.dtype}; it must hold integers that fit in 32 bits")
    return np.require(array, np.int32, ["C", "A"])


def atom_indices(name: str, values: ArrayLike, *shape: int) -> Integers:
    if np.asarray(values).dtype.kind == "b":
        raise ArgumentError(f"{name} is a mask; it must hold indices, as numpy.flatnonzero gives them")
    return integers(name, values, *shape)


def pointer(array: NDArray[Any]) -> ctypes.c_void_p:
    """It keeps the array alive."""
    return array.ctypes.data_as(ctypes.c_void_p)


class _Tensor(ctypes.Structure):
    """DLPack's DLTensor, with which its DLManagedTensor begins."""

    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass
class Vectors:
    """Three numbers an atom, valid for as long as this object lives."""

    address: ctypes.c_void_p
    on_gpu: bool
    owner: object
    is_single: bool = False


def _is_on_gpu(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _ON_GPU


def _borrow(name: str, array: Any, atoms: int, stream: int, may_be_single: bool) -> Vectors:
    """The capsule stays unconsumed, so that its own destructor hands the memory back."""
    on_gpu = _is_on_gpu(array)
    # The array's library makes our stream wait for the work that it has queued.
    capsule = array.__dlpack__(stream=stream or _DEFAULT_STREAM) if on_gpu else array.__dlpack__()
    tensor = _open_capsule(capsule, b"dltensor").contents
    _check_shape(name, tuple(tensor.shape[: tensor.ndim]), (atoms, 3))
    is_dense = not tensor.strides or (tensor.strides[1] == 1 and (atoms == 1 or tensor.strides[0] == 3))
    is_single = may_be_single and tensor.bits == 32
    if (tensor.code, tensor.bits, tensor.lanes) != (_FLOAT, 32 if is_single else 64, 1) or not is_dense:
        types = "float64 or float32" if may_be_single else "float64"
        raise ArgumentError(f"{name} is used in place, so it must be a C-contiguous array of {types}")
    return Vectors(ctypes.c_void_p((tensor.data or 0) + tensor.byte_offset), on_gpu, capsule, is_single)


def vectors_in(name: str, values: Any, atoms: int, stream: int, may_be_single: bool = False) -> Vectors:
    if _is_on_gpu(values):
        return _borrow(name, values, atoms, stream, may_be_single)
    array = reals(name, values, atoms, 3)
    return Vectors(pointer(array), False, array)


def vectors_out(out: Any, atoms: int, stream: int, may_be_single: bool = False) -> Vectors:
    if not hasattr(out, "__dlpack__"):
        raise ArgumentError(f"out is a {type(out).__name__}; it must be an array")
    try:
        return _borrow("out", out, atoms, stream, may_be_single)
    except BufferError as problem:
        raise ArgumentError(f"out cannot be written in place: {problem}") from problem
