"""The Fortran module follows the header, takes either size of integer, and serves two threads."""

import shutil
import subprocess
import sys

import pytest
from host_support import need, package, run, sanitizer_flags

GFORTRAN = ["gfortran", "-std=f2003", "-Wall", "-Werror"]


def test_the_generated_files_are_current(source):
    run([sys.executable, "-B", "tools/generate-bindings", "--check"], source)


@pytest.fixture
def extend(source, tmp_path):
    """Adds declarations to the header in a copy of the tree, and runs the generator there."""
    for folder in ("tools", "include", "src/bridge", "src/python"):
        shutil.copytree(source / folder, tmp_path / folder)

    def generate(declarations, *flags):
        header = (source / "include/bornwald.h").read_text()
        (tmp_path / "include/bornwald.h").write_text(header + declarations)
        command = [sys.executable, "tools/generate-bindings", *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return generate


def test_new_declarations_reach_the_module(extend, tmp_path):
    need("gfortran")
    new = """typedef int (*bw_hook)(void *data, const double *positions);
        enum { BW_NEW_THING = 7 };
        BW_API bw_status bw_new_call(bw_context *context, int count, const int *map, float *out,
                                     bw_hook hook, void *data, bw_error *error);"""
    assert "run tools/generate-bindings" in extend(new, "--check").stderr
    assert extend(new).returncode == 0 and extend(new, "--check").returncode == 0
    (tmp_path / "host.f90").write_text("use bornwald, only: bw_new_call, BW_NEW_THING\nend\n")
    run([*GFORTRAN, "-fsyntax-only", "src/bridge/bornwald.f90", "host.f90"], tmp_path)
    assert "to_c(map - 1)" in (tmp_path / "src/bridge/bornwald.f90").read_text().split("bw_new_call(")[1]


@pytest.mark.parametrize(
    "declaration, words",
    [
        ("BW_API bw_status bw_new(int count, const int *atoms, bw_error *error);", "ATOMS_PER_TERM"),
        ("BW_API bw_status bw_new(int count, const int *owners, bw_error *error);", "COUNTING_FROM_1"),
        ("BW_API bw_status bw_new(double cell[6]);", "cell[6]"),
        ("enum { BW_NEW };", "BW_NAME = number"),
        ("int bw_new(void);", "BW_API"),
    ],
)
def test_the_generator_never_guesses(extend, declaration, words):
    done = extend(declaration)
    assert done.returncode == 1 and words in done.stderr


@pytest.mark.parametrize("host", ["conventions.f90", "analyses.f90", "alchemy.f90"])
def test_hosts_of_the_installed_module(prefix, source, tmp_path, host, device):
    need("gfortran")
    if not (prefix / "lib/pkgconfig/bornwald-fortran.pc").exists():
        pytest.skip("built without Fortran")
    flags = [*package(prefix, "--cflags", "--libs", "bornwald-fortran"), *sanitizer_flags(prefix)]
    run([*GFORTRAN, source / "test/bridge" / host, *flags], tmp_path)
    gpu = [] if device == "cpu" else [device]
    assert run(["./a.out", *gpu], tmp_path) == "passed\n"


def build_with_the_source(host, flag, prefix, folder):
    need("gfortran")
    flags = [flag, *package(prefix, "--libs", "bornwald"), *sanitizer_flags(prefix)]
    run([*GFORTRAN, prefix / "include/bornwald.f90", host, *flags], folder)


def test_conventions_with_long_integers(prefix, source, tmp_path):
    build_with_the_source(source / "test/bridge/conventions.f90", "-fdefault-integer-8", prefix, tmp_path)
    assert run(["./a.out"], tmp_path) == "passed\n"


def test_texts_from_two_threads(prefix, source, tmp_path):
    build_with_the_source(source / "test/bridge/threads.f90", "-fopenmp", prefix, tmp_path)
    assert run(["./a.out"], tmp_path) == "passed\n"
    assert " slen." not in run(["nm", "a.out"], tmp_path)  # gfortran's static length of a text result
