"""Flags, --check, and input that is refused with a clear message and no damage."""

import os
import subprocess

import numpy as np
import pytest
from cli_support import GB, GO_ON, PME

SHORT = f"{GB}, {GO_ON}, nstlim=2, ntwx=1"


def test_help_and_version(gb):
    assert all(flag in gb.run(flags="--help").stdout for flag in ("-ref", "--device", "--check", "-O"))
    version = gb.run(flags="--version").stdout
    assert version.startswith("bornwald ") and "compiler: " in version and "CUDA: " in version
    assert not (gb / "mdout").exists()


@pytest.mark.parametrize(
    "flags, said",
    [
        ("--devise cpu", "The nearest is --device"),
        ("--device gpu", "auto, cpu or"),
        ("--threads=0", "from 1 to"),
        ("-o", "-o needs a value"),
        ("-o -p prmtop", "-o needs a value"),
        ("-cpin cpin", "constant pH"),
        ("stray", "unknown argument stray"),
        ("--check=yes", "--check takes no value"),
    ],
)
def test_bad_command_lines(gb, flags, said):
    done = gb.attempt(SHORT, flags)
    assert done.returncode == 2 and said in done.stderr


def test_a_missing_gpu_is_an_error_and_auto_says_so(gb):
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    assert "GPU" in gb.refuse(SHORT, "--device 99", env=hidden)
    if os.environ.get("BORNWALD_CUDA") != "emulator":
        assert "running on the CPU" in gb.run(SHORT, "--device auto", env=hidden).stderr
        assert "Device: CPU" in gb.text()


def test_default_names_and_suffix(gb):
    before = set(gb.contents())
    assert gb.run(SHORT, "").stderr == ""
    assert set(gb.contents()) - before == {"mdout", "restrt", "mdcrd", "mdinfo"}
    gb.run(SHORT, "-suffix 2 -x named.nc")
    assert {"mdout.2", "restrt.2", "mdinfo.2", "named.nc"} < set(gb.contents())


@pytest.mark.parametrize("name", ["mdout", "restrt", "mdcrd", "mdvel", "mdfrc", "mden", "restrt_2"])
def test_nothing_is_overwritten_without_the_flag(gb, name):
    cntrl = f"{SHORT}, ntwv=1, ntwf=1, ntwe=1, ntwr=-1"
    (gb / name).write_text("a month's work")
    assert f"{name}: exists" in gb.refuse(cntrl, "")
    gb.run(cntrl, "-O")
    assert (gb / name).read_bytes() != b"a month's work"


def test_an_old_mdinfo_neither_stops_a_run_nor_is_lost(gb):
    (gb / "mdinfo").write_text("of the last run")
    assert "mdinfo: exists" in gb.run(SHORT, "").stderr
    assert gb.text("mdinfo") == "of the last run"


@pytest.mark.parametrize(
    "flags",
    ["-o prmtop", "-x ./inpcrd", "-x link", "-o same -x ./same", "-r inpcrd -ref inpcrd", "-inf mdin"],
)
def test_no_output_falls_on_another_file(gb, flags):
    (gb / "link").symlink_to("prmtop")
    assert "named by both" in gb.refuse(SHORT, f"-O {flags}")


def test_a_restart_may_replace_its_own_input(gb):
    gb.run(SHORT)
    first = gb.array("restrt", "time")
    gb.run(SHORT, "-O -c restrt")
    assert gb.array("restrt", "time") == pytest.approx(first + 0.004)


def test_unwritable_outputs_are_found_before_the_run(gb):
    gb.run(SHORT)
    assert "nowhere/restrt: cannot be written" in gb.refuse(SHORT, "-O -r nowhere/restrt")
    assert "is a folder" in gb.refuse(SHORT, "-O -x .")


def test_output_may_be_discarded_or_piped(gb):
    done = gb.run(f"{SHORT}, ntpr=1", "-o stdout -r /dev/null -inf /dev/null")
    assert "NSTEP =        2" in done.stdout and not (gb / "stdout").exists()


@pytest.mark.parametrize(
    "cntrl, flags, said",
    [
        ("igb=5, gama_ln=1", "", "gamma_ln"),
        ("igb=5", "-p absent", "absent"),
        ("igb=5", "-c prmtop", "prmtop"),
        ("igb=5", "-i prmtop", "&cntrl"),
        ("ntb=1", "", "no periodic box"),
        ("igb=5, ntwx=1, ntwprt=500", "", "only 118 atoms"),
        ("igb=5, lj1264=1", "", "LENNARD_JONES_CCOEF"),
        ("igb=5, imin=5", "-y absent", "-y"),
        ("igb=5, ntr=1, restraint_wt=1, restraintmask=':1'", "", "-ref"),
        ("igb=5, ntr=1, restraint_wt=1, restraintmask=':WAT'", "-ref inpcrd", "matches no atom"),
        ("igb=5, ntr=1, restraint_wt=1, restraintmask='(:1'", "-ref inpcrd", "line 3: restraintmask"),
    ],
)
def test_refused_input_leaves_earlier_results(gb, cntrl, flags, said):
    gb.run(SHORT)
    assert said in gb.refuse(cntrl, f"-O {flags}")


def test_missing_velocities(gb):
    gb.write_inpcrd(gb.settle(GB)[0])
    assert "no velocities" in gb.refuse(SHORT)


@pytest.mark.parametrize("start", [GO_ON, "irest=0"])
def test_coincident_atoms_are_refused_before_any_file_is_opened(on_device, start):
    folder = on_device("peptide_water")
    positions, velocities, cell = folder.settle(PME)
    positions[-3:] = positions[-6:-3]
    folder.write_inpcrd(positions, velocities, cell)
    assert "of WAT" in folder.refuse(f"{PME}, {start}, nstlim=2")


def test_a_molecule_split_by_wrapping_is_joined_or_named(water):
    positions, velocities, cell = water.settle(PME)
    whole = positions[-1].copy()
    positions[-1, 0] += cell[0]
    water.write_inpcrd(positions, velocities, cell)
    assert np.abs(water.settle(PME)[0][-1] - whole).max() < 0.5
    water.write_inpcrd(positions, velocities, cell)
    for cntrl in ("ntb=0, igb=0, cut=99, nstlim=1", "imin=1, ntr=1, restraint_wt=1, restraintmask=':1'"):
        said = water.refuse(cntrl, "-O -ref inpcrd")
        assert "split across the cell" in said and f"atom {len(positions)} (H2 of WAT" in said


def test_a_stretched_bond_may_be_minimised_but_not_run(gb):
    positions = gb.settle(GB)[0]
    outward = positions[0] - positions.mean(axis=0)
    positions[0] += 8 * outward / np.linalg.norm(outward)
    gb.write_inpcrd(positions)
    assert "atom 1 (" in gb.refuse(f"{GB}, nstlim=1")
    assert "warning: inpcrd: the bond" in gb.run("igb=5, imin=1, maxcyc=2").stderr


def test_check_writes_nothing_and_reads_only_what_is_named(gb):
    before = gb.contents()
    assert "No problems" in gb.run(SHORT, "--check -i mdin -p prmtop -c inpcrd").stdout
    assert gb.contents() == before
    gb.run("ntb=1, ntr=1, restraint_wt=1, restraintmask=':WAT'", "--check -i mdin")
    assert "matches no atom" in gb.refuse(flags="--check -i mdin -p prmtop")
    (gb / "mdin").unlink()
    gb.run(flags="--check -p prmtop -c inpcrd")


def test_check_names_every_problem(gb):
    said = gb.refuse(
        "ntb=1, nstlin=5,\n ifqnt=1,\n dt=fast,\n ntr=1, restraintmask=':99', ntf=2, nmropt=1",
        "--check -i mdin -p prmtop -c inpcrd",
        " &wt type='BOND', value1=1 /\n",
    )
    expected = ["line 3: &cntrl has no key nstlin", "line 4: ifqnt=1", "line 5: dt=fast", "BOND", "ntf=2"]
    for part in [*expected, "no periodic box", "matches no atom"]:
        assert part in said


def test_check_knows_the_cell(water):
    assert "cut" in water.refuse("cut=15.", "--check -i mdin -p prmtop -c inpcrd")


def test_no_arguments_in_an_empty_folder_gives_the_help(bornwald, tmp_path):
    done = subprocess.run([bornwald], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "Usage" in done.stdout
