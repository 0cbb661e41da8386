"""Links, pipes, -A and other ways in which a run could lose its own work or an earlier run's."""

import os
import re
import resource
import select
import signal
import subprocess

import numpy as np
import pytest
from cli_support import GB, GO_ON, wait_for
from group_support import LANGEVIN, read_log, write_group, write_ladder

SHORT = f"{GB}, {GO_ON}, nstlim=4, ntwx=2, ntpr=2"
ENDLESS = f"{GB}, {GO_ON}, nstlim=5000000000"


def stop(process, number=signal.SIGTERM):
    """Returns what the process said."""
    process.send_signal(number)
    try:
        return process.communicate(timeout=120)[1]
    finally:
        process.kill()


@pytest.mark.parametrize(
    ("links", "flags", "said"),
    [
        ({"link": "frames"}, "-r link -x frames", "named by both"),
        ({"one": "two", "two": "log"}, "-o log -x one", "named by both"),
        ({"link": "restrt_2"}, "-x link", "named by both"),
        ({"restrt_2": "frames"}, "-x frames", "named by both"),
        ({"link": "gone/restart"}, "-r link", "link: cannot be written"),
        ({"link": "link"}, "-x link", "link: cannot be written"),
        ({}, "-x " + "x" * 300, "cannot be written"),
        ({}, "-x /dev/zero", "cannot write NetCDF"),
    ],
)
def test_a_bad_output_changes_no_file(gb, links, flags, said):
    (gb / "mdout").write_text("a month's work")
    for name, target in links.items():
        (gb / name).symlink_to(target)
    assert said in gb.refuse(f"{SHORT}, ntwr=-2, ntwe=1", f"-O {flags}")


def test_every_output_is_open_before_any_is_emptied(gb):
    cntrl = f"{SHORT}, ioutfm=0, ntwv=1, ntwf=1, ntwe=1"
    gb.run(cntrl)
    said = gb.refuse(cntrl, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (7, 7)))
    assert "Too many open files" in said


def test_no_replica_empties_a_file_unless_all_can_begin(gb):
    flags = write_ladder(gb, f"{LANGEVIN}, nstlim=1, numexchg=1, ntwx=1", ladder=(300, 310))
    gb.run(None, flags)
    (gb / "groupfile").write_text(gb.text("groupfile").rstrip() + " -x /dev/zero\n")
    assert "cannot write NetCDF" in gb.refuse(None, flags)


def test_members_do_not_share_a_file_through_a_chain_of_links(gb):
    flags = write_group(gb, [SHORT] * 2, "-x link{n}")
    (gb / "link000").symlink_to("link001")
    (gb / "link001").symlink_to("frames")
    assert "name one file" in gb.refuse(None, flags)


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU])
def test_a_schedulers_warning_stops_a_run_with_a_restart(gb, number):
    process = gb.start(f"{ENDLESS}, ntpr=1")
    wait_for((gb / "mdinfo").exists, process)
    said = stop(process, number)
    assert process.returncode == 128 + number and number.name in said
    assert gb.array("restrt", "bornwald_step") == int(re.search(r"of step (\d+)", said)[1])


@pytest.mark.parametrize("flag", ["-o", "-x"])
def test_a_full_pipe_does_not_defeat_a_stop(gb, flag):
    os.mkfifo(gb / "pipe")
    ends = [os.open(gb / "pipe", mode | os.O_NONBLOCK) for mode in (os.O_RDONLY, os.O_WRONLY)]
    process = gb.start(f"{ENDLESS}, ntpr=1, ntwx=1, ioutfm=0", f"-O {flag} pipe")
    wait_for(lambda: not select.select([], ends[1:], [], 0)[1], process)
    said = stop(process)
    for end in ends:
        os.close(end)
    assert process.returncode == 143 and "pipe blocked" in said and "is in restrt." in said
    assert gb.array("restrt", "bornwald_step") > 0


def test_a_pipe_without_a_reader_does_not_defeat_a_stop(gb):
    os.mkfifo(gb / "pipe")
    (gb / "mden").write_text("a month's work")
    process = gb.start(f"{ENDLESS}, ntwx=1, ntwe=1, ioutfm=0", "-O -x pipe")
    wait_for((gb / "mdout").exists, process)
    assert "stopped by SIGTERM" in stop(process) and process.returncode == 143
    assert gb.text("mden") == "a month's work" and not (gb / "mdout").exists()


def test_a_failed_mdinfo_is_a_warning(gb):
    gb.run(SHORT, "-O -r clean")
    for name in ("/dev/full", "gone/mdinfo"):
        said = gb.run(SHORT, f"-O -inf {name}").stderr
        assert said.count(f"warning: {name}: cannot") == 1
        assert (gb / "restrt").read_bytes() == (gb / "clean").read_bytes()


def test_a_state_whose_folder_has_gone_is_saved_in_the_working_folder(gb):
    (gb / "scratch").mkdir()
    (gb / "state.last").write_text("an earlier rescue")
    process = gb.start(f"{ENDLESS}, ntpr=1", "-O -r scratch/state")
    wait_for((gb / "mdinfo").exists, process)
    (gb / "scratch").rmdir()
    assert "is in state.last2." in stop(process) and process.returncode == 1
    assert gb.array("state.last2", "bornwald_step") > 0 and gb.text("state.last") == "an earlier rescue"


def test_a_last_restart_that_fails_is_saved_in_the_working_folder(gb):
    gb.run(SHORT)
    assert gb.attempt(SHORT, "-O -r /dev/full").returncode == 1
    assert (gb / "full.last").read_bytes() == (gb / "restrt").read_bytes()


@pytest.mark.parametrize("flags", ["-o /dev/stdout", "-O -o /dev/fd/1", "-O -o stdout"])
def test_standard_output_is_appended_to(gb, flags):
    gb.mdin(SHORT)
    (gb / "log").write_text("the job's first line\n")
    with open(gb / "log", "a") as log:
        subprocess.run(gb.command(flags), cwd=gb.path, stdout=log, check=True)
    assert gb.text("log").startswith("the job's first line\n") and "5.  TIMINGS" in gb.text("log")


@pytest.mark.parametrize("ioutfm", [0, 1])
def test_appended_legs_equal_one_long_run(water, ioutfm):
    cntrl = f"ntc=2, ntf=2, {GO_ON}, ntwr=2, ntpr=2, ntwx=1, ntwv=1, ntwe=2, ioutfm={ioutfm}"
    water.run(f"{cntrl}, nstlim=4", "-suffix long")
    water.run(f"{cntrl}, nstlim=2", "-A")
    first = water.text()
    water.run(f"{cntrl}, nstlim=2", "-A -O -c restrt")
    for name in ("mdcrd", "mdvel", "restrt"):
        assert (water / name).read_bytes() == (water / f"{name}.long").read_bytes()
    assert water.text().startswith(first) and water.text().count("5.  TIMINGS") == 2
    assert len(water.text("mden").splitlines()) == len(water.text("mden.long").splitlines())


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        ("ioutfm=1", "ntwprt=5", "118 atoms, and this run's have 5"),
        ("ioutfm=1", "ntwv=-1", "no velocities"),
        ("ioutfm=1", "ioutfm=0", "it is NetCDF"),
        ("ioutfm=0", "ioutfm=1", "not NetCDF"),
        ("ioutfm=0", "ioutfm=0, ntwprt=50", "whole frames"),
        ("ntwr=-2", "ntwr=-2", "restrt_2: exists"),
    ],
)
def test_nothing_is_appended_to_another_kind_of_file(gb, first, second, said):
    gb.run(f"{SHORT}, {first}")
    assert said in gb.refuse(f"{SHORT}, {second}", "-A")


def test_frames_are_appended_to_sanders(gb, amberhome):
    gb.sander(amberhome, f"{SHORT}, cut=999")
    theirs = gb.array("mdcrd")
    gb.run(SHORT, "-A -c restrt")
    assert np.array_equal(gb.array("mdcrd")[:2], theirs)
    assert np.diff(gb.array("mdcrd", "time")) == pytest.approx([0.004] * 3, abs=1e-4)


def test_the_exchange_log_is_appended_to(gb):
    flags = write_ladder(gb, f"{LANGEVIN}, nstlim=1, numexchg=2", ladder=(300, 310))
    gb.run(None, flags)
    gb.run(None, f"{flags} -A")
    log = read_log(gb)
    assert len(log) == 4 and np.array_equal(log[:2], log[2:])
