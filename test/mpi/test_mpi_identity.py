"""One system on several ranks gives the serial program's files."""

import os
import shutil
import subprocess

import pytest
from mpi_support import AS_TWO_HOSTS, DROPLET, DYNAMICS
from scipy.io import netcdf_file

SYSTEMS = {
    "pme": ("peptide_water", f"{DYNAMICS}, nstlim=24, ntpr=12, ntt=3, gamma_ln=2"),
    "gb": ("peptide_water", f"{DROPLET}, nstlim=4, ntpr=2"),
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_any_number_of_ranks(job, device, system):
    """test_team.c has every number from 2 to 8, and every method."""
    run = job(*SYSTEMS[system], device)
    expected = run.run(0)
    for ranks in (1, 2, 3, 8):
        assert run.run(ranks) == expected, ranks
        if ranks > 1:
            assert len(run.shares()) == ranks
            assert sum(run.shares()) == pytest.approx(100, abs=0.5)
            assert "Messages went by MPI" in run.text()


@pytest.mark.parametrize(
    ("system", "cntrl"),
    [
        ("jac", f"{DYNAMICS}, cut=8, ntt=3, gamma_ln=2, ntp=1, barostat=2, mcbarint=20"),
        ("jac_octahedron", f"{DYNAMICS}, cut=8, ntt=1, ntp=1"),
        ("peptide_water", DROPLET),
    ],
)
def test_nccl(job, gpu, system, cntrl):
    """The atoms are dealt out to the ranks anew at step 64, and at the restart."""
    run = job(system, f"{cntrl}, nstlim=70, ntpr=35, ntwr=65", gpu).over_nccl()
    expected = run.run(0)
    for ranks in (2, 3, 4):
        assert run.run(ranks) == expected, ranks
        assert "Messages went by NCCL" in run.text()


def test_only_some_ranks_share_a_gpu(job, gpu):
    run = job(*SYSTEMS["pme"], gpu)
    expected = run.run(0)
    run.wrapper = ["sh", "-c", AS_TWO_HOSTS]
    assert run.run(3) == expected
    assert "Messages went by MPI" in run.text()


@pytest.mark.large
def test_a_share_that_takes_other_kernels_than_the_whole(job, gpu):
    """From 50,000 atoms on, a GPU spreads charges in larger blocks. Here only the whole has that many."""
    run = job("dhfr_opc", f"{DYNAMICS}, cut=9, nstlim=20, ntpr=10", gpu)
    assert run.run(2) == run.run(0)


def test_a_restart_moves_between_numbers_of_ranks(job, device):
    system, cntrl = SYSTEMS["pme"]
    run = job(system, f"{cntrl}, ntwr=12", device)
    expected = run.run(0)[0]
    run.mdin(f"{cntrl}, nstlim=12")
    (run.path / "inpcrd").write_bytes(run.run(3)[0])
    run.run(2)
    (run.path / "whole").write_bytes(expected)
    assert motion(run.path / "restrt") == motion(run.path / "whole")


def motion(restart):
    with netcdf_file(restart, mmap=False) as file:
        return [file.variables[name].data.tobytes() for name in ("coordinates", "velocities")]


def test_a_small_gb_system_is_not_divided_among_gpus(job, gpu):
    run = job("peptide_gb", f"{DYNAMICS}, nstlim=10, igb=8", gpu)
    expected = run.run(0)
    assert run.run(2) == expected
    assert "too small to be divided" in run.text()


def test_a_seed_that_the_run_draws(job):
    system, cntrl = SYSTEMS["pme"]
    run = job(system, cntrl.replace("ig=7", "ig=-1"))
    drawn = run.run(2)
    seed = run.text().split("random seed to")[1].split()[0]
    run.mdin(cntrl.replace("ig=7", f"ig={seed}"))
    assert run.run(0) == drawn


def test_a_list_of_gpus(job, gpu):
    run = job(*SYSTEMS["gb"], gpu)
    expected = run.run(0)
    run.flags[-1] = f"{gpu},{gpu}"
    assert run.run(3) == expected


SLOW = """
#include <dlfcn.h>
double exp(double x)
{
    static double (*real)(double);
    if (!real)
        real = dlsym(RTLD_NEXT, "exp");
    for (volatile int idle = 0; idle < 400; idle++) {}
    return real(x);
}
"""


def test_a_slow_rank_gets_less_work(job):
    """On the last rank exp, which GB calls for each pair, takes tens of times as long."""
    run = job("gb/protein", "igb=5, ntc=2, ntf=2, nstlim=30")
    (run.path / "slow.c").write_text(SLOW)
    subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "slow.c", "-o", "slow.so"], cwd=run.path, check=True
    )
    slowed = ["-np", "1", "env", f"LD_PRELOAD={run.path}/slow.so", run.parallel, *run.flags]
    process = run.start(
        [*run.command(2), ":", *slowed], ASAN_OPTIONS="detect_leaks=0:verify_asan_link_order=0"
    )
    results = run.results(process)
    shares = run.shares()
    assert shares[2] < 0.7 * min(shares[:2])
    assert results == run.run(0)


@pytest.fixture
def hosts():
    """Two network namespaces of this test's own, joined only to each other: address to name."""
    names = {f"192.0.2.{end}": f"bornwald{os.getpid()}-{end}" for end in (1, 2)}
    first, second = names.values()
    if not shutil.which("ip"):
        pytest.skip("no ip command")
    made = subprocess.run(["ip", "netns", "add", first], capture_output=True, text=True)
    if made.returncode != 0:
        pytest.skip(f"cannot make a network namespace: {made.stderr.strip()}")
    try:
        subprocess.run(["ip", "netns", "add", second], check=True)
        pair = f"-n {first} link add wire type veth peer name wire netns {second}"
        made = subprocess.run(["ip", *pair.split()], capture_output=True, text=True)
        if made.returncode != 0:
            pytest.skip(f"cannot join two network namespaces: {made.stderr.strip()}")
        for address, name in names.items():
            for step in (f"address add {address}/24 dev wire", "link set wire up", "link set lo up"):
                subprocess.run(["ip", "-n", name, *step.split()], check=True)
        yield names
    finally:
        for name in names.values():
            subprocess.run(["ip", "netns", "delete", name], capture_output=True)


def bytes_received(namespace):
    command = ["ip", "netns", "exec", namespace, "cat", "/sys/class/net/wire/statistics/rx_bytes"]
    return int(subprocess.check_output(command))


def test_two_hosts_over_tcp(job, device, hosts):
    run = job(*SYSTEMS["pme"], device)
    first, second = hosts.values()
    shell = run.path / "remote-shell"  # in the place of ssh
    shell.write_text(
        f'#!/bin/sh\nshift\nexec ip netns exec {second} unshare --uts sh -c "hostname second; $*"\n'
    )
    shell.chmod(0o755)
    mpirun, *rest = run.command(4)
    places = ["--host", ",".join(f"{address}:2" for address in hosts)]
    remote = {"OMPI_MCA_plm": "rsh", "OMPI_MCA_plm_rsh_agent": str(shell), "OMPI_MCA_btl": "self,tcp"}
    process = run.start(["ip", "netns", "exec", first, mpirun, *places, *rest], **remote)
    assert run.results(process) == run.run(0)
    assert bytes_received(second) > 24 * 1175 * 12  # less than the positions of every step
