"""Exact continuation, and what is left after a signal, a kill, a full disk or a blow-up."""

import re
import resource
import signal
import time

import numpy as np
import pytest
from cli_support import GB, GO_ON, PME, wait_for

ENDLESS = f"{GB}, {GO_ON}, nstlim=5000000000"
LANGEVIN = "ntt=3, gamma_ln=2"
HELD = "ntr=1, restraint_wt=2, restraintmask='@CA'"


@pytest.mark.parametrize(
    "system, cntrl",
    [
        ("peptide_gb", f"{GB}, {LANGEVIN}"),
        ("peptide_gb", f"{GB}, ntt=1, tautp=0.1, nscm=7"),
        ("peptide_gb", f"{GB}, ntt=11, tautp=0.014"),
        ("peptide_water", f"{PME}, {LANGEVIN}, ntp=1, barostat=2, mcbarint=1, iwrap=1, {HELD}"),
        pytest.param(
            "peptide_opc", f"{PME}, ntt=1, ntp=1, taup=0.05, iwrap=1, nscm=7", marks=pytest.mark.large
        ),
    ],
)
def test_two_legs_equal_one_long_run(on_device, system, cntrl):
    folder = on_device(system)
    cntrl += ", ig=11, ntwr=12, ntpr=12, ntwx=6"
    folder.run(f"{cntrl}, tempi=300, t=0.1, nstlim=24", "-O -ref inpcrd -r long -x long.nc -o long.out")
    folder.run(f"{cntrl}, tempi=300, t=0.1, nstlim=12", "-O -ref inpcrd -r half")
    folder.run(f"{cntrl}, {GO_ON}, nstlim=12", "-O -ref inpcrd -c half")
    assert (folder / "restrt").read_bytes() == (folder / "long").read_bytes()
    assert np.array_equal(folder.array("mdcrd"), folder.array("long.nc")[2:])
    assert folder.records()[-1] == {**folder.records("long.out")[-1], "NSTEP": 12}


def test_a_later_leg_keeps_the_pme_grid(water):
    """The cell starts just past a length at which the default grid changes, and shrinks below it."""
    positions, velocities, cell = water.settle(PME)
    scale = 25.001 / cell[:3]
    for molecule in water.molecules():
        positions[molecule] += positions[molecule].mean(axis=0) * (scale - 1)
    water.write_inpcrd(positions, velocities, [25.001] * 3 + [90] * 3)
    cntrl = f"{PME}, {GO_ON}, ntt=1, ntp=1, taup=0.05, pres0=5000, nstlim=2"
    grids = []
    for extra, flags in (("", "-r half"), ("", "-c half"), ("irest=0", "-c half")):
        water.run(f"{cntrl}, {extra}", f"-O {flags}")
        grids.append(re.search(r"NFFT1.*", water.text())[0])
    assert grids[0] == grids[1] != grids[2]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_a_restart_and_closed_files(on_device, number):
    folder = on_device("peptide_gb")
    process = folder.start(f"{ENDLESS}, ntpr=10, ntwx=10")
    wait_for((folder / "mdinfo").exists, process)
    process.send_signal(number)
    said = process.communicate()[1]
    assert process.returncode == 128 + number and number.name in said
    step = int(re.search(r"of step (\d+), is in restrt", said)[1])
    assert len(folder.array("mdcrd")) == step // 10
    assert "unfinished" in folder.text() and "nstlim  = 5000000000" in folder.text()

    folder.run(f"{ENDLESS}, nstlim={step}", "-O -r planned")
    assert (folder / "planned").read_bytes() == (folder / "restrt").read_bytes()


def test_a_signal_reaches_a_run_that_never_prints(gb):
    process = gb.start(f"{ENDLESS}, ntpr=0")
    wait_for(lambda: (gb / "mdout").exists() and "RESULTS" in gb.text(), process)
    process.terminate()
    process.communicate(timeout=120)
    assert process.returncode == 143 and np.isfinite(gb.array("restrt")).all()


def test_a_signal_keeps_what_a_minimisation_has_gained(water):
    process = water.start("imin=1, maxcyc=100000000, drms=0, ntpr=2")
    wait_for(lambda: (water / "mdout").exists() and len(water.cycles()) > 2, process)
    process.terminate()
    process.communicate()
    reached = water.cycles()[-1][1]
    assert process.returncode == 143 and "FINAL RESULTS" not in water.text()
    water.run("imin=1", "-O -c restrt")
    assert water.cycles()[0][1] <= reached


def test_kill_9_at_any_moment_leaves_files_that_open(gb):
    for delay in np.random.default_rng(9).uniform(0, 0.05, 8):
        (gb / "restrt").unlink(missing_ok=True)
        process = gb.start(f"{ENDLESS}, ntwr=1, ntwx=1")
        wait_for((gb / "restrt").exists, process)
        time.sleep(delay)
        process.kill()
        process.communicate()
        times, frames = gb.array("mdcrd", "time"), gb.array("mdcrd")
        frame = np.abs(times - gb.array("restrt", "time")).argmin()
        assert frames[frame] == pytest.approx(gb.array("restrt"), abs=1e-4)
        assert np.abs(frames).max() < 1000
        gb.run(f"{ENDLESS}, nstlim=1", "-O -c restrt -r next")


def limited_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_full_disk_is_an_error_and_leaves_the_last_restart(gb):
    done = gb.attempt(f"{ENDLESS}, ntwx=1, ntwr=5, ntpr=0", preexec_fn=limited_to(30000))
    assert done.returncode == 1 and "mdcrd" in done.stderr
    frames = gb.array("mdcrd")
    assert 15 < len(frames) < 22
    assert frames[len(frames) // 5 * 5 - 1] == pytest.approx(gb.array("restrt"), abs=1e-4)

    good = (gb / "restrt").read_bytes()
    done = gb.attempt(f"{ENDLESS}, nstlim=1", "-O -c restrt -o /dev/null", preexec_fn=limited_to(4000))
    assert done.returncode == 1 and "restrt" in done.stderr
    assert (gb / "restrt").read_bytes() == good


@pytest.mark.parametrize("flag", ["-o", "-e"])
def test_a_full_disk_under_a_text_file_is_noticed(gb, flag):
    done = gb.attempt(f"{ENDLESS}, nstlim=2, ntpr=1, ntwe=1", f"-O {flag} /dev/full")
    assert done.returncode == 1 and "/dev/full: cannot write" in done.stderr


@pytest.mark.parametrize("system, cntrl", [("peptide_gb", "igb=5"), ("peptide_water", "ntc=2, ntf=2")])
def test_a_blow_up_is_explained_and_saves_the_last_good_state(on_device, system, cntrl):
    folder = on_device(system)
    done = folder.attempt(f"{cntrl}, {GO_ON}, dt=0.012, nstlim=2000, ntpr=1")
    assert done.returncode == 3
    assert re.search(r"step \d+", done.stderr) and re.search(r"atom \d+ \(", done.stderr)
    assert "last good state" in done.stderr and "is in restrt." in done.stderr
    assert (
        np.isfinite(folder.array("restrt")).all() and np.isfinite(folder.array("restrt", "velocities")).all()
    )
    assert not re.search(r"\bnan\b|\binf\b|\*\*", folder.text().split("RESULTS")[1].split("ERROR")[0], re.I)


def test_a_blow_up_replaces_neither_its_input_nor_a_regular_restart(gb):
    gb.run(f"{ENDLESS}, nstlim=1")
    good = (gb / "restrt").read_bytes()
    unstable = f"igb=5, {GO_ON}, dt=0.012, nstlim=2000"
    assert "is in restrt.last." in gb.attempt(unstable, "-O -c restrt").stderr
    assert (gb / "restrt").read_bytes() == good
    assert "is in restrt.last2." in gb.attempt(unstable).stderr
    assert (gb / "restrt").read_bytes() == good
    assert "is in new.last." in gb.attempt(f"{unstable}, ntwr=1", "-O -r new").stderr


def test_a_blow_up_leaves_no_file_beside_a_discarded_restart(gb):
    (gb / "sink").symlink_to("/dev/null")
    assert gb.attempt(f"igb=5, {GO_ON}, dt=0.012, nstlim=2000, ntwr=1", "-O -r sink").returncode == 3
    assert not (gb / "sink.last").exists()


def test_a_collapsing_cell_stops_the_run_with_a_usable_state(on_device):
    folder = on_device("peptide_water")
    done = folder.attempt(f"{PME}, {GO_ON}, cut=11.2, ntt=1, ntp=1, pres0=20000, taup=0.2, nstlim=500")
    assert done.returncode == 3 and re.search(r"step \d+.*cell", done.stderr)
    folder.run(f"{PME}, {GO_ON}, cut=8, nstlim=2", "-O -c restrt -r next")


def test_a_repeated_run_writes_the_same_files(on_device):
    folder = on_device("peptide_water")
    cntrl = f"{PME}, {LANGEVIN}, ig=5, tempi=300, ntp=1, nstlim=4, ntpr=2, ntwx=2, ntwv=2, ntwf=2, ntwe=2"
    written = []
    for _ in range(2):
        time.sleep(len(written))  # so that a date in a file would differ
        folder.run(cntrl)
        files = folder.contents()
        for name in ("mdout", "mdinfo"):  # the clock's readings are in comment lines
            files[name] = [line for line in files[name].splitlines() if not line.startswith(b"|")]
        written.append(files)
    assert written[0] == written[1] and {"restrt", "mdcrd", "mdvel", "mdfrc", "mden"} < set(written[0])
