"""Groups and replica exchange over ranks."""

import os
import signal
import subprocess

import pytest
from cli_support import GB, GO_ON, PME, Folder, wait_for
from group_support import (
    LANGEVIN,
    SCALE,
    TRADES,
    outputs,
    read_log,
    write_blowing_start,
    write_group,
    write_ladder,
    write_scaled_starts,
    write_windows,
)
from mpi_support import environment, rank_processes


class RankedFolder(Folder):
    """Runs the serial program until `ranks` is set."""

    ranks = 0

    def command(self, flags):
        serial = super().command(flags)
        launcher = ["mpirun", "-np", str(self.ranks)]
        return [*launcher, self.mpi_program, *serial[1:]] if self.ranks else serial


@pytest.fixture
def make_folder(bornwald, bornwald_mpi, tmp_path, monkeypatch):
    for name, value in environment().items():
        monkeypatch.setenv(name, value)

    def make(system="peptide_gb", device="cpu", name="run"):
        folder = RankedFolder(bornwald, tmp_path / name, system, device)
        folder.mpi_program = bornwald_mpi
        return folder

    return make


def assert_same_on_ranks(folder, flags, counts):
    folder.run(None, flags)
    expected = outputs(folder, "restrt", "mdcrd", "dump", "rem.log")
    for folder.ranks in counts:
        for name in expected:
            (folder / name).unlink()
        folder.run(None, flags)
        assert outputs(folder, "restrt", "mdcrd", "dump", "rem.log") == expected, f"{folder.ranks} ranks"


@pytest.mark.large
def test_a_group_is_the_same_on_any_number_of_ranks(make_folder, device):
    folder = make_folder("peptide_water", device)
    members = [f"{PME}, {GO_ON}, ntt=3, gamma_ln=2., ig={n}, nstlim={3 + n}, ntwx=2" for n in range(3)]
    assert_same_on_ranks(folder, write_group(folder, members), (2, 3, 4))


@pytest.mark.large
def test_replica_exchange_is_the_same_on_any_number_of_ranks(make_folder, device):
    folder = make_folder(device=device)
    flags = write_ladder(folder, f"{LANGEVIN}, nstlim=5, numexchg=8, ntwx=5", ladder=(300, 320, 340))
    assert_same_on_ranks(folder, flags, (1, 2, 3, 5))
    assert (read_log(folder)[:, :, SCALE] > 0).any()


@pytest.mark.large
@pytest.mark.parametrize("count, ranks", [(2, (2,)), (4, (2, 3, 4)), (5, (3, 6))])
def test_hamiltonian_exchange_is_the_same_on_any_number_of_ranks(make_folder, device, count, ranks):
    folder = make_folder(device=device)
    cntrl = f"{LANGEVIN}, {GO_ON}, nstlim=5, numexchg=6, ntwx=5"
    assert_same_on_ranks(folder, write_windows(folder, cntrl, range(8, 8 + count)), ranks)
    assert read_log(folder)[1:, :, TRADES].any(axis=0).all()


@pytest.mark.large
def test_cells_travel_between_replicas_that_ranks_divide(make_folder, device):
    folder = make_folder("peptide_water", device)
    write_scaled_starts(folder, PME, (1, 1.001))
    cntrl = (
        f"{PME}, {GO_ON}, ntt=3, gamma_ln=2., ntp=1, barostat=2, mcbarint=3, nstlim=2, numexchg=3, temp0=300."
    )
    assert_same_on_ranks(folder, write_windows(folder, cntrl, (8, 9), "-c start{n}"), (4,))
    assert read_log(folder)[:, :, TRADES].any()


def test_members_on_different_ranks_get_different_seeds(make_folder):
    folder = make_folder()
    folder.ranks = 2
    folder.run(None, write_group(folder, [f"{LANGEVIN}, nstlim=2"] * 4))
    assert len(set(outputs(folder, "restrt").values())) == 4


@pytest.mark.parametrize("ranks", [3, 6])
def test_failed_members_leave_the_other_ranks_running(make_folder, ranks):
    folder = make_folder()
    write_blowing_start(folder, "fast")
    good = f"{GB}, {GO_ON}, nstlim=100"
    flags = write_group(folder, [f"{good}, cut=-1", good, good])
    (folder / "groupfile").write_text(folder.text("groupfile").replace("mdin.1", "mdin.1 -c fast"))
    folder.ranks = ranks
    done = folder.attempt(None, flags)
    assert done.returncode == 3, done.stderr
    assert done.stderr.count("cut=-1") == done.stderr.count("2 of 3 members did not finish") == 1
    assert folder.array("restrt.002", "bornwald_step") == 100


def test_a_failed_replica_stops_the_other_ranks_with_restarts(make_folder):
    folder = make_folder()
    write_blowing_start(folder, "fast")
    flags = write_ladder(folder, f"{LANGEVIN}, {GO_ON}, nstlim=5, numexchg=100")
    (folder / "groupfile").write_text(folder.text("groupfile").replace("mdin.3", "mdin.3 -c fast"))
    folder.ranks = 2
    assert folder.attempt(None, flags).returncode == 3
    assert [folder.array(f"restrt.00{n}", "bornwald_step") for n in range(3)] == [5] * 3


def test_a_refusal_is_said_once(make_folder):
    folder = make_folder()
    folder.ranks = 3
    assert folder.refuse(None, write_group(folder, [GB] * 2, "-o same")).count("name one file") == 1
    flags = write_ladder(folder, f"{LANGEVIN}, numexchg=2", ladder=(300, 310))
    (folder / "groupfile").write_text(folder.text("groupfile").replace("mdin.1", "mdin.1 -c absent"))
    assert folder.refuse(None, flags).count("absent") == 1


def test_ranks_that_cannot_all_read_the_ladder_are_refused(make_folder):
    folder, other = make_folder(), make_folder(name="other")
    flags = [write_ladder(each, f"{LANGEVIN}, numexchg=2", ladder=(300, 310)) for each in (folder, other)][0]
    (other / "mdin.0").unlink()
    folder.ranks = 1
    launch = folder.command(flags)
    done = subprocess.run(
        [*launch, ":", "-wdir", other.path, *launch[1:]],
        cwd=folder.path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 1 and "mdin.0: rank 1 cannot read it" in done.stderr


def test_a_signal_to_one_rank_stops_every_replica(make_folder):
    folder = make_folder()
    folder.ranks = 2
    process = folder.start("", write_ladder(folder, f"{LANGEVIN}, nstlim=5, numexchg=100000000"))
    wait_for(lambda: (folder / "rem.log").exists() and "# exchange" in folder.text("rem.log"), process)
    os.kill(rank_processes(process)[1], signal.SIGTERM)
    message = process.communicate(timeout=300)[1]
    assert process.returncode == 128 + signal.SIGTERM
    assert message.count("stopped by SIGTERM") == len(outputs(folder, "restrt")) == 4
