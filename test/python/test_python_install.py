"""pip installs the package from a wheel and from a git URL, and each works outside the checkout."""

import os
import re
import shutil
import subprocess
import sys

import pytest

SCRIPT = """
import bornwald
assert "site-packages" in bornwald.__file__
for name, solvent in ("peptide_water", {}), ("peptide_gb", {"solvent": "gb", "gb_model": 5}):
    folder = bornwald.copy_example(name, name)
    system = bornwald.System.from_prmtop(folder / "prmtop")
    start = system.read_restart(folder / "inpcrd")
    options = bornwald.Options(**solvent)
    context = bornwald.Context(system, options, start.positions, start.velocities, start.cell, device="cpu")
    context.advance(2)
    print(context.results.potential_energy)
"""


def run(command, folder, **variables):
    """As a user would, with none of the tests' variables."""
    clean = {name: value for name, value in os.environ.items() if not re.match("BORNWALD|PYTHON|MAKE", name)}
    done = subprocess.run(command, cwd=folder, env=clean | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    run([sys.executable, "-m", "venv", folder], folder)
    if subprocess.run([folder / "bin/pip", "download", "-q", "--retries=1", "numpy"], cwd=folder).returncode:
        pytest.skip("pip reaches no package index")
    return folder


@pytest.fixture
def pip(environment):
    yield environment / "bin/pip"
    run([environment / "bin/pip", "uninstall", "-y", "bornwald"], environment)


def check_installation(environment, folder):
    energies = run([environment / "bin/python", "-c", SCRIPT], folder).split()
    systems = {"peptide_water": "ntb=1, cut=8", "peptide_gb": "ntb=0, igb=5, cut=999"}
    for (name, keys), energy in zip(systems.items(), energies, strict=True):
        (folder / name / "mdin").write_text(f"title\n &cntrl irest=1, ntx=5, nstlim=2, ntpr=2, {keys} /\n")
        run([environment / "bin/bornwald", "--device", "cpu"], folder / name)
        logged = re.search(r"EPtot *= *(\S+)", (folder / name / "mdout").read_text())[1]
        assert float(energy) == pytest.approx(float(logged), abs=1e-4)
    assert next(environment.glob("lib/*/site-packages/bornwald/py.typed"))


def test_a_wheel_of_this_build(environment, pip, source, bornwald, tmp_path):
    build = bornwald.parents[1]
    if not (build / "Makefile").exists():
        pytest.skip("$BORNWALD is not in a build folder")
    run([pip, "wheel", "--no-deps", source], tmp_path, BORNWALD_BUILD=str(build))
    run([pip, "install", "--no-compile", *tmp_path.glob("bornwald-*-py3-none-linux_*.whl")], tmp_path)
    check_installation(environment, tmp_path)

    # The manual's first example, cut down to one step.
    example = re.search(r"```python\n(.*?)```", (source / "docs/python.md").read_text(), re.S)[1]
    assert len(example.splitlines()) <= 10
    brief = example.replace("range(10)", "range(1)").replace("2500", "1")
    output = run([environment / "bin/python", "-c", brief], tmp_path, CUDA_VISIBLE_DEVICES="")
    assert 280 < float(output.split()[1]) < 320


def test_a_git_url(environment, pip, source, tmp_path):
    clone = tmp_path / "repository"
    for name in ("build-aux", "include", "src", "dat"):
        shutil.copytree(source / name, clone / name)
    for (
        name
    ) in "configure configure.ac Makefile.in pyproject.toml README.md LICENSE AUTHORS .gitignore".split():
        shutil.copy(source / name, clone)
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test"):
        run(["git", *command.split()], clone)
    quickly = "--without-cuda CFLAGS=-O0"
    run([pip, "install", "--no-compile", f"git+{clone.as_uri()}"], tmp_path, BORNWALD_CONFIGURE=quickly)
    shutil.rmtree(clone)
    check_installation(environment, tmp_path)
    assert "jac" in run([environment / "bin/bornwald", "bench", "--list"], tmp_path)
