"""Files that sander runs, however odd their unused parts, give the energy of a clean file."""

import re

import pytest
from cli_support import GB, PME

POINT = "imin=1, maxcyc=1"
HOLD = "ntr=1, restraint_wt=1"


def edit(folder, name, pattern, replacement):
    text, count = re.subn(pattern, replacement, folder.text(name), count=1)
    assert count == 1
    (folder / name).write_text(text)


def energy(folder, cntrl, flags="-O"):
    return folder.run(f"{cntrl}, {POINT}", flags).stderr, folder.cycles()[0][1]


def test_a_box_in_radians_stops_only_a_periodic_run(water):
    vacuum = f"ntb=0, cut=9, {HOLD}, restraintmask=':1'"
    clean = energy(water, vacuum, "-O -ref inpcrd")
    edit(water, "inpcrd", r"(  90\.0000000){3}", "5156.6201562" * 3)
    assert energy(water, vacuum, "-O -ref inpcrd") == clean
    water.run("imin=5, ntb=0, cut=9", "-O -y inpcrd")
    assert "no periodic cell" in water.refuse(PME)


def test_damaged_radii_stop_only_generalized_born(gb):
    _, clean = energy(gb, "ntb=0")
    edit(gb, "prmtop", r"(%FLAG RADII *\n.*\n).{16}", r"\1" + "*" * 16)
    said, value = energy(gb, "ntb=0")
    assert value == clean and "RADII is left out" in said
    assert "RADII is left out: line" in gb.refuse(GB)


def test_a_guessed_element_gets_a_warning(gb):
    _, clean = energy(gb, "igb=8")
    edit(gb, "prmtop", "ATOMIC_NUMBER", "NOT_READ")
    said, value = energy(gb, "igb=8")
    assert value == clean and "was guessed" in said and "was guessed" in gb.text()


def test_group_input_takes_a_topology_from_a_pipe(gb):
    group = "backbone\n1.0\nFIND\n* * M *\nSEARCH\nRES 1 3\nEND\nEND\n"
    matches = []
    for flags in ("", "-p /dev/stdin"):
        gb.run(f"{GB}, {POINT}, ntr=1", f"-O -ref inpcrd {flags}", group, input=gb.text("prmtop"))
        matches.append(int(re.search(r"matches +(\d+)", gb.text())[1]))
    assert matches[0] == matches[1] > 0


@pytest.mark.parametrize(("from_ref", "sanders_count"), [(0, 8), (1, 2)])
def test_a_mask_measures_distances_where_sander_does(gb, from_ref, sanders_count):
    lines = gb.text("inpcrd").split("\n")
    lines[2] = "".join(f"{float(x) + 30:12.7f}" for x in lines[2].split())
    (gb / "refc").write_text("\n".join(lines))
    gb.run(f"{GB}, {POINT}, {HOLD}, restraintmask='@1<@4', mask_from_ref={from_ref}")
    assert int(re.search(r"matches +(\d+)", gb.text())[1]) == sanders_count


def test_every_key_of_sander_is_known(water, amberhome):
    """Fortran answers =? with the namelist's keys and values."""
    water.sander(amberhome, "=?\n nstlim=0", after="&ewald\n =?\n /\n")
    for namelist, least in (("cntrl", 250), ("ewald", 30)):
        listing = re.search(rf"^&{namelist.upper()}\n(.*?)^ /", water.text(), re.S | re.M)[1]
        keys = re.findall(r"^ (\w+)=", listing, re.M)
        assert len(keys) > least
        for first in range(0, len(keys), 25):  # a check lists only so many problems
            given = ", ".join(f"{key}=0" for key in keys[first : first + 25])
            cntrl, after = (given, "") if namelist == "cntrl" else ("", f"&ewald {given} /\n")
            said = water.attempt(cntrl, "--check -i mdin", after).stderr
            assert not re.search("has no key|belongs in", said)
