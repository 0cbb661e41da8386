"""Arrays of CuPy and PyTorch, which stay on the GPU."""

import importlib
import os

import numpy as np
import pytest

import bornwald as bw


class CuPy:
    def __init__(self, gpu):
        self.module = importlib.import_module("cupy")
        self.module.cuda.Device(gpu).use()
        self.stream = self.module.cuda.Stream(non_blocking=True)
        self.address, self.on_stream = self.stream.ptr, self.stream
        self.upload, self.download = self.module.array, self.module.asnumpy
        self.view = self.module.asarray


class PyTorch:
    def __init__(self, gpu):
        self.module = importlib.import_module("torch")
        self.module.cuda.set_device(gpu)
        self.stream = self.module.cuda.Stream()
        self.address, self.on_stream = self.stream.cuda_stream, self.module.cuda.stream(self.stream)
        self.upload = lambda array: self.module.tensor(array, device="cuda")
        self.download = lambda array: array.cpu().numpy()
        self.view = lambda array: self.module.as_tensor(array, device="cuda")


@pytest.fixture(params=["cupy", "torch"])
def arrays(request, gpu):
    if os.environ.get("BORNWALD_CUDA") == "emulator":
        pytest.skip("the emulator's memory is no GPU's")
    pytest.importorskip(request.param)
    return {"cupy": CuPy, "torch": PyTorch}[request.param](int(gpu))


def assert_near(forces, expected):
    assert np.linalg.norm(forces - expected) < 2e-5 * np.linalg.norm(expected)


@pytest.mark.parametrize("name", ["peptide_water", "peptide_gb"])
def test_forces_match_the_cpu(load, arrays, gpu, name):
    system, start, options = load(name)
    expected = bw.Context(system, options, cell=start.cell, device="cpu").compute(start.positions)
    context = bw.Context(system, options, cell=start.cell, device=int(gpu))
    positions, forces = arrays.upload(start.positions), arrays.upload(np.zeros_like(expected))
    assert context.compute(positions, forces) is forces
    assert_near(arrays.download(forces), expected)
    context.compute(start.positions, forces, add=True)
    assert_near(arrays.download(forces), 2 * expected)
    assert_near(context.compute(positions), expected)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_halves_run_on_the_hosts_stream(load, arrays, gpu, dtype):
    system, start, options = load("peptide_water")
    given = start.positions.astype(dtype)
    expected = bw.Context(system, options, cell=start.cell, device="cpu").compute(given)
    context = bw.Context(system, options, cell=start.cell, device=int(gpu))
    context.set_stream(arrays.address)
    with arrays.on_stream:
        positions, forces = arrays.upload(given), arrays.upload(np.zeros_like(given))
        for _ in range(4):
            context.begin_forces(positions + 0)
            context.finish_forces(forces, add=True)
        assert_near(arrays.download(forces), 4 * expected)
        context.begin_forces(positions * np.nan)
        assert np.isnan(arrays.download(context.finish_forces(forces))).all()
    with pytest.raises(bw.ArgumentError, match="has given NaN"):
        context.await_forces()


def test_dynamics_give_the_bits_of_numpy_arrays(load, arrays, gpu):
    system, start, options = load("peptide_water")
    positions, velocities = map(arrays.upload, (start.positions, start.velocities))
    context = bw.Context(system, options, positions, velocities, start.cell, device=int(gpu))
    plain = bw.Context(system, options, start.positions, start.velocities, start.cell, device=int(gpu))
    for each in (context, plain):
        each.advance(50)
    assert np.array_equal(arrays.download(context.get_positions(positions)), plain.get_positions())
    assert np.array_equal(arrays.download(context.get_velocities(velocities)), plain.get_velocities())


@pytest.mark.parametrize("is_told", [False, True], ids=["default stream", "same stream"])
def test_queued_work_comes_first(load, arrays, gpu, is_told):
    system, start, options = load("peptide_gb")
    context = bw.Context(system, options, device=int(gpu))
    expected = context.compute(start.positions)
    if is_told:
        context.set_stream(arrays.address)
    with arrays.on_stream:
        given, delay = arrays.upload(start.positions), arrays.upload(np.zeros((4096, 4096)))
        positions, forces = given * np.nan, given * np.nan
        for _ in range(10):
            delay = delay @ delay
        positions[:] = given + delay[0, 0]
        context.compute(positions, forces)
        assert_near(arrays.download(forces), expected)


def test_a_callback_on_the_stream_gives_the_steps_of_one_on_the_cpu(load, arrays, gpu):
    system, start, options = load("peptide_water")

    def springs(call):
        positions = arrays.view(call.positions)
        arrays.view(call.forces)[:] = -0.5 * positions
        arrays.view(call.energy)[:] = 0.25 * (positions * positions).sum()

    context, expected = (
        bw.Context(system, options, start.positions, start.velocities, start.cell, device=int(gpu))
        for _ in range(2)
    )
    context.set_stream(arrays.address)
    context.set_stream_callback(springs, [7, 500])
    expected.set_force_callback(
        lambda call: (0.25 * np.sum(call.positions**2), -0.5 * call.positions), [7, 500]
    )
    with arrays.on_stream:
        context.advance(80)
    expected.advance(80)
    assert np.array_equal(context.get_positions(), expected.get_positions())
    assert context.results.callback_energy == pytest.approx(expected.results.callback_energy)


def test_unsuitable_arrays_are_refused(load, arrays, gpu):
    system, start, options = load("peptide_gb")
    context, good = bw.Context(system, options, device=int(gpu)), start.positions
    for bad, words in [
        (arrays.upload(good.astype(np.float32)), "float64"),
        (arrays.upload(good.T.copy()).T, "contiguous"),
        (arrays.upload(good[1:]), "shape"),
    ]:
        with pytest.raises(bw.ArgumentError, match=words):
            context.set_positions(bad)
    with pytest.raises(bw.ArgumentError, match="context on a GPU"):
        bw.Context(system, options, arrays.upload(good), device="cpu")
