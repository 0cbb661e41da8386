"""Most cards do FP64 at 1/64 of the rate, so the update's FP64 instructions are counted, in PTX for sm_86.

A stage is compiled alone, and its count has each loop once and the branches for faults too. The kernel's own
count takes in its rare work, such as thermostats and SETTLE; it shows what is added outside the stages.
"""

import os
import re
import shlex
import subprocess

import pytest

STAGES = """
#include "md/update_cuda.cu"

extern "C" __global__ void atom(const __grid_constant__ Integrator integrator, AtomUpdate update, Frame frame,
                                StepStart start)
{
    const DVec mean = warp_mean_force(integrator.atoms, load_net_force_axis(integrator.atoms));
    move_freely(update, integrator, start, weighed_force(update, integrator, PlainMethod{}, mean, false));
    const DVec velocity = next_velocity_of<PlainMethod>(update, integrator);
    publish_displacement(integrator.atoms, frame, store_move(update, integrator, frame, velocity));
}

extern "C" __global__ void water(WaterLengths lengths, const DVec *position, DVec *move, bool *is_solved)
{
    *is_solved = water_solve_mixed(lengths, position, move);
}

extern "C" __global__ void shake_cluster(ShakeClusterShape shape, float tolerance, const DVec *position,
                                         DVec *move, bool *is_solved)
{
    *is_solved = shake_cluster_solve_mixed(shape, tolerance, position, move);
}

extern "C" __global__ void planted(double *x, long long count)
{
    x[0] = fma(x[1], (double)count, (double)(float)x[2]) / x[3];
}
"""

BUDGETS = {"atom": 52, "water": 76, "shake_cluster": 106, "update_atomsILb0ELb0E": 880}

# What ptxas makes of one such instruction, roughly.
SEQUENCES = {"div": 9, "rcp": 6, "sqrt": 9, "rsqrt": 6}
ARITHMETIC = {"add", "sub", "mul", "fma", "setp", "min", "max"}


def fp64_cost(instruction):
    name, *qualifiers = instruction.split(".")
    if name == "cvt":  # the same unit converts between floats and 64-bit integers
        return "f64" in qualifiers or ("f32" in qualifiers and not {"s64", "u64"}.isdisjoint(qualifiers))
    return SEQUENCES.get(name, name in ARITHMETIC) if "f64" in qualifiers else 0


@pytest.fixture(scope="module")
def count(source, tmp_path_factory):
    nvcc = os.environ.get("NVCC")
    if not nvcc:
        pytest.skip("no CUDA toolkit")
    folder = tmp_path_factory.mktemp("fp64")
    (folder / "stages.cu").write_text(STAGES)
    flags = ["-std=c++17", "-arch=sm_86", "-fmad=false", "-ptx", "-DBW_HAVE_CUDA"]
    includes = [f"-I{source}/src", f"-I{source}/include"]
    subprocess.run([*shlex.split(nvcc), *flags, *includes, "stages.cu"], cwd=folder, check=True)
    parts = re.split(r"\.entry (\w+)\(", (folder / "stages.ptx").read_text())[1:]
    counts = {
        name: sum(map(fp64_cost, re.findall(r"^\s*(?:@!?%\w+\s+)?([a-z][\w.]*)\s", body, re.MULTILINE)))
        for name, body in zip(parts[0::2], parts[1::2], strict=True)
    }
    return lambda kernel: max(n for name, n in counts.items() if re.match(rf"{kernel}$|_Z\d+{kernel}", name))


def test_counts_arithmetic_and_conversions(count):
    assert count("planted") == 1 + 3 + SEQUENCES["div"]


@pytest.mark.parametrize("kernel", BUDGETS)
def test_stays_within_its_budget(count, kernel):
    assert 0 < count(kernel) <= BUDGETS[kernel]
