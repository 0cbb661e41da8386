"""Building and running hosts against an installation."""

import os
import shutil
import subprocess

import pytest


def run(command, folder):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def need(program):
    if not shutil.which(program):
        pytest.skip(f"there is no {program}")


def package(prefix, *arguments):
    return run(["env", f"PKG_CONFIG_PATH={prefix}/lib/pkgconfig", "pkg-config", *arguments], prefix).split()


def sanitizer_flags(prefix):
    """A host of a library with sanitizers needs them too."""
    return [flag for flag in package(prefix, "--libs", "--static", "bornwald") if "sanitize" in flag]


def exported(library):
    flag = "--dynamic" if library.suffix == ".so" else "--extern-only"
    symbols = run(["nm", flag, "--defined-only", "--format=just-symbols", library], library.parent).split()
    return {each for each in symbols if not each.endswith(":")}
