"""A system folder in a library's RPATH would come before the host's own, and break conda's Python."""

import os
import re
import shutil
import subprocess

import pytest


def test_a_distributions_nvcc_leaves_no_system_folder_in_the_rpath(source, tmp_path):
    nvcc = shutil.which(os.environ.get("NVCC") or "nvcc")
    if not nvcc or (source / "config.status").exists():
        pytest.skip("needs nvcc, and a source tree that is not itself configured")
    machine = subprocess.run(
        ["cc", "-dumpmachine"], capture_output=True, text=True, check=True
    ).stdout.strip()
    private = tmp_path / "private"
    private.mkdir()
    wrapper = tmp_path / "nvcc"
    libraries = f"#$ LIBRARIES= -L/usr/lib/{machine} -L/usr/lib -L{private}"
    wrapper.write_text(f"#!/bin/sh\n[ $1 != --dryrun ] || echo '{libraries}'\nexec {nvcc} \"$@\"\n")
    wrapper.chmod(0o755)
    command = [source / "configure", "--quiet", "--without-mpi", "--with-cuda-arch=90", f"NVCC={wrapper}"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    folders = re.findall(r"-rpath,(\S+)", (tmp_path / "Makefile").read_text())
    assert str(private) in folders
    assert not {"/usr/lib", f"/usr/lib/{machine}"} & set(folders)
