"""Hosts that pass their own communicator, built against an installation."""

import os
import shutil
import subprocess

import pytest
from mpi_support import finish


def build(compiler, source, packages, prefix, folder):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")

    def ask(*arguments):
        variables = {**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
        return subprocess.check_output(
            ["pkg-config", *arguments, *packages], env=variables, text=True
        ).split()

    sanitizers = [flag for flag in ask("--libs", "--static") if "sanitize" in flag]
    command = [compiler, "-Wall", "-Werror", *sanitizers, source, *ask("--cflags", "--libs"), "-o", "host"]
    subprocess.run(command, cwd=folder, check=True)


def output_of(run, ranks, device):
    status, output = finish(run.start(["mpirun", "-np", str(ranks), "./host", "prmtop", "inpcrd", device]))
    assert status == 0, output
    return output


def test_the_c_example(job, prefix, device):
    run = job("peptide_gb", "")
    build("mpicc", prefix / "share/bornwald/examples/ranks.c", ["bornwald-mpi"], prefix, run.path)
    choice = "cpu" if device == "cpu" else "1"
    alone = output_of(run, 1, choice)
    assert "potential -" in alone
    assert output_of(run, 3, choice) == alone


def test_a_fortran_host(job, prefix, source, device):
    if not (prefix / "include/bornwald_mpi.mod").exists():
        pytest.skip("built without Fortran")
    run = job("peptide_gb", "")
    build("mpifort", source / "test/mpi/host.f90", ["bornwald-mpi-fortran"], prefix, run.path)
    output = output_of(run, 4, "-1" if device == "cpu" else device)
    results = dict(line.split()[1:] for line in output.splitlines() if line.startswith("ranks"))
    assert results["1"] == results["3"]
    assert float(results["1"]) > 0
