"""What `make install` leaves, as a host's build sees it. The prefix is not the configured one."""

import os
import shlex
import shutil
import subprocess
import zlib

import pytest

# The host has a function with the name of one inside the library.
HOST = """
#include <bornwald.h>
#include <stdio.h>
int error_set(void) { return 0; }
int main(void) { puts(bw_version()); return error_set(); }
"""
CC = shlex.split(os.environ.get("CC") or "cc")


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def pkg_config(prefix, *options):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    return output("pkg-config", *options, "bornwald", env=environment).split()


def exported(*arguments):
    return {
        line.split()[0]
        for line in output("nm", "-P", "--defined-only", *arguments).splitlines()
        if " " in line
    }


def test_only_the_interface_is_exported(prefix):
    for library in prefix.glob("lib/libbornwald*.so"):
        names = exported("-D", library)
        assert "bw_version" in names
        assert {name for name in names if not name.startswith("bw_")} == set()
        assert exported("-g", library.with_suffix(".a")) == names


def test_the_serial_library_has_a_soname_and_no_mpi(prefix):
    assert "soname: [libbornwald.so.0]" in output("readelf", "-d", prefix / "lib/libbornwald.so")
    for name in ("lib/libbornwald.so", "bin/bornwald"):
        assert "libmpi" not in output("readelf", "-d", prefix / name)


def test_the_kernels_are_stored_compressed(prefix, tmp_path):
    if os.environ.get("BORNWALD_CUDA") != "yes":
        pytest.skip("built without nvcc")
    output("objcopy", "-O", "binary", "-j", ".nv_fatbin", prefix / "lib/libbornwald.so", tmp_path / "kernels")
    kernels = (tmp_path / "kernels").read_bytes()
    assert len(zlib.compress(kernels, 1)) > len(kernels) / 2 > 0


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_a_host_builds_with_pkg_config(prefix, tmp_path, static):
    (tmp_path / "host.c").write_text(HOST)
    flags = pkg_config(prefix, "--cflags", "--libs", *["--static"] * static)
    if static:
        flags[flags.index("-lbornwald")] = "-l:libbornwald.a"
    output(*CC, "host.c", *flags, "-o", "host", cwd=tmp_path)
    assert output(tmp_path / "host").split() == pkg_config(prefix, "--modversion")
    assert ("libbornwald.so" in output("readelf", "-d", tmp_path / "host")) != static


def test_a_host_builds_with_cmake(prefix, tmp_path):
    if not shutil.which("cmake"):
        pytest.skip("no CMake")
    (tmp_path / "host.c").write_text(HOST)
    lines = ["cmake_minimum_required(VERSION 3.16)", "project(host C)", "find_package(bornwald 0.1 REQUIRED)"]
    for target in ("bornwald", "static"):
        lines += [f"add_executable({target} host.c)", f"target_link_libraries({target} bornwald::{target})"]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    output("cmake", "-S", ".", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    output("cmake", "--build", "out", cwd=tmp_path)
    for target in ("bornwald", "static"):
        assert output(tmp_path / "out" / target).split() == pkg_config(prefix, "--modversion")


def test_the_programs_and_their_data_are_installed(prefix, dat):
    assert pkg_config(prefix, "--modversion")[0] in output(prefix / "bin/bornwald", "--version")
    assert os.access(prefix / "bin/bornwald-plot", os.X_OK)
    assert (prefix / "include/bornwald.f90").is_file()
    assert (prefix / "share/bornwald/dat/jac/prmtop.xz").read_bytes() == (dat / "jac/prmtop.xz").read_bytes()
