"""Whatever goes wrong, the job ends with one message, and a restart from which the run can go on."""

import os
import re
import signal
import subprocess

import pytest
from mpi_support import AS_TWO_HOSTS, DYNAMICS, finish, messages, rank_processes

WATER = f"{DYNAMICS}, cut=7, ntt=3, gamma_ln=2, ntpr=0, ntwr=4"
ENDLESS = f"{WATER}, nstlim=100000000"


def saved_restart(run, message):
    """The step and the bytes of the restart that a message names."""
    step, name = re.search(r"state, of step (\d+), is in (\S+)\.$", message).groups()
    return int(step), (run.path / name).read_bytes()


def serial_restart(run, steps):
    run.mdin(f"{WATER}, nstlim={steps}")
    return run.run(0)[0]


def interrupted(run, victims, number, **variables):
    process = run.start(run.command(3), **variables)
    run.await_restart(process)
    ranks = rank_processes(process)
    for victim in victims:
        os.kill(ranks[victim], number)
    status, output = finish(process)
    assert status != 0
    return output


@pytest.mark.parametrize("carrier", ["mpi", "nccl"])
def test_a_killed_rank(job, device, carrier):
    run = job("water", ENDLESS, device)
    if carrier == "nccl":
        run.over_nccl() if device != "cpu" else pytest.skip("NCCL is for GPUs")
    # Rank 0 has until mpirun kills it, which a busy machine may need to be later than usual.
    output = interrupted(run, [2], signal.SIGKILL, OMPI_MCA_odls_base_sigkill_timeout="2")
    assert re.search(r"rank 2 .* exited on signal 9", output)
    (message,) = messages(output)
    step, restart = saved_restart(run, message)
    assert restart == serial_restart(run, step)


def test_a_killed_first_rank(job):
    run = job("water", ENDLESS)
    assert re.search(r"rank 0 .* exited on signal 9", interrupted(run, [0], signal.SIGKILL))
    (run.path / "restrt").rename(run.path / "inpcrd")
    run.mdin(f"{WATER}, nstlim=10")
    assert run.run(2) == run.run(0)


def test_a_rank_that_stops_answering(job, device):
    run = job("water", ENDLESS, device)
    (message,) = messages(interrupted(run, [1], signal.SIGSTOP, BORNWALD_MPI_TIMEOUT="5"))
    assert "has not answered for 5 s" in message
    step, restart = saved_restart(run, message)
    assert restart == serial_restart(run, step)


@pytest.mark.parametrize("ranks", [[2, 1, 0], [2]])
def test_a_stop_signal(job, ranks):
    run = job("water", ENDLESS)
    (message,) = messages(interrupted(run, ranks, signal.SIGTERM))
    assert "stopped by SIGTERM" in message
    step, restart = saved_restart(run, message)
    assert restart == serial_restart(run, step)


def test_a_blow_up(job, device):
    run = job("peptide_water", "irest=1, ntx=5, dt=0.02, nstlim=100", device)
    outcomes = []
    for ranks in (0, 3):
        status, output = finish(run.start(run.command(ranks)))
        (message,) = messages(output)
        outcomes.append((status, message, saved_restart(run, message)))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize(
    ("flags", "variables", "words"),
    [
        (["-p", "absent"], {}, "absent"),
        (["--device", "0,cpu"], {}, "only GPUs' numbers"),
        ([], {"BORNWALD_MPI_TIMEOUT": "soon"}, "number of seconds"),
    ],
)
def test_a_refusal_is_said_once(job, flags, variables, words):
    run = job("water", ENDLESS)
    status, output = finish(run.start([*run.command(3), *flags], **variables))
    (message,) = messages(output)
    assert status != 0
    assert words in message
    assert not (run.path / "mdout").exists()


def test_a_rank_without_its_gpu(job, gpu):
    run = job("water", ENDLESS, f"{gpu},{gpu},99")
    status, output = finish(run.start(run.command(3)))
    (message,) = messages(output)
    assert status == 1
    assert "rank 2" in message
    assert "99" in message


def test_an_unknown_carrier(job, gpu):
    run = job("water", ENDLESS, gpu)
    status, output = finish(run.start(run.command(2), BORNWALD_CARRIER="pigeon"))
    (message,) = messages(output)
    assert status == 1
    assert 'BORNWALD_CARRIER is "pigeon"' in message


def test_nccl_is_required_of_ranks_that_share_a_gpu(job, gpu):
    run = job("water", ENDLESS, gpu)
    run.wrapper = ["sh", "-c", AS_TWO_HOSTS]
    status, output = finish(run.start(run.command(3), BORNWALD_CARRIER="nccl"))
    (message,) = messages(output)
    assert status == 1
    assert re.search(r"ranks 0 and 2 share the GPU at [\dA-Fa-f:.]+ on host0", message)


@pytest.mark.parametrize("variable", ["PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_a_launcher_that_mpi_does_not_know(job, variable):
    """It starts each process with the job's size in a variable, and MPI sees a job of one."""
    run = job("water", f"{WATER}, nstlim=1")
    status, output = finish(run.start([run.parallel, *run.flags], **{variable: "4"}))
    (message,) = messages(output)
    assert status == 1
    assert f"started 4 processes ({variable})" in message
    assert not (run.path / "mdout").exists()
    assert run.results(run.start([run.parallel, *run.flags], SLURM_NTASKS="4")) == run.run(0)


SAYS_YES = "int MPIX_Query_cuda_support(void) { return 1; }"


def test_gpu_memory_is_kept_from_an_mpi_whose_support_is_off(job, gpu):
    run = job("water", f"{WATER}, nstlim=1", gpu)
    (run.path / "yes.c").write_text(SAYS_YES)
    subprocess.run(["cc", "-shared", "-fPIC", "yes.c", "-o", "yes.so"], cwd=run.path, check=True)
    run.wrapper = ["env", f"LD_PRELOAD={run.path}/yes.so", "OMPI_MCA_opal_cuda_support=0"]
    run.run(2, BORNWALD_CARRIER="mpi", ASAN_OPTIONS="detect_leaks=0:verify_asan_link_order=0")
    assert "Messages went by MPI, through pinned host memory" in run.text()
