"""`bornwald regress`, as a user runs it."""

import json
import lzma
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from scipy.io import netcdf_file
from systems import DATA, copy_system

HERE = Path(__file__).parent
SHIPPED = DATA / "gb"
DIFFERS = 4


@pytest.fixture
def regress(bornwald, tmp_path):
    def run(*arguments, device="cpu", status=0, program=bornwald, **options):
        command = [program, "regress", *arguments, *(["--device", device] if device else [])]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False, **options)
        said = (done.stdout + done.stderr).decode(errors="replace")
        assert done.returncode == status and not re.search("Sanitizer|runtime error", said), said
        return said

    return run


def copy_case(name, folder):
    """With plain files, and all of them in its own folder."""
    shutil.copytree(SHIPPED / name, folder)
    packed = folder / "prmtop.xz" if (folder / "prmtop.xz").exists() else SHIPPED / name / "../prmtop.xz"
    (folder / "prmtop").write_bytes(lzma.decompress(packed.read_bytes()))
    shutil.copyfile(SHIPPED / name / "../inpcrd", folder / "inpcrd")
    return folder


@pytest.fixture
def case(tmp_path):
    return copy_case("peptide/large_radii", tmp_path / "case")


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count == 1
    path.write_text(text)


def verdicts(table):
    return dict(re.findall(r"^(\S.*?) +(?:cpu|gpu\d+) .* (\w+)$", table, re.M))


def unpack(name, folder):
    folder.mkdir()
    with tarfile.open(HERE / "inputs" / f"{name}.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / Path(member.name).name).write_bytes(archive.extractfile(member).read())
    return folder


@pytest.fixture
def sander(amberhome):
    def run(folder, cntrl, after=""):
        (folder / "mdin").write_text(f"NSTEP is a word of this title\n &cntrl {cntrl} /\n{after}")
        if not (folder / "refc").exists():
            shutil.copyfile(folder / "inpcrd", folder / "refc")
        subprocess.run([amberhome / "bin/sander", "-O"], cwd=folder, check=True, capture_output=True)

    return run


@pytest.mark.large
def test_the_shipped_cases_pass(regress, device):
    found = verdicts(regress(device=device))
    assert set(found) == {str(path.parent.relative_to(SHIPPED)) for path in SHIPPED.glob("*/*/mdin")}
    for name, verdict in found.items():
        assert verdict == ("departs" if re.search("engulfed|negative", name) else "passed"), name


def test_unusual_radii_and_their_sweep_pass(regress, device):
    assert "(sweep)" in regress(SHIPPED / "peptide", "--sweep", "2", "--repeats", "1", device=device)


def test_an_installation_needs_no_source_tree(regress, prefix, tmp_path):
    moved = tmp_path / "moved"
    shutil.copytree(prefix / "share/bornwald/dat/gb", moved / "share/bornwald/dat/gb")
    shutil.rmtree(moved / "share/bornwald/dat/gb/lattice")
    (moved / "bin").mkdir()
    found = verdicts(regress(program=shutil.copy(prefix / "bin/bornwald", moved / "bin"), env={"PATH": ""}))
    assert found["peptide/engulfed_hydroxyl"] == "departs" and "lattice/tiles" not in found


def test_every_device_is_the_default(regress, gpu, case):
    assert {"cpu", f"gpu{gpu}"} <= set(re.findall(r"^case +(cpu|gpu\d+)", regress("case", device=None), re.M))


def test_an_engulfed_atom_is_a_known_departure(regress, tmp_path):
    case = copy_case("peptide/engulfed_hydroxyl", tmp_path / "case")
    said = regress("case")
    assert "EGB is -149.2216, and -225.5796 in sander, a difference of 76.36" in said
    assert "atom 15 (HG of SER 2), atom 43 (HH of TYR 4)\n" in said and verdicts(said) == {"case": "departs"}
    edit(case / "mdout", "-225.5796", "-225.4796")  # a departure excuses only its own size
    assert "known departure:" not in regress("case", status=DIFFERS)
    edit(case / "mdout", "-225.4796", "-149.2216")  # as from a program with the right signs
    (case / "mdfrc").unlink()
    assert verdicts(regress("case")) == {"case": "passed"}


def test_a_term_that_differs_is_named(regress, case):
    edit(case / "mdout", r"ANGLE   =         4\.4855", "ANGLE   =         4.4858")
    assert "ANGLE is 4.4855, and 4.4858 in sander" in regress("case", status=DIFFERS)
    regress("case", "--tolerance", "4")
    edit(case / "mdout", "^", "          Amber 20 PMEMD                              2020\n")
    regress("case")
    edit(case / "mdout", r"4\.4858", "******")
    assert "ANGLE is 4.4855, and nan in pmemd" in regress("case", status=DIFFERS)


def test_the_atoms_whose_forces_differ_most_are_named(regress, case):
    with netcdf_file(case / "mdfrc", "a", mmap=False) as file:
        for atom, shift in ((2, 0.1), (14, 0.3), (30, 0.001), (42, 0.2), (50, 0.002)):
            file.variables["forces"][0, atom, 1] += shift
    named = re.findall(r"atom (\d+) \(.*?\) by (\S+)|and (\d) more", regress("case", status=DIFFERS))
    assert named == [("15", "0.3", ""), ("43", "0.2", ""), ("3", "0.1", ""), ("", "", "2")]


def test_a_record_is_a_reference(regress, case):
    (case / "mdout").unlink()
    assert "has no reference" in regress("case", status=1)
    regress("case", "--record")
    assert "-O replaces it" in regress("case", "--record", status=1)
    record = json.loads((case / "reference.json").read_text())
    assert (record["format"], len(record["forces"]), len(record["born_radii"])) == (1, 267, 89)
    record["born_radii"][24] *= 1.00001
    record["atoms"] = 89.0  # as some programs write every number
    (case / "reference.json").write_text(json.dumps(record))
    assert "Born radii differ from the record's: atom 25 (SG of CYS 3)" in regress("case", status=DIFFERS)
    assert "nothing was recorded" in regress("case", "--record", "-O", "--tolerance", "0", status=1)
    assert json.loads((case / "reference.json").read_text()) == record
    regress("case", "--record", "-O")


@pytest.mark.parametrize("stored", sorted(HERE.glob("stored/format-*")), ids=lambda path: path.name)
def test_stored_cases_of_every_format_pass_and_are_read_whole(regress, stored, tmp_path):
    """Never change these folders: users have ones like them."""
    folder = shutil.copytree(stored, tmp_path / "stored")
    assert verdicts(regress("stored")) == {"stored/runs": "passed", "stored/stops": "passed"}
    record = json.loads((folder / "runs/reference.json").read_text())
    record["energies"] = {term: value + 1 for term, value in record["energies"].items()}
    record["forces"][-1] += 1
    record["born_radii"][-1] += 1
    (folder / "runs/reference.json").write_text(json.dumps(record))
    said = regress("stored", status=DIFFERS)
    assert re.findall(r"^ +(.*?) is .* in the record", said, re.M) == list(record["energies"])
    assert len(re.findall("(forces|Born radii) differ from the record's: atom 23 ", said)) == 2
    shutil.copyfile(folder / "stops/reference.json", folder / "runs/reference.json")
    assert "the record stops, but the CPU does not" in regress("stored", status=DIFFERS)


def test_a_failing_draw_is_saved_as_a_case(regress, case, tmp_path):
    """The models' series lacks 1e-7 of the quadrature, which so tight a limit sees."""
    for name in ("mdout", "mdfrc"):
        (case / name).unlink()
    tight = ["--tolerance", "1e-4"]
    said = regress("case", "--sweep", "2", "--seed", "7", *tight, status=DIFFERS)
    saved = tmp_path / "failed-draws/case-seed7-draw2"
    assert f"draw 2 is saved as a case in failed-draws/{saved.name}" in said
    finding = re.search("draw 2: (the Born radii differ from the quadrature's.*)", said)[1]
    assert finding in regress(saved, *tight, status=DIFFERS)
    regress(saved)
    regress("case", "--sweep", "2", "--seed", "7", "--save", "again", *tight, status=DIFFERS)
    regress("case", "--sweep", "2", "--seed", "8", "--save", "again", *tight, status=DIFFERS)
    prmtops = [
        (tmp_path / path / "prmtop").read_text()
        for path in (saved, "again/case-seed7-draw2", "again/case-seed8-draw2", "case")
    ]
    assert prmtops[0] == prmtops[1] and len(set(prmtops)) == 3


def test_a_sweep_keeps_to_its_range(regress, case):
    flags = ["case", "--sweep", "3", "--min-radius"]
    assert "radii from 1 to 1.5 A" in regress(*flags, "1", "--max-radius", "1.5")
    assert re.search(
        "draw 1: atom .* has GB radius 0.05", regress(*flags, ".05", "--max-radius", ".05", status=1)
    )


def test_junit(regress, tmp_path):
    names = ['a <"&é>', os.fsdecode(b"b \xe9\x01"), "c", "d"]
    for name in names[:3]:
        copy_case("peptide/large_radii", tmp_path / "all" / name)
    copy_case("peptide/engulfed_hydroxyl", tmp_path / "all/d")
    edit(tmp_path / "all" / names[1] / "mdout", "4.4855", "5.4855")
    regress("all", "--junit", status=DIFFERS)
    (tmp_path / "all/c/inpcrd").unlink()
    suite = ElementTree.fromstring(regress("all", "--junit", status=1))[0]
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["4", "1", "1"]
    assert [each.get("name") for each in suite] == [f"all/{names[0]}", "all/b ??", "all/c", "all/d"]
    assert [[part.tag for part in each] for each in suite] == [[], ["failure"], ["error"], ["system-out"]]
    assert "ANGLE is" in suite[1][0].get("message") and "all/c/inpcrd" in suite[2][0].text


@pytest.mark.parametrize(
    ("file", "pattern", "replacement", "words"),
    [
        ("mdout", "NSTEP =        0", "NSTEP =       50", "Run it again with ntpr=1"),
        ("mdout", "NSTEP", "", "has no record of energies"),
        ("mdout", "(?s) EELEC.*", "", "is cut short"),
        ("mdout", "4.4855", "4,4855", 'line 3: ANGLE is "4,4855"'),
        ("mdin", "nstlim=0, ntwf=1", "nstlim=9, ntwf=3", "only with imin=0 and ntwf=1"),
        ("mdin", "nstlim=0", "nstlim=0, nrespa=2", "plain ones are compared"),
        ("mdin", "nstlim=0", "imin=1, ntc=2", "with ntc=1"),
        ("mdin", "nstlim=0", "icfe=1, timask1=':1'", "cannot have icfe=1"),
        ("mdin", "igb", "igbb", "case/mdin: line 3"),
        ("reference.json", '"format": 1', '"format": 2', "needs a later release"),
        ("reference.json", '"atoms": 89', '"atoms": 88', "is for 88 atoms"),
        ("reference.json", r'"forces": \[', '"forces": [0,', "a list of 267 numbers"),
        ("reference.json", "(?s)born_radii.*", "", "reference.json: line"),
    ],
)
def test_a_bad_file_is_named(regress, case, file, pattern, replacement, words):
    regress("case", "--record")
    edit(case / file, pattern, replacement)
    assert words in regress("case", status=1)


def test_no_case_is_passed_over(regress, case, tmp_path):
    (case / "heir").mkdir()
    (case / "mdout").rename(case / "heir/mdout")
    copy_case("peptide/large_radii", tmp_path / "elsewhere/deep")
    (case / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "elsewhere")
    assert verdicts(regress("case")) == {"case/heir": "passed", "case/link/deep": "passed"}


def test_a_compressed_record_is_not_superseded_unasked(regress, case):
    regress("case", "--record")
    subprocess.run(["xz", case / "reference.json"], check=True)
    assert "reference.json.xz exists" in regress("case", "--record", status=1)


def test_bad_command_lines(regress, tmp_path):
    assert "Usage" in regress("--help")
    assert "--sweep" in regress("--swep", "3", status=2)
    assert "needs the folder" in regress("--record", status=2)
    assert "holds no case" in regress(".", status=1)
    assert "nowhere: cannot list it" in regress("nowhere", status=1)
    regress(SHIPPED, device="99", status=1)


@pytest.mark.parametrize(
    ("system", "cntrl"),
    [
        ("peptide_gb", "igb=8, imin=1, maxcyc=3, gbsa=1"),
        ("peptide_gb", "igb=5, nstlim=0, alpb=1, arad=7, saltcon=0.2, intdiel=2"),
        ("peptide_gb", "igb=5, nstlim=2, ntpr=1, ntwf=1, ioutfm=0, irest=1, ntx=5, ntc=2, ntf=2"),
        ("peptide_opc", "nstlim=1, ntwf=1, ntr=1, restraint_wt=1, restraintmask='@CA'"),
    ],
)
def test_any_run_of_sander_is_a_reference(regress, sander, tmp_path, system, cntrl):
    sander(copy_system(system, tmp_path / "case"), cntrl)
    assert verdicts(regress("case")) == {"case": "passed"}


def test_a_series_of_torsions_is_a_known_departure(regress, sander, tmp_path):
    case = unpack("engulfed_without_warning", tmp_path / "case")
    edit(case / "prmtop", r"(DIHEDRAL_PERIODICITY.*\n.*\n ) ", r"\1-")
    sander(case, "igb=6, nstlim=0, ntwf=1")
    assert re.search("1-4 EEL is 24.6664, and 8.2529 .*negative periodicity: atom 5 ", regress("case"))


def test_a_restrained_extra_point_is_a_known_departure(regress, sander, tmp_path):
    case = unpack("rms_with_extra_points", tmp_path / "case")
    shutil.copyfile(case / "inpcrd", case / "refc")
    edit(case / "refc", r"((?:.*\n){15}.{7}).", r"\g<1>0")  # moves the point
    sander(case, "nstlim=0, ntwf=1, ntr=1, restraint_wt=1000, restraintmask=':4'")
    assert re.search(r"RESTRAINT is .*restraints on extra points: atom 27 \(EPW of WAT 4\)", regress("case"))


def test_a_coarse_pme_grid_is_a_known_departure(regress, sander, tmp_path):
    case = copy_system("peptide_water", tmp_path / "case")
    sander(case, "nstlim=0, ntwf=1", " &ewald nfft1=16, nfft2=15, nfft3=15 /\n")
    assert re.search(r"so coarse a PME grid differently, so the forces .* by 0.0025", regress("case"))
    with netcdf_file(case / "mdfrc", "a", mmap=False) as file:
        file.variables["forces"][0, 6, 0] += 1
    assert re.search(r"\n +the forces differ from sander's: atom 7 [^,]*\n", regress("case", status=DIFFERS))
