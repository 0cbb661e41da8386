"""The example hosts build outside the tree against an installation, and agree with our engine."""

import re
import shutil

import numpy as np
import pytest
from host_support import exported, need, package, run, sanitizer_flags
from systems import copy_system

SOLVENT = {"peptide_water": "ntb=1, cut=8.0", "peptide_gb": "ntb=0, igb=5, cut=999.0"}


@pytest.fixture(scope="module")
def sanitizers(prefix):
    return sanitizer_flags(prefix)


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    return shutil.copytree(prefix / "share/bornwald/examples", tmp_path_factory.mktemp("hosts") / "examples")


def make(target, examples, prefix, sanitizers):
    flags = " ".join(["-Wall -Wextra -Werror", *sanitizers])
    variables = [f"CFLAGS=-std=c99 -pedantic {flags}", f"FFLAGS=-std=f2003 -fcheck=bounds {flags}"]
    run(["make", f"PKG_CONFIG_PATH={prefix}/lib/pkgconfig", *variables, target], examples)
    return examples / target


@pytest.fixture(scope="module")
def minimal(examples, prefix, sanitizers):
    return make("minimal", examples, prefix, sanitizers)


@pytest.fixture(scope="module")
def leapfrog(examples, prefix, sanitizers):
    need("gfortran")
    return make("leapfrog", examples, prefix, sanitizers)


def run_engine(bornwald, folder, device, settings):
    """Returns, for each step, the potential and kinetic energies and the temperature."""
    (folder / "mdin").write_text(f"title\n &cntrl irest=1, ntx=5, ntpr=1, ntxo=1, {settings} /\n")
    run([bornwald, "-O", "--device", device, "-r", "engine.rst7"], folder)
    steps = (folder / "mdout").read_text().split("A V E R A G E S")[0]
    columns = [re.findall(rf"{label} *= *(\S+)", steps) for label in ("EPtot", "EKtot", r"TEMP\(K\)")]
    return np.array(columns, dtype=float).T


def restart_numbers(path):
    return np.array(path.read_text().split("\n", 2)[2].split(), dtype=float)


@pytest.mark.parametrize("name", SOLVENT)
def test_c_host_matches_the_engine(minimal, bornwald, device, name, tmp_path):
    folder = copy_system(name, tmp_path)
    output = run([minimal, "prmtop", "inpcrd", device], folder)
    steps = run_engine(bornwald, folder, device, f"{SOLVENT[name]}, nstlim=20, dt=0.002, ntc=2, ntf=2")
    potentials = [float(each) for each in re.findall(r"potential (\S+)", output)]
    assert potentials == pytest.approx(steps[[0, 19], 0], abs=2e-4 if device == "cpu" else 0.02)
    assert float(re.search(r"temperature (\S+)", output)[1]) == pytest.approx(steps[19, 2], abs=0.011)


@pytest.mark.parametrize("name", SOLVENT)
def test_fortran_host_matches_the_engine(leapfrog, bornwald, device, name, tmp_path):
    folder = copy_system(name, tmp_path)
    table = np.loadtxt(
        run([leapfrog, "prmtop", "inpcrd", "host.rst7", "20", device], folder).splitlines()[1:]
    )
    steps = run_engine(bornwald, folder, device, f"{SOLVENT[name]}, nstlim=20, dt=0.0005, nscm=0")
    # On the CPU, the last printed digit; on a GPU, single precision in sums that are ordered differently.
    assert table[:, 1:3] == pytest.approx(steps[:, :2], abs=2e-4 if device == "cpu" else 0.02)
    expected = restart_numbers(folder / "engine.rst7")
    assert restart_numbers(folder / "host.rst7") == pytest.approx(
        expected, abs=2e-7 if device == "cpu" else 1e-4
    )


@pytest.mark.parametrize("name", SOLVENT)
def test_a_fortran_host_may_trap_exceptions(leapfrog, prefix, sanitizers, device, name, tmp_path):
    folder = copy_system(name, tmp_path)
    flags = [*package(prefix, "--cflags", "--libs", "bornwald-fortran"), *sanitizers]
    sources = [leapfrog.with_name(f"{each}.f90") for each in ("amber_files", "leapfrog")]
    run(["gfortran", "-ffpe-trap=invalid,zero,overflow", *sources, *flags], folder)
    trapping = run(["./a.out", "prmtop", "inpcrd", "trapping.rst7", "2", device], folder)
    assert trapping == run([leapfrog, "prmtop", "inpcrd", "plain.rst7", "2", device], folder)


def test_cmake_and_the_static_library_give_the_same_host(minimal, examples, prefix, sanitizers, tmp_path):
    need("cmake")
    folder = copy_system("peptide_gb", tmp_path)
    flags = f"-DCMAKE_C_FLAGS={' '.join(sanitizers)}"
    run(["cmake", "-S", examples, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", flags], folder)
    run(["cmake", "--build", "build"], folder)
    needs = [flag for flag in package(prefix, "--libs", "--static", "bornwald") if flag != "-lbornwald"]
    run(["cc", f"-I{prefix}/include", examples / "minimal.c", prefix / "lib/libbornwald.a", *needs], folder)
    outputs = {
        run([host, "prmtop", "inpcrd", "cpu"], folder) for host in (minimal, "build/minimal", "./a.out")
    }
    assert len(outputs) == 1


def test_libraries_export_the_header_and_nothing_else(prefix):
    headers = "".join((prefix / "include" / name).read_text() for name in ("bornwald.h", "bornwald_team.h"))
    declared = set(re.findall(r"BW_API[^(;#]*?(bw_\w+)\(", headers))
    for library in ("libbornwald.so", "libbornwald.a"):
        assert exported(prefix / "lib" / library) == declared
