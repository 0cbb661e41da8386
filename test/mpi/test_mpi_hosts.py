"""Hosts that pass their own communicator, built against an installation."""

import pytest
from mpi_support import build, host_output


def output_of(run, ranks, device):
    return host_output(run.path, ranks, "prmtop", "inpcrd", device)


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
