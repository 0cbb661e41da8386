"""Whatever goes wrong, the job ends with one message, and a restart from which the run can go on."""

import os
import re
import signal

import pytest
from mpi_support import DYNAMICS, finish, messages, rank_processes

GB = f"{DYNAMICS}, igb=5, ntt=3, gamma_ln=2, ntpr=0"
ENDLESS = f"{GB}, nstlim=100000000, ntwr=20"


def saved_restart(run, message):
    """The step and the bytes of the restart that a message names."""
    step, name = re.search(r"state, of step (\d+), is in (\S+)\.$", message).groups()
    return int(step), (run.path / name).read_bytes()


def serial_restart(run, steps):
    run.mdin(f"{GB}, nstlim={steps}, ntwr=20")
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


def test_a_killed_rank(job, device):
    run = job("peptide_gb", ENDLESS, device)
    # Rank 0 has until mpirun kills it, which a busy machine may need to be later than usual.
    output = interrupted(run, [2], signal.SIGKILL, OMPI_MCA_odls_base_sigkill_timeout="2")
    assert re.search(r"rank 2 .* exited on signal 9", output)
    (message,) = messages(output)
    step, restart = saved_restart(run, message)
    assert restart == serial_restart(run, step)


def test_a_killed_first_rank(job):
    run = job("peptide_gb", ENDLESS)
    assert re.search(r"rank 0 .* exited on signal 9", interrupted(run, [0], signal.SIGKILL))
    (run.path / "restrt").rename(run.path / "inpcrd")
    run.mdin(f"{GB}, nstlim=10")
    assert run.run(2) == run.run(0)


def test_a_rank_that_stops_answering(job, device):
    run = job("peptide_gb", ENDLESS, device)
    (message,) = messages(interrupted(run, [1], signal.SIGSTOP, BORNWALD_MPI_TIMEOUT="5"))
    assert "has not answered for 5 s" in message
    step, restart = saved_restart(run, message)
    assert restart == serial_restart(run, step)


def test_a_signal_to_every_rank(job):
    run = job("peptide_gb", ENDLESS)
    (message,) = messages(interrupted(run, [2, 1, 0], signal.SIGTERM))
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
    run = job("peptide_gb", ENDLESS)
    status, output = finish(run.start([*run.command(3), *flags], **variables))
    (message,) = messages(output)
    assert status != 0
    assert words in message
    assert not (run.path / "mdout").exists()


def test_a_rank_without_its_gpu(job, gpu):
    run = job("peptide_gb", ENDLESS, f"{gpu},{gpu},99")
    status, output = finish(run.start(run.command(3)))
    (message,) = messages(output)
    assert status == 1
    assert "rank 2" in message
    assert "99" in message
