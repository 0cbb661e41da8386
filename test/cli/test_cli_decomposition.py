"""idecomp and gbsa=2: the tables in mdout, their GROUP input, and what is refused."""

import re

import numpy as np
import pytest

GROUPS = "receptor\nRRES 1 5\nEND\nligand\nLRES 6 8\nEND\nlisted\nRES 1 3 6 7\nEND\nEND\n"
POINT = "igb=5, saltcon=0.1, imin=1, maxcyc=1"
NUMBER = re.compile(r" *-?\d+\.\d+")


def tables(text):
    return text[text.index("CHECK DECOMP") : text.rindex("BDC")]


def rows(text):
    found = re.findall(r"^[TSB]DC.*", text, re.M)
    return np.array([NUMBER.findall(row) for row in found], float)


@pytest.mark.parametrize("scheme, gbsa, limit", [(1, 2, 2), (2, 1, 0.002), (3, 2, 4), (4, 0, 0)])
def test_the_tables_are_sanders(on_device, amberhome, scheme, gbsa, limit):
    gb = on_device("peptide_gb")
    (gb / "prmtop").write_text(gb.text("prmtop").replace("CX  ", "CT  "))  # or sander's CA is side chain
    cntrl = f"{POINT}, ntb=0, cut=999, idecomp={scheme}, gbsa={gbsa}"
    gb.sander(amberhome, cntrl, "-O -o expected", GROUPS)
    gb.run(cntrl, after=GROUPS)
    ours, theirs = gb.text(), gb.text("expected")
    layouts = [NUMBER.sub(lambda number: "#" * len(number[0]), tables(text)) for text in (ours, theirs)]
    assert layouts[0] == layouts[1]
    assert rows(ours)[:, :4] == pytest.approx(rows(theirs)[:, :4], abs=1.1e-3)
    assert rows(ours)[:, 4] == pytest.approx(rows(theirs)[:, 4], abs=limit)
    sums = [re.findall(r"(?:INTERNAL|VDWAALS|EEL|EGB) *= *(\S+)", tables(text)) for text in (ours, theirs)]
    assert np.array(sums[0], float) == pytest.approx(np.array(sums[1], float), abs=2e-4)


def test_every_kind_of_single_point_has_the_same_table(on_device):
    folder = on_device("peptide_gb")
    folder.run("igb=5, nstlim=0, ntwx=1, gbsa=2, idecomp=1", "-O -x frame.nc", GROUPS)
    table, area = rows(folder.text()), folder.records()[0]["ESURF"]
    assert table.shape == (15, 5)
    total = re.search(r"CHECK DECOMP - TOTAL.*?ESURF *= *(\S+)", folder.text(), re.S)[1]
    assert 0.005 * float(total) == pytest.approx(area, abs=1e-4)
    for cntrl, flags in (("imin=1", "-O"), ("imin=5", "-O -y frame.nc")):
        done = folder.run(f"igb=5, {cntrl}, gbsa=2, idecomp=1", flags, GROUPS)
        assert done.stderr == ""
        assert rows(folder.text()) == pytest.approx(table, abs=5e-3)


def test_a_number_too_wide_for_its_column_is_printed_whole(gb):
    gb.run(f"{POINT}, intdiel=0.0001, idecomp=1", after=GROUPS)
    large = rows(gb.text())[:, 2]
    gb.run(f"{POINT}, idecomp=1", after=GROUPS)
    assert abs(large).max() > 1e5
    assert large / 1e4 == pytest.approx(rows(gb.text())[:, 2], abs=6e-4)


@pytest.mark.parametrize(
    "groups, listed",
    [
        ("", range(1, 9)),
        ("RES to list\r\n res  2 3\r\n\tRES 8 ! the cap\r\nend\r\n", [2, 3, 8]),
        ("\nRRES 2 3\nEND\n\nLRES 5 5\nEND\nEND\nnotes\n", [2, 3, 5]),
    ],
)
def test_groups_may_be_left_out_or_typed_loosely(gb, groups, listed):
    gb.run(f"{POINT}, idecomp=1", after=GROUPS.replace("1 3 6 7", "1 8"))
    expected = rows(gb.text())[[residue - 1 for residue in listed]]
    gb.run(f"{POINT}, idecomp=1", after=groups)
    assert re.findall(r"^TDC +(\d+)", gb.text(), re.M) == [str(residue) for residue in listed]
    assert rows(gb.text())[: len(listed)] == pytest.approx(expected, abs=1.1e-3)


@pytest.mark.parametrize(
    "cntrl, groups, words",
    [
        ("igb=5, gbsa=2, nstlim=1", "", "gbsa=2 has no force"),
        ("igb=5, gbsa=2, imin=1, maxcyc=2", "", "maxcyc=1"),
        ("igb=5, idecomp=1, nstlim=1", GROUPS, "imin=5"),
        ("idecomp=1, imin=1", GROUPS, "without a cell"),
        (f"{POINT}, idecomp=1, ntr=1", GROUPS, "needs restraintmask"),
        (
            f"{POINT}, idecomp=1",
            GROUPS.replace("6 8", "6 9"),
            "line 9: .* residue 9, but the system has only 8",
        ),
        (f"{POINT}, idecomp=1", GROUPS.replace("6 8", "5 8"), "line 9: .* both the receptor"),
        (f"{POINT}, idecomp=1", GROUPS.replace("RRES 1 5", "ATOM 1 5"), "line 6: .* RRES, LRES or RES"),
        (f"{POINT}, idecomp=1", "receptor\nRRES 1 5\n", "without END"),
        (f"{POINT}, idecomp=1", "r\nRRES 1 5\nEND\nEND\nl\nLRES 6 8\nEND\n", "follows the second END"),
    ],
)
def test_what_has_no_meaning_is_refused(gb, cntrl, groups, words):
    assert re.search(words, gb.refuse(cntrl, after=groups))
