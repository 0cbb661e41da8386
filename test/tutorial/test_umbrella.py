"""Runs the commands of docs/umbrella.md, with fewer steps."""

import os
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest

SHORT = {
    "nstlim=20000,": "nstlim=1500,",
    "--pull-steps 10000": "--pull-steps 1000",
    "numexchg=500,": "numexchg=8,",
    "nstlim=20000000,": "nstlim=25000,",
    "--stride 2": "--stride 1 --least 2",
}


def test_the_walk_through_runs(bornwald, amberhome, source, tmp_path):
    fetch = [sys.executable, "-m", "venv", "--system-site-packages", "probe"]
    subprocess.run(fetch, cwd=tmp_path, check=True)
    fetch = [tmp_path / "probe/bin/pip", "download", "-q", "--retries=1", "--no-deps", "pymbar"]
    if subprocess.run(fetch, cwd=tmp_path).returncode:
        pytest.skip("pip reaches no package index")

    page = (source / "docs" / "umbrella.md").read_text(encoding="utf-8")
    script = "\n".join(re.findall(r"^```sh\n(.*?)^```$", page, flags=re.MULTILINE | re.DOTALL))
    for long, short in SHORT.items():
        assert script.count(long) == 1, long
        script = script.replace(long, short)
    # The page's environment is the one above, so that pip need not fetch SciPy and Matplotlib.
    script = script.replace("python3 -m venv mbar\n", "ln -s probe mbar\n")
    programs = (
        f'bornwald() {{ {shlex.quote(str(bornwald))} --device cpu "$@"; }}\n'
        f'python3() {{ {shlex.quote(sys.executable)} "$@"; }}\n'
    )
    variables = {
        "PATH": f"{os.environ['PATH']}:{amberhome / 'bin'}",
        "SCRIPTS": str(source / "examples/umbrella"),
    }
    done = subprocess.run(
        ["bash", "-eu", "-c", programs + script],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr

    assert " T " in (tmp_path / "rem.log").read_text().split("# exchange")[-1]
    assert "%UP" in (tmp_path / "rates.dat").read_text()
    assert (tmp_path / "umbrella.png").read_bytes().startswith(b"\x89PNG")
    phi, energy, _, unbiased, _ = np.loadtxt(tmp_path / "profile.dat").T
    assert phi.tolist() == list(range(-175, 180, 10))
    # 8 ps a window give the profile to about 1 kcal/mol: enough for its deepest well and highest barrier.
    assert -170 < phi[np.nanargmin(energy)] < -60 and 110 < phi[np.nanargmax(energy)] < 140
    assert np.nanmax(energy) == pytest.approx(15.2, abs=3)
    assert np.nanmax(np.abs(energy - unbiased)) < 1
