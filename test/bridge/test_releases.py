"""What was written against a release, or stored by it, works today. releases/freeze makes the archives."""

import json
import re
import subprocess
import tarfile
from pathlib import Path

import pytest
from host_support import exported, need, package, run, sanitizer_flags
from systems import copy_system

ARCHIVES = sorted(Path(__file__).with_name("releases").glob("*.tar.xz"))
MAY_GROW = ("BW_ENERGY_COUNT", "BW_STATE_COUNT", "BW_TERM_ALL")
SYSTEMS = ("peptide_gb", "peptide_water")
MPIRUN = (
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --timeout 300 -x OMP_NUM_THREADS=1 "
    "--mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none "
    "--mca mpi_yield_when_idle 1"
).split()


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture
def mpi_libraries(prefix):
    if not (prefix / "lib/libbornwald_mpi.so").exists():
        pytest.skip("built without MPI")
    return [*package(prefix, "--libs", "bornwald-mpi"), *sanitizer_flags(prefix)]


@pytest.fixture
def libraries(prefix):
    return [*package(prefix, "--libs", "bornwald"), *sanitizer_flags(prefix)]


def assert_same_numbers(text, expected):
    """To the last printed digit, which rounding may change."""
    found, wanted = (re.findall(r"-?\d+\.\d+", each) for each in (text, expected))
    assert len(found) == len(wanted) > 0, text
    for value, digits in zip(found, wanted):
        assert float(value) == pytest.approx(float(digits), abs=1.5 * 10 ** -len(digits.split(".")[1])), text


def test_there_is_a_release():
    assert ARCHIVES


def test_no_exported_name_has_gone(release, prefix):
    for kept in (release / "exports").iterdir():
        library = next(prefix.glob(f"lib/**/{kept.name}"), None)
        names = set(kept.read_text().split())
        assert names
        if library or not re.search("_mpi|_fortran", kept.name):  # those two may be configured out
            assert names - exported(library) == set(), kept.name


def check_header(compiler, name, release, prefix, folder):
    """The release's prototypes are declared again after today's, so the compiler finds any that differs."""
    text = re.sub(r"/\*.*?\*/", "", (release / "interface" / name).read_text(), flags=re.S)
    prototypes = re.findall(r"^BW_API [^;]*;", text, re.M)
    lines = [f"#include <{name}>"]
    lines += [f"void *uses_{each} = (void *){each};" for each in re.findall(r"(bw_\w+)\(", text)]
    for constant, value in re.findall(r"\b(BW_\w+)(?: =)? (-?[\d.]+)", text):
        relation = ">=" if constant in MAY_GROW else "=="
        lines.append(f'_Static_assert({constant} {relation} {value}, "{constant}");')
    lines.append('_Static_assert(sizeof(bw_error) == sizeof(int) + BW_MESSAGE_SIZE, "bw_error");')
    assert prototypes
    (folder / "check.c").write_text("\n".join(lines + prototypes) + "\n")
    run([compiler, "-fsyntax-only", f"-I{prefix}/include", "check.c"], folder)


def test_no_constant_or_prototype_has_changed(release, prefix, tmp_path):
    check_header("cc", "bornwald.h", release, prefix, tmp_path)


def test_no_mpi_prototype_has_changed(release, prefix, mpi_libraries, tmp_path):
    check_header("mpicc", "bornwald_mpi.h", release, prefix, tmp_path)


def fortran_interface(path):
    """The constants with their values, and the procedures with the names of their arguments."""
    text = re.sub(r"\s*&\n\s*", " ", re.sub("!.*", "", path.read_text()))
    constants = re.findall(r"(BW_\w+) = (-?[\d.]+)", " ".join(re.findall("parameter, public :: (.*)", text)))
    procedures = re.findall(r"(?:function|subroutine) (bw_\w+)\((.*?)\)", text)
    public = set(re.findall(r"\w+", " ".join(re.findall("public :: (.*)", text))))
    return {name: value for name, value in constants + procedures if name in public and name not in MAY_GROW}


@pytest.mark.parametrize("name", ["bornwald.f90", "bornwald_mpi.f90"])
def test_fortran_keeps_its_names(release, prefix, name):
    then, now = (fortran_interface(folder / name) for folder in (release / "interface", prefix / "include"))
    assert then and {key: now.get(key) for key in then} == then


def test_no_flag_has_gone(release, bornwald):
    for kept in (release / "help").iterdir():
        today = run([bornwald, *[kept.name] * (kept.name != "run"), "--help"], release)
        then, now = (set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", x)) for x in (kept.read_text(), today))
        assert then and then - now == set()


def test_the_c_host(release, libraries, tmp_path):
    run(["cc", f"-I{release}/interface", release / "hosts/minimal.c", *libraries], tmp_path)
    for system in SYSTEMS:
        output = run(["./a.out", "prmtop", "inpcrd", "cpu"], copy_system(system, tmp_path))
        assert_same_numbers(output, (release / f"hosts/minimal.{system}").read_text())


@pytest.mark.parametrize("module", ["its own module", "today's module"])
def test_the_fortran_hosts(release, prefix, libraries, module, tmp_path):
    need("gfortran")
    hosts, folder = release / "hosts", release / "interface" if "own" in module else prefix / "include"
    run(["gfortran", "-c", folder / "bornwald.f90"], tmp_path)
    run(["gfortran", hosts / "amber_files.f90", hosts / "leapfrog.f90", "bornwald.o", *libraries], tmp_path)
    for system in SYSTEMS:
        output = run(
            ["./a.out", "prmtop", "inpcrd", f"{system}.rst7", "5", "cpu"], copy_system(system, tmp_path)
        )
        assert_same_numbers(output, (hosts / f"leapfrog.{system}").read_text())
    run(["gfortran", hosts / "conventions.f90", "bornwald.o", *libraries], tmp_path)
    assert run(["./a.out"], tmp_path) == "passed\n"


def test_the_mpi_host_in_c(release, mpi_libraries, tmp_path):
    run(["mpicc", f"-I{release}/interface", release / "hosts/ranks.c", *mpi_libraries], tmp_path)
    output = run(
        [*MPIRUN, "-np", "2", "./a.out", "prmtop", "inpcrd", "cpu"], copy_system("peptide_gb", tmp_path)
    )
    assert_same_numbers(output, (release / "hosts/ranks.peptide_gb").read_text())


def test_the_mpi_host_in_fortran(release, mpi_libraries, tmp_path):
    need("mpifort")
    modules = [release / "interface" / name for name in ("bornwald.f90", "bornwald_mpi.f90")]
    run(["mpifort", *modules, release / "hosts/host.f90", *mpi_libraries], tmp_path)
    output = run(
        [*MPIRUN, "-np", "3", "./a.out", "prmtop", "inpcrd", "-1"], copy_system("peptide_gb", tmp_path)
    )
    results = dict(line.split()[1:] for line in output.splitlines() if line.startswith("ranks"))
    assert float(results["1"]) > 0 and float(results["2"]) == pytest.approx(float(results["1"]), rel=1e-9)


def logged_values(text):
    """Those of the steps that were run or the frames that were scored, by label."""
    values = {}
    results = re.split(r"A V E R A G E S|5\.  TIMINGS", text.split("4.  RESULTS")[1])[0]
    for label, value in re.findall(r"(\S+(?: \S+)?) *= *(-?\d[\d.]*)(?!\S)", results):
        values.setdefault(re.sub(r"^-?[\d.]+ ", "", label), []).append(value)
    return values


@pytest.mark.parametrize("task", ["md", "score"])
def test_stored_restarts_and_trajectories(release, bornwald, task, tmp_path):
    runs = list((release / "runs").iterdir())
    assert runs
    for kept in runs:
        folder = copy_system((kept / "system").read_text().strip(), tmp_path / kept.name)
        files = ["-i", kept / f"{task}.in", "-c", kept / "restart"]
        run([bornwald, "--device", "cpu", *files, *["-y", kept / "trajectory"] * (task == "score")], folder)
        then, now = (logged_values(path.read_text()) for path in (kept / f"{task}.out", folder / "mdout"))
        labels = [label for label, values in then.items() if "." in values[0]]
        assert len(labels) > 7 and now.get("NSTEP") == then.get("NSTEP")
        for label in labels:
            assert_same_numbers(" ".join(now[label]), " ".join(then[label]))


def test_stored_benchmarks(release, bornwald):
    stored = json.loads((release / "bench.json").read_text())["systems"][0]
    flags = "bench peptide_gb --device cpu --steps 20 --stage-steps 2 --json --compare bench.json"
    done = subprocess.run([bornwald, *flags.split()], cwd=release, capture_output=True, text=True)
    assert done.returncode in (0, 4), done.stderr  # 4 means slower, which is no business of a test
    today = json.loads(done.stdout)["systems"][0]
    rows = {row["name"]: row for row in today["comparison"]}
    assert rows["whole step"]["earlier"] == pytest.approx(stored["microseconds"]["mean"])
    assert {stage["name"] for stage in stored["stages"]} <= set(rows)
