"""Fixtures for every suite. `make check` sets the variables; docs/internals/testing.md lists them."""

import ctypes
import functools
import os
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent
EMULATED = os.environ.get("BORNWALD_CUDA") == "emulator"


@functools.cache
def gpu_count():
    """Asks the driver, not the program, so that a program that misses a GPU fails its tests."""
    if EMULATED:
        return 1
    if os.environ.get("BORNWALD_CUDA") == "no":
        return 0
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int(0)
    if driver.cuInit(0) != 0 or driver.cuDeviceGetCount(ctypes.byref(count)) != 0:
        return 0
    return count.value


def pytest_configure(config):
    config.addinivalue_line("markers", "large: too slow for the CUDA emulator")


def pytest_generate_tests(metafunc):
    gpus = [str(number) for number in range(max(gpu_count(), 1))]
    for name, devices in (("device", ["cpu", *gpus]), ("gpu", gpus)):
        if name in metafunc.fixturenames:
            ids = [each if each == "cpu" else f"gpu{each}" for each in devices]
            metafunc.parametrize(name, devices, ids=ids, indirect=True)


def usable_device(request):
    kind = "cpu" if request.param == "cpu" else "gpu"
    if kind not in (os.environ.get("BORNWALD_TEST_DEVICES") or kind):
        pytest.skip("left out by BORNWALD_TEST_DEVICES")
    if kind == "gpu" and gpu_count() == 0:
        pytest.skip("no GPU")
    if kind == "gpu" and EMULATED and request.node.get_closest_marker("large"):
        pytest.skip("too slow for the CUDA emulator")
    return request.param


@pytest.fixture
def device(request):
    """The value for --device: "cpu", then each GPU's number."""
    return usable_device(request)


@pytest.fixture
def gpu(request):
    """As `device`, without the CPU."""
    return usable_device(request)


def path_from(variable, absent):
    value = os.environ.get(variable)
    if not value:
        absent(f"${variable} is not set")
    return Path(value).absolute()


@pytest.fixture(scope="session")
def bornwald():
    """The program."""
    return path_from("BORNWALD", pytest.fail)


@pytest.fixture(scope="session")
def bornwald_mpi():
    return path_from("BORNWALD_MPI", pytest.skip)


@pytest.fixture(scope="session")
def prefix():
    """An installation of this build."""
    return path_from("BORNWALD_PREFIX", pytest.skip)


@pytest.fixture(scope="session")
def amberhome():
    return path_from("AMBERHOME", pytest.skip)


@pytest.fixture(scope="session")
def source():
    return SOURCE


@pytest.fixture(scope="session")
def dat():
    return SOURCE / "dat"
