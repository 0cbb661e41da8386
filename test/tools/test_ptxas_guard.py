"""The guard against real output of ptxas, so that a change of its wording cannot blind it."""

import os
import shlex
import subprocess
import sys

import pytest

KERNELS = """
static __global__ void lean(float *x) { x[threadIdx.x] *= 2; }

template <int N> __global__ void indexed(float *x, int i)
{
    float table[N];
    for (int k = 0; k < N; k++)
        table[k] = x[k];
    x[0] = table[i];
}

__global__ void __launch_bounds__(1024, 2) crowded(volatile float *x)
{
    float held[64];
#pragma unroll
    for (int k = 0; k < 64; k++)
        held[k] = x[k];
#pragma unroll
    for (int k = 0; k < 64; k++)
        x[k] = held[63 - k];
}

void *used[] = {(void *)lean, (void *)indexed<500>};
"""


@pytest.fixture(scope="module")
def guard(source, tmp_path_factory):
    nvcc = os.environ.get("NVCC")
    if not nvcc:
        pytest.skip("no CUDA toolkit")
    folder = tmp_path_factory.mktemp("ptxas")
    (folder / "planted.cu").write_text(KERNELS)
    with open(folder / "log", "w") as log:
        command = [*shlex.split(nvcc), "-arch=sm_80", "-Xptxas=-v", "-cubin", "planted.cu"]
        subprocess.run(command, cwd=folder, stderr=log, check=True)

    def run(budgets, architectures="80"):
        (folder / "budgets").write_text(budgets)
        script = source / "tools/ptxas_guard.py"
        command = [sys.executable, script, "--budgets=budgets", f"--architectures={architectures}", "log"]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    return run


def test_passes_within_budget(guard):
    result = guard("lean 16 0 0\nindexed<*> - 2000 0  # a table\n* 32 - -\n")
    assert (result.returncode, result.stdout) == (0, "3 compiled kernels, 0 problems\n")


@pytest.mark.parametrize(
    ("budgets", "words"),
    [
        ("lean 2 0 0\n* - - -", ["lean on sm_80", "registers; its budget is 2"]),
        ("crowded - - -\n* - 0 0", ["indexed<500> on sm_80 uses 2000 bytes of stack"]),
        ("* - - 0", ["crowded on sm_80", "bytes of spills"]),
        ("lean - - -\ncrowded - - -", ["indexed<500> has no budget"]),
        ("renamed 64 0 0\n* - - -", ["renamed applies to no kernel"]),
    ],
)
def test_fails_over_budget(guard, budgets, words):
    result = guard(budgets)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert all(word in line for word in words)


def test_fails_if_an_architecture_is_missing(guard):
    result = guard("* - - -", "80 90")
    assert result.returncode == 1
    assert "sm_90" in result.stderr
