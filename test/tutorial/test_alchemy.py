"""Unmodified alchemlyb reads mdout; and the commands of docs/alchemy.md run, with fewer steps."""

import fcntl
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from mutation import MUTATION, TI
from systems import copy_system

ALCHEMLYB = "alchemlyb==2.5.0"
SHORT = {
    "maxcyc=200,": "maxcyc=40,",
    "nstlim=8000,": "nstlim=100,",
    "nstlim=250, numexchg=180, ntpr=50,": "nstlim=12, numexchg=2, ntpr=2,",
    "python3 -m venv analysis\nanalysis/bin/pip install alchemlyb\n": "",
}
READ = """
import json
from alchemlyb.parsing import amber
tables = amber.extract("mdout", T=310)
print(json.dumps({key: table.reset_index().to_numpy().tolist() for key, table in tables.items()}))
"""


@pytest.fixture(scope="session")
def analysis():
    """An environment with alchemlyb, which is kept for later runs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bornwald"
    folder = cache / ALCHEMLYB.replace("==", "-")
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            if subprocess.run([folder / "bin/pip", "install", "-q", "--retries=1", ALCHEMLYB]).returncode:
                pytest.skip(f"pip cannot install {ALCHEMLYB}")
            (folder / "complete").touch()
    return folder


def test_alchemlyb_reads_what_was_printed(bornwald, analysis, tmp_path):
    """The states fill two lines of the header, and clambda has more digits than they show."""
    states = ", ".join(map(str, [*np.arange(24) / 25, 0.923449]))
    keys = "irest=1, ntx=5, ntc=2, ntf=2, dt=0.002, ntt=11, temp0=310, nstlim=6, ntpr=2"
    keys += ", logdvdl=1, bar_intervall=5"
    folder = copy_system(MUTATION, tmp_path)
    (folder / "mdin").write_text(f"&cntrl {TI}, {keys}, clambda=0.923449, ifmbar=1, mbar_lambda={states} /\n")
    subprocess.run([bornwald, "--device", "cpu"], cwd=folder, check=True)
    tables = json.loads(subprocess.check_output([analysis / "bin/python", "-c", READ], cwd=folder))

    text, kt = (folder / "mdout").read_text().split("A V E R A G E S")[0], 310 * 8.314462618e-3 / 4.184
    slopes, reduced = np.array(tables["dHdl"]), np.array(tables["u_nk"])
    times = np.array(re.findall(r"TIME\(PS\) = +(\S+)", text)[::2], float)
    assert slopes[:, :2] == pytest.approx(np.array([[time, 0.9234] for time in times]))
    assert reduced[:, :2] == pytest.approx(slopes[:, :2])
    assert kt * slopes[:, 2] == pytest.approx(np.array(re.findall(r"DV/DL  = +(\S+)", text)[::2], float))
    energies = np.array(re.findall(r"Energy at \S+ = +(\S+)", text), float).reshape(3, 25)
    assert kt * reduced[:, 2:] == pytest.approx(energies - energies[:, -1:])


def test_the_walk_through_runs(bornwald, amberhome, analysis, source, tmp_path):
    page = (source / "docs" / "alchemy.md").read_text(encoding="utf-8")
    script = "\n".join(re.findall(r"^```sh\n(.*?)^```$", page, flags=re.MULTILINE | re.DOTALL))
    for long, short in SHORT.items():
        assert script.count(long) == 1, long
        script = script.replace(long, short)
    (tmp_path / "analysis").symlink_to(analysis)
    variables = {
        "PATH": f"{os.environ['PATH']}:{amberhome / 'bin'}",
        "SCRIPTS": str(source / "examples/alchemy"),
    }
    done = subprocess.run(
        ["bash", "-eu", "-c", f'bornwald() {{ {shlex.quote(str(bornwald))} "$@"; }}\n{script}'],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    assert " T " in (tmp_path / "rem.log").read_text()
    assert (tmp_path / "alchemy.png").read_bytes().startswith(b"\x89PNG")
    ti, mbar = map(float, re.findall(r"^(?:TI|MBAR) +(\S+) \+- ", done.stdout, re.MULTILINE))
    # In 0.1 ps the cavity does not close, so the two agree with each other and not yet with experiment.
    assert ti == pytest.approx(mbar, abs=0.5)
