"""`bornwald radii`, and what a run says about radii."""

import csv
import lzma
import re
import subprocess

import numpy as np
import pytest
from gb_cases import FOLDERS, recorded, run, unpack


@pytest.fixture
def work(tmp_path):
    unpack(FOLDERS / "protein", tmp_path)
    return tmp_path


def section(text, flag):
    return re.search(rf"%FLAG {flag}\s*\n%FORMAT.*\n([^%]*)", text)


def set_value(work, flag, atom, value):
    text = (work / "prmtop").read_text()
    start = section(text, flag).start(1) + 81 * ((atom - 1) // 5) + 16 * ((atom - 1) % 5)
    (work / "prmtop").write_text(f"{text[:start]}{value:16.8E}{text[start + 16 :]}")


def radii(bornwald, work, *flags, stdout=subprocess.PIPE):
    return subprocess.run(
        [bornwald, "radii", *flags], cwd=work, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False
    )


def table(done):
    return list(csv.DictReader(done.stdout.splitlines()))


def test_compressed_files_give_the_same_table(bornwald, work):
    (work / "packed").write_bytes(lzma.compress((work / "inpcrd").read_bytes()))
    done = radii(bornwald, work, "-p", FOLDERS / "protein/prmtop.xz", "-c", "packed", "--igb", "5")
    assert (done.returncode, done.stdout) == (0, radii(bornwald, work, "--igb", "5").stdout)
    (work / "packed").write_bytes((work / "packed").read_bytes()[:-20])
    assert "packed: is cut short or damaged" in radii(bornwald, work, "-c", "packed", "--igb", "5").stderr


def test_engulfed_atoms_are_flagged(bornwald, work):
    rows = table(radii(bornwald, work, "--igb", "5", "--csv"))
    oxygen = next(int(row["atom"]) for row in rows if row["name"] == "OG")
    set_value(work, "RADII", oxygen, 2.9)  # a sphere of 2.39 A holds HG's core, but not that of CB
    done = radii(bornwald, work, "--igb", "5", "--csv")
    assert [(row["name"], row["suspect"]) for row in table(done) if row["suspect"]] == [("HG", "engulfed")]
    assert done.returncode == 0 and "is engulfed" in done.stderr


def test_printed_radii_give_sanders_energy(bornwald, device, work):
    done = radii(bornwald, work, "-p", "prmtop", "-c", "inpcrd", "--igb", "5", "--csv", "--device", device)
    assert (done.returncode, done.stderr) == (0, "")
    rows = table(done)
    assert [rows[0][key] for key in ("atom", "name", "residue", "residue_number", "intrinsic")] == [
        "1",
        "N",
        "ALA",
        "1",
        "1.55",
    ]
    assert not any(row["suspect"] for row in rows)
    born = np.array([float(row["effective"]) for row in rows])
    charge = np.array(section((work / "prmtop").read_text(), "CHARGE")[1].split(), float)
    position = np.array((work / "inpcrd").read_text().split("\n", 2)[2].split(), float).reshape(-1, 3)
    r2, product = ((position[:, None] - position) ** 2).sum(axis=2), np.outer(born, born)
    energy = (
        -0.5
        * (1 - 1 / 78.5)
        * (np.outer(charge, charge) / np.sqrt(r2 + product * np.exp(-r2 / (4 * product)))).sum()
    )
    assert energy == pytest.approx(recorded(FOLDERS / "protein")["igb=5"][0][0], abs=2e-3)


def test_suspects_are_flagged_and_warned_of_once(bornwald, work):
    set_value(work, "RADII", 2, 0.3)
    set_value(work, "RADII", 7, 3.2)
    set_value(work, "SCREEN", 7, 0)
    done = radii(bornwald, work, "--igb", "5", "--csv")
    assert done.returncode == 0
    assert {row["atom"]: row["suspect"] for row in table(done) if row["suspect"]} == {
        "2": "small",
        "7": "large screen",
    }
    assert done.stderr.count("warning") == 1
    assert "atom 2 (H1 of ALA 1) has GB radius 0.3 A" in done.stderr
    lines = radii(bornwald, work, "--igb", "5").stdout.splitlines()
    assert lines[2].split()[:5] == ["2", "H1", "ALA", "1", "0.3000"]
    assert lines[2].endswith("small")
    assert lines[-1] == f"Suspects: 2 of {len(lines) - 2}"


def test_an_unusable_born_radius_comes_with_its_table(bornwald, device, work):
    set_value(work, "RADII", 5, 9)
    done = radii(bornwald, work, "--igb", "1", "--rgbmax", "99", "--csv", "--device", device)
    assert done.returncode == 1
    unusable = [row for row in table(done) if "unusable" in row["suspect"]]
    assert unusable
    assert all(float(row["effective"]) < 0 for row in unusable)
    assert f"Born radius of atom {unusable[0]['atom']} " in done.stderr


def test_a_refusal_names_the_file_and_the_atom(bornwald, work):
    set_value(work, "RADII", 2, 0)
    for done in (radii(bornwald, work, "--igb", "1"), run([bornwald, "--device", "cpu"], work, "igb=1")):
        assert done.returncode == 1
        assert re.search(
            r"prmtop.*: atom 2 \(H1 of ALA 1\) has GB radius 0 A.*0\.09.*changeRadii", done.stderr
        )


def test_a_set_that_does_not_suit_the_model(bornwald, work):
    assert "igb=8 is meant for mbondi3" in radii(bornwald, work, "--igb", "8").stderr


def test_offset_reaches_the_model(bornwald, work):
    assert "more than its offset, 1.25 A" in radii(bornwald, work, "--igb", "2", "--offset", "1.25").stderr


def test_names_with_quotes_and_commas(bornwald, work):
    text = (work / "prmtop").read_text()
    (work / "prmtop").write_text(text.replace("N   H1  H2  ", 'N   H5" H,2 ', 1))
    assert [row["name"] for row in table(radii(bornwald, work, "--igb", "5", "--csv"))[:3]] == [
        "N",
        'H5"',
        "H,2",
    ]


@pytest.mark.parametrize(
    "flags", ["", "--igb 6", "--igb", "--igb 5x", "--igb 5 --rgbmax -1", "--igb 5 --frob 1", "--igb 5 -p"]
)
def test_bad_command_lines(bornwald, work, flags):
    done = radii(bornwald, work, *flags.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("bornwald: ")


def test_a_full_disk_is_an_error(bornwald, work):
    with open("/dev/full", "w") as full:
        done = radii(bornwald, work, "--igb", "5", stdout=full)
    assert done.returncode == 1
    assert "standard output" in done.stderr
