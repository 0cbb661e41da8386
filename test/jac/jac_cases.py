"""The JAC runs that are compared with sander. As a program, records sander's results in sander.json:

PYTHONPATH=test/support python3 test/jac/jac_cases.py "$AMBERHOME/bin/sander"
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.io import netcdf_file
from systems import copy_system

RECORDED = Path(__file__).with_name("sander.json")
SYSTEMS = ("jac", "jac_octahedron")
FORCE_STRIDE = 97  # not a multiple of 3, so the sample has both oxygens and hydrogens of water
TERMS = ("BOND", "ANGLE", "DIHED", "1-4 NB", "1-4 EEL", "VDWAALS", "EELEC", "EPtot")


def run(engine, system, folder, keys):
    """Runs the system's own mdin with these keys added, and returns each field of its step records."""
    copy_system(system, folder)
    mdin = folder / "mdin"
    mdin.write_text(mdin.read_text().replace(" /\n", f"  ntwx=0, {keys},\n /\n", 1))
    done = subprocess.run([*engine, "-frc", "mdfrc"], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    steps = (folder / "mdout").read_text().split("A V E R A G E S")[0]
    return {
        field: [float(text) for text in re.findall(rf"(?<!\S){re.escape(field)}\s*=\s*(\S+)", steps)]
        for field in (*TERMS, "TIME(PS)", "Etot", "EKtot")
    }


def single_point(engine, system, folder):
    fields = run(engine, system, folder, "irest=0, ntx=1, nstlim=0, ntwf=1")
    with netcdf_file(folder / "mdfrc", mmap=False) as file:
        forces = np.array(file.variables["forces"][0], float)
    return {
        "energies": {term: fields[term][0] for term in TERMS},
        "rms_force": float(np.sqrt(np.mean(forces**2))),
        "forces": forces[::FORCE_STRIDE].round(6).tolist(),
    }


def dynamics(engine, folder):
    """40 steps: long enough for several pair lists, and short enough that rounding errors stay small."""
    return run(engine, "jac", folder, "nstlim=40, ntpr=4, tol=1e-8")


def record(sander):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        results = {system: single_point([sander], system, folder / system) for system in SYSTEMS}
        results["dynamics"] = dynamics([sander], folder / "dynamics")
    text = json.dumps(results, indent=1)
    rows = re.sub(r"\[[^][]*\]", lambda row: json.dumps(json.loads(row[0])), text)
    RECORDED.write_text(rows + "\n")


if __name__ == "__main__":
    record(sys.argv[1])
