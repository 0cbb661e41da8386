"""Most cards do FP64 at 1/64 of the rate, so the update's FP64 instructions are counted in sm_86 code.

A stage is compiled alone, and its count has each loop once and the branches for faults too. The kernel's own
count takes in its rare work, such as thermostats and SETTLE; it shows what is added outside the stages.
The subroutines that a division or a root calls for extreme operands are left out.
"""

import os
import re
import shlex
import shutil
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

extern "C" __global__ void planted(double *x, long long *whole, float *single, int *narrow)
{
    x[0] = fma(x[1], (double)whole[0], (double)single[0]) * x[2] + x[3];
    whole[1] = (long long)single[1];
    narrow[0] = (int)single[2] + (x[4] < x[5]);
}

extern "C" __global__ void quotient(double *x)
{
    x[0] = x[1] / x[2];
}
"""

BUDGETS = {"atom": 52, "water": 76, "shake_cluster": 106, "update_atomsILb0ELb0E": 848}

# The same unit converts between floats and 64-bit integers.
FP64_INSTRUCTION = re.compile(r"\s(?:D(?:ADD|MUL|FMA|SETP)|(?:F2F|F2I|I2F|FRND)[\w.]*\.[FSU]64)\b")


@pytest.fixture(scope="module")
def count(source, tmp_path_factory):
    nvcc = shlex.split(os.environ.get("NVCC", ""))
    if not nvcc:
        pytest.skip("no CUDA toolkit")
    nvdisasm = shutil.which(
        "nvdisasm", path=os.pathsep.join([os.path.dirname(nvcc[-1]), *os.get_exec_path()])
    )
    if not nvdisasm:
        pytest.skip("no nvdisasm")
    folder = tmp_path_factory.mktemp("fp64")
    (folder / "stages.cu").write_text(STAGES)
    flags = ["-std=c++17", "-arch=sm_86", "-fmad=false", "-cubin", "-DBW_HAVE_CUDA"]
    includes = [f"-I{source}/src", f"-I{source}/include"]
    subprocess.run([*nvcc, *flags, *includes, "stages.cu"], cwd=folder, check=True)
    listing = subprocess.check_output([nvdisasm, "--print-code", "stages.cubin"], cwd=folder, text=True)
    parts = re.split(r"^\.text\.(\w+):", listing, flags=re.MULTILINE)[1:]
    counts = {
        name: len(FP64_INSTRUCTION.findall(body.partition("\n$__internal")[0]))
        for name, body in zip(parts[0::2], parts[1::2], strict=True)
    }
    return lambda kernel: max(n for name, n in counts.items() if re.match(rf"{kernel}$|_Z\d+{kernel}", name))


def test_counts_arithmetic_and_wide_conversions(count):
    arithmetic, comparisons, wide_conversions = 3, 1, 3
    assert count("planted") == arithmetic + comparisons + wide_conversions


def test_counts_a_division_without_its_subroutine(count):
    assert count("quotient") == 8


@pytest.mark.parametrize("kernel", BUDGETS)
def test_stays_within_its_budget(count, kernel):
    assert 0 < count(kernel) <= BUDGETS[kernel]
