"""PME and generalized-Born molecular dynamics for AMBER's files, on NVIDIA GPUs or the CPU.

A System is a force field, and Options are a method. A Context holds both, with positions, on one device.
Units are A, kcal/mol, amu, ps, K and bar.
"""

from bornwald import native
from bornwald.callback import ForceCall, StreamCall
from bornwald.context import Context
from bornwald.errors import (
    ArgumentError,
    CallbackError,
    CommunicationError,
    DeviceError,
    Error,
    FileError,
    InputError,
    OrderError,
    OutOfMemoryError,
    SetupWarning,
    UnstableError,
    UnsupportedError,
)
from bornwald.examples import copy_example
from bornwald.native import (
    Barostat,
    Bonds,
    Boost,
    Departure,
    Integrator,
    Minimiser,
    Scaling,
    Solvent,
    Suspect,
    Term,
    Thermostat,
)
from bornwald.options import Options
from bornwald.system import Restart, System

__version__ = native.bw_version()
__all__ = [
    "CHARGE_FACTOR",
    "TIME_FACTOR",
    "ArgumentError",
    "Barostat",
    "Bonds",
    "Boost",
    "CallbackError",
    "CommunicationError",
    "Context",
    "Departure",
    "DeviceError",
    "Error",
    "FileError",
    "ForceCall",
    "StreamCall",
    "InputError",
    "Integrator",
    "Minimiser",
    "Options",
    "OrderError",
    "OutOfMemoryError",
    "Restart",
    "Scaling",
    "SetupWarning",
    "Solvent",
    "Suspect",
    "System",
    "Term",
    "Thermostat",
    "UnstableError",
    "UnsupportedError",
    "copy_example",
    "gpu_names",
    "native",
]

CHARGE_FACTOR = native.BW_CHARGE_FACTOR  # AMBER's charges are in e times this
TIME_FACTOR = native.BW_TIME_FACTOR  # velocities times this are in A/ps


def gpu_names() -> list[str]:
    """Of the GPUs that this build can use, in the order of their numbers."""
    return [native.bw_device_get_text(gpu, native.BW_DEVICE_NAME) for gpu in range(native.bw_device_count())]
