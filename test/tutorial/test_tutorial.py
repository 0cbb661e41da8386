"""Runs the commands of docs/tutorial.md: as written on a GPU, with fewer steps on the CPU."""

import os
import re
import shlex
import subprocess
import sys

import pytest

SHORT = {"maxcyc": 30, "ncyc": 10, "nstlim": 10, "istep2": 8, "ntpr": 5, "ntwx": 5}


def commands(source, shortened):
    page = (source / "docs" / "tutorial.md").read_text(encoding="utf-8")
    script = "\n".join(re.findall(r"^```sh\n(.*?)^```$", page, flags=re.MULTILINE | re.DOTALL))
    for key, value in SHORT.items() if shortened else ():
        script, count = re.subn(rf"\b{key}=\d+", f"{key}={value}", script)
        assert count > 0, key
    return script


def series(path, key):
    steps = path.read_text().split("A V E R A G E S")[0]
    return [float(text) for text in re.findall(rf"{re.escape(key)}\s*=\s*(\S+)", steps)]


def table(path):
    return [float(line.split()[1]) for line in path.read_text().splitlines() if not line.startswith("#")]


@pytest.mark.large
def test_the_tutorial_runs(bornwald, device, amberhome, source, tmp_path):
    plot = shlex.join([sys.executable, str(source / "src" / "plot" / "bornwald-plot")])
    programs = (
        f'bornwald() {{ {shlex.quote(str(bornwald))} --device {device} "$@"; }}\n'
        f'bornwald-plot() {{ {plot} "$@"; }}\n'
    )
    done = subprocess.run(
        ["bash", "-eu", "-c", programs + commands(source, shortened=device == "cpu")],
        cwd=tmp_path,
        env={**os.environ, "PATH": f"{os.environ['PATH']}:{amberhome / 'bin'}"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr

    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")
    rmsd, gyration = table(tmp_path / "rmsd.dat"), table(tmp_path / "gyration.dat")
    assert len(rmsd) == len(gyration) == (2 if device == "cpu" else 75)
    assert rmsd[0] == 0 < rmsd[-1] < 8
    assert all(6 < radius < 16 for radius in gyration)

    density = series(tmp_path / "density.out", "Density")
    assert density[-1] > density[0]
    if device != "cpu":
        production = tmp_path / "production.out"
        temperature, density = series(production, "TEMP(K)"), series(production, "Density")
        assert sum(temperature) / len(temperature) == pytest.approx(300, abs=2)
        # OPC water has 0.997 g/cm^3, and the protein adds about 1%.
        assert sum(density) / len(density) == pytest.approx(1.007, abs=0.01)
