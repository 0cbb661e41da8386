"""DISANG, DUMPAVE, jar=1 and the &wt ramps."""

import re

import numpy as np
import pytest
from cli_support import GB, GO_ON, PME

FILES = " &wt type='END' /\nDISANG=rst\nDUMPAVE=dump\n"
WELL = "r1=0, r2=5, r3=5, r4=99, rk2=2, rk3=2"
CHECK = "--check -i mdin -p prmtop -c inpcrd"

MIXTURE = """# a comment
 &rst iat=5,95, r1=0., r2=9., r3=10., r4=11., rk2=1., rk3=2., nstep1=2, nstep2=7 /
 &rst iat=-1,-1, igr1=1,2,5,0, igr2=60,61,70, ifvari=1, nstep2=12, ninc=3, imult=1,
      r1a=0, r2a=4, r3a=4, r4a=30, rk2a=9, rk3a=8 /
 &rst iat=-1,30, igr1=80,81,82, ir6=1, ialtd=1, r2=2, r3=3, r4=4 /
 &rst iat=5,30,-1, igr3=90,91, r0=100, k0=20, ir6=0 /
 &rst iresid=1, iat=2,3,3,3, atnam='C','N','CA','C', r0=150., k0=10. /
 &rst iat=2,50,20,70, rstwt=1,-0.5, r1=-9, r2=0, r3=0, r4=9, rk2=1, rk3=1 /
"""
RAMPS = """ &wt type='TEMP0', istep1=0, istep2=12, value1=100., value2=900., iinc=4, imult=1 /
 &wt type='TAUTP', istep1=0, istep2=12, value1=0.2, value2=0.02, iinc=2 /
 &wt type='REST', istep1=0, istep2=12, value1=0.1, value2=1.5 /
"""


def dumping(interval):
    return f" &wt type='DUMPFREQ', istep1={interval} /\n{FILES}"


def numbers(text):
    return np.array(re.findall(r"-?\d+\.?\d*", text), float)


def nmr_lines(folder):
    steps = folder.text().split("A V E R A G E S")[0]
    return numbers("".join(re.findall(r"(?:NMR restraints: Bond|Gen\. Dist\. Coord\.) =.*", steps)))


@pytest.mark.parametrize(
    "keys, cards, restraints",
    [
        ("ntt=1", RAMPS, MIXTURE),
        (
            "",
            "",
            " &rst iat=-1,-1, igr1=1,5, igr2=60,70, fxyz=0,1,0, outxyz=1, r1=-9, r4=9, rk2=1, rk3=1 /\n",
        ),
        ("jar=1", "", " &rst iat=5,95, r2=9, r2a=11, rk2=10 /\n &rst iat=1,50, r0=4, k0=1 /\n"),
        ("jar=1", "", " &rst iat=5,95, r2=9, r2a=11, rk2=1 /\n &rst iat=1,50, r2=4, r3=4 /\n"),
        ("", "", f" &rst iat=-1,-1, igr1=9,2,9, igr2=60,70,70,61, {WELL} /\n"),
        ("jar=1", "", " &rst iat=5,30,95, r2=100, r2a=130, rk2=50 /\n"),
    ],
    ids=[
        "annealing",
        "axes",
        "steered distance",
        "heir of a steered well",
        "repeated atoms",
        "steered angle",
    ],
)
def test_steps_and_files_are_sanders(on_device, amberhome, keys, cards, restraints):
    folder = on_device("peptide_gb")
    (folder / "rst").write_text(restraints)
    folder.sander(amberhome, f"{GB}, {GO_ON}, nmropt=1, nstlim=12, ntpr=1, {keys}", "-O", cards + dumping(2))
    records, lines, dump = folder.records(), nmr_lines(folder), folder.text("dump")
    folder.run()
    assert len(records) == 12
    for ours, theirs in zip(folder.records(), records, strict=True):
        assert ours["RESTRAINT"] == pytest.approx(theirs["RESTRAINT"], abs=2e-3)
        assert ours["EKtot"] == pytest.approx(theirs["EKtot"], abs=1e-2)
    assert nmr_lines(folder) == pytest.approx(lines, abs=3e-3)
    assert numbers(folder.text("dump")) == pytest.approx(numbers(dump), abs=2e-3)
    assert re.sub(r"\d", "0", folder.text("dump")) == re.sub(r"\d", "0", dump)


def test_an_umbrella_goes_on_from_a_restart_bit_for_bit(on_device):
    folder = on_device("peptide_water")
    (folder / "rst").write_text(f" &rst iat=-1,-1, igr1=1,2,5, igr2=90,200,300, {WELL} /\n")
    keys = f"{PME}, {GO_ON}, nmropt=1, ntt=3, gamma_ln=2, ig=1, ntp=1, barostat=2, mcbarint=3, ntwr=4, cut=6"
    folder.run(f"{keys}, nstlim=8", "-O -r whole", dumping(2))
    whole = np.loadtxt(folder / "dump")
    folder.run(f"{keys}, nstlim=4", "-O -r first", dumping(2))
    folder.run(flags="-A -c first -r second")
    assert np.array_equal(folder.array("second"), folder.array("whole"))
    assert list(whole[:, 0]) == [0, 2, 4, 6]
    assert np.array_equal(np.loadtxt(folder / "dump"), np.c_[[0, 2, 0, 2], whole[:, 1]])


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff&RST IAT = 5 , -1\r\n IGR2(2)=95, igr2(1)=60 ! a comment\r\n {WELL.upper()}\r\n&END\r\n",
        f"title\n $rst iat=5,-1,2*0, igr2=60,\n # between\n 95,0, {WELL} $end\n &rst iat=0 /\nnotes",
        ' &rst restraint="distance(5, com(60 95))", r0=5, k0=2 /',
        " &rst restraint=\u2018Distance[:1@C com(60,95)]\u2019, r0=5.d0, k0=2 /",
    ],
)
def test_other_spellings_mean_the_same(gb, text):
    keys = f"{GB}, nmropt=1, nstlim=0"
    gb.run(keys, after=f" &rst iat=5,-1, igr2=60,95, {WELL} /\n")  # in mdin itself
    expected = gb.records()[0]["RESTRAINT"]
    (gb / "a b").write_bytes(text.encode())
    gb.run(keys, after="# a comment\ndisang = a b  ! another\n")
    assert gb.records()[0]["RESTRAINT"] == expected > 1


def test_check_names_each_bad_restraint_with_its_line(gb):
    bad = {
        "iat=1,9999": "there is no atom 9999",
        "iat=5,5": "joined to itself",
        "iat=5": "iat has 1 of",
        "iat=1,-1": "igr2 names no atom",
        "iat=1,-1, igr2=3,0,4": "igr2(2) is 0",
        "iat=1,2, igr1=3,4": "igr1 would have no effect",
        "iat=1,2, atnam='C','N'": "iresid=0",
        "iresid=1, iat=1,2, atnam='C','ZZ'": "no atom ZZ in a residue 2",
        "iat=1,2, rk22=3": "no key rk22. The nearest is rk2",
        "iat=1,2, rk2=1,5": "rk2 takes at most 1",
        "iat=1,2, fxyz=,,0": "fxyz has an empty value",
        "iat=1,2,3,4, rstwt=1, ,-1": "rstwt has an empty value",
        "iat=1,2.5": "whole numbers",
        "iat=1,2, r0=3": "r0 needs k0",
        "iat=1,2, ifvari=1": "needs nstep2",
        "iat=1,2, nstep1=5, nstep2=3": "before it begins",
        "iat=1,2,3,4,5": "planes",
        "iat=1,2,3,4, rjcoef=1,2,3": "J coupling",
        "iat=1,2, ifntyp=1": "time average",
        "restraint='angle(1 2)'": "takes 3 atoms",
        "restraint='distance(1 :ALA@CA)'": "no atom",
        "r2=5": "names no atoms",
        "iat=1,2, r3=4": "may not decrease",
        "iat=1,2,3, r3=5, fxyz=1,1,0": "fxyz",
    }
    good = f" &rst iat=1,2, {WELL} /\n"
    ending = "x &rst iat=1,2 /\n rk2=3\n &rst iat=0 /\n" + good
    (gb / "rst").write_text(good + "".join(f" &rst {keys} /\n" for keys in bad) + ending)
    said = gb.refuse(f"{GB}, nmropt=1", CHECK, dumping(1))
    expected = [*bad.values(), "must begin its line", "outside any &rst", None, "ends the list"]
    for line, words in enumerate(expected, 2):
        assert not words or re.search(rf"rst: line {line}: .*{re.escape(words)}", said), words
    assert "rst: line 1:" not in said


@pytest.mark.parametrize(
    "keys, after, words",
    [
        ("nmropt=1", "DISANG=missing\n", "line 5: DISANG=missing"),
        ("nmropt=1", "DISANG=rst\n &rst iat=1,2 /\n", "Move it to rst"),
        ("nmropt=1", "NOESY=rst\n", "NOESY is not supported"),
        ("nmropt=1", " &wt type='BOND' /\n", "type='BOND' is not supported"),
        ("nmropt=1", dumping(1).replace("=dump", "=rst"), "both DISANG and DUMPAVE"),
        ("nmropt=1", dumping(1).replace("=dump", "=mdout"), "both -o and DUMPAVE"),
        ("jar=1", "", "no line DISANG"),
        ("jar=1", FILES, "no r2a"),
        ("jar=1", " &rst iat=1,9, r2=3, r2a=5, rk3=1 /\n", "rk2, which is 0"),
        ("jar=1", " &rst iat=1,9, r2=3, r2a=5, rk2=1, rk2a=2 /\n", "rk2a must equal rk2"),
        ("jar=1", " &rst iat=1,9, r2=3, r3=4, r2a=5, rk2=1 /\n", "r3 must equal r2"),
        ("jar=1", " &rst iat=1,9, r2=3, r2a=5, rk2=1, ninc=2 /\n", "takes no ninc"),
        ("nmropt=1", "DISANG rst\n", "not of the form DISANG=FILE"),
        ("nmropt=1", "DISNAG=rst\n", "not of the form DISANG=FILE"),
        ("nmropt=1, imin=1, maxcyc=9", " &rst iat=1,2, nstep1=3 /\n", "in a minimisation"),
        ("nmropt=1, imin=1", RAMPS + FILES, "REST that varies"),
    ],
)
def test_what_cannot_be_done_is_refused(gb, keys, after, words):
    (gb / "rst").write_text(f" &rst iat=1,95, {WELL} /\n")
    assert words in gb.refuse(f"{GB}, {keys}", "-O", after)


def test_dumpave_is_kept_like_any_output(gb):
    (gb / "rst").write_text(f" &rst iat=1,95, {WELL} /\n")
    (gb / "dump").write_text("earlier work\n")
    assert "dump: exists" in gb.refuse(f"{GB}, nmropt=1", "", dumping(1))
    (gb / "group").write_text("-O -o a -r a.rst\n-O -o b -r b.rst\n")
    assert "DUMPAVE dump" in gb.refuse(flags="-ng 2 -groupfile group")
    assert "a minimisation writes none" in gb.run(f"{GB}, nmropt=1, imin=1", "-O", dumping(1)).stderr
    assert gb.text("dump") == "earlier work\n"


def test_the_rows_before_a_blow_up_are_written(on_device):
    folder = on_device("peptide_gb")
    (folder / "rst").write_text(" &rst iat=5,95, r0=400, k0=1e6, nstep1=5 /\n")
    done = folder.attempt(f"{GB}, {GO_ON}, nmropt=1, nstlim=20", "-O", dumping(2))
    assert "step 6" in done.stderr
    assert np.loadtxt(folder / "dump").tolist() == [[0, 0], [2, 0], [4, 0]]
