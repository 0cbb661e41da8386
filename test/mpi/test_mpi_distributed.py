"""Hosts that divide their atoms among their ranks. The programs in hosts/ compare bits and ranks' errors."""

import pytest
from mpi_support import build, host_output
from systems import copy_system


def make_host(compiler, source, package, prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("distributed")
    for name in ("peptide_water", "peptide_opc", "peptide_gb"):
        (folder / name).mkdir()
        copy_system(name, folder / name)
    build(compiler, source, [package], prefix, folder)
    return folder


@pytest.fixture(scope="module")
def c_host(bornwald_mpi, prefix, source, tmp_path_factory):
    file = source / "test/mpi/hosts/distributed.c"
    return make_host("mpicc", file, "bornwald-mpi", prefix, tmp_path_factory)


@pytest.fixture(scope="module")
def fortran_host(bornwald_mpi, prefix, source, tmp_path_factory):
    if not (prefix / "include/bornwald_mpi.mod").exists():
        pytest.skip("built without Fortran")
    file = source / "test/mpi/hosts/distributed.f90"
    return make_host("mpifort", file, "bornwald-mpi-fortran", prefix, tmp_path_factory)


def lines(host, ranks, device, *arguments):
    return host_output(host, ranks, *arguments, "-1" if device == "cpu" else device).splitlines()


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_the_bits_are_those_of_a_serial_call(c_host, ranks, device):
    assert lines(c_host, ranks, device, "bits") == ["done"]


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_every_rank_gets_the_error_and_can_go_on(c_host, ranks, device):
    last = ranks - 1
    blame = f"rank {last}: " if last else ""
    call = "bw_distributed_compute: "
    expected = [
        f"{blame}{call}there is no atom -1; the numbers go from 0 to 1174",
        f"{blame}{call}there is no atom 1175;",
        f"{call}atom 7 is passed by rank 0 and again by rank {last};",
        f"{call}no rank passes atom 1173; they have 1173 of the 1175 atoms",
        f"{call}no rank passes atom 0; they have 0 of",
        f"{call}atom 0 is passed by rank 0 and again by rank 0;",
        "call bw_distributed_compute with BW_WANT_ENERGY first",
        f"{blame}{call}count is -3",
        "atoms, positions or forces is NULL",
        "less BW_ON_DEVICE",
        "BW_ONLY_DIRECT does not go with BW_ONLY_RECIPROCAL",
        f"{blame}{call}atom 0 is at",
        "The atoms overlap",
        "wider than twice the cutoff",
        "system is NULL on rank 0",
        "wider than twice the cutoff",
        f"{blame}bw_distributed_create: distributed is NULL",
        *([f"flags is 0 on rank 0 and 4 on rank {last}", "all must make the same calls"] if last else []),
        "done",
    ]
    for part, line in zip(expected, lines(c_host, ranks, device, "errors"), strict=True):
        assert part in line


def test_one_rank_runs_out_of_memory(c_host):
    if b"__asan_init" in (c_host / "host").read_bytes():
        pytest.skip("AddressSanitizer cannot run under a limit on memory")
    assert lines(c_host, 3, "cpu", "memory") == [
        "rank 2: no memory for a PME grid of 512 x 512 x 512",
        "done",
    ]


def test_mpi_fails_on_one_rank_at_any_point_of_a_call(c_host):
    *messages, end = lines(c_host, 3, "cpu", "network")
    # Two victims, two calls each time, and sums before, within and after the evaluation.
    assert len(messages) >= 2 * 2 * 5 and end == "done"
    assert all(message.startswith("MPI failed: ") for message in messages)


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_fortran_has_the_same_bits_and_counts_from_1(fortran_host, ranks, device):
    outside, missing = lines(fortran_host, ranks, device)
    assert outside.endswith("there is no atom 0; the numbers go from 1 to 118")
    assert missing.endswith("no rank passes atom 2; they have 1 of the 118 atoms")
