"""The cases of dat/gb. Run as a program, it records sander's results for a folder there:

gb_cases.py dat/gb/NAME 'igb=5, saltcon=0.1' 'igb=8'    these cases, as &cntrl settings
gb_cases.py dat/gb/NAME                                 the cases that the folder already has
"""

import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.io import netcdf_file

FOLDERS = Path(__file__).resolve().parents[2] / "dat" / "gb"
RECORD = "sander.npz"
TERMS = ("EGB", "EELEC", "VDWAALS", "1-4 EEL", "ESURF")


def unpack(folder, work):
    shutil.copyfile(folder / "inpcrd", work / "inpcrd")
    if (folder / "prmtop").exists():
        shutil.copyfile(folder / "prmtop", work / "prmtop")
    else:
        (work / "prmtop").write_bytes(lzma.decompress((folder / "prmtop.xz").read_bytes()))


def run(engine, work, settings):
    (work / "mdin").write_text(f"GB case\n &cntrl\n  ntb=0, {settings}\n /\n")
    return subprocess.run(
        [*engine, "-O", "-frc", "mdfrc"], cwd=work, capture_output=True, text=True, check=False
    )


def single_point(engine, work, settings):
    """Returns the energies in the order of TERMS, and the forces."""
    done = run(engine, work, f"nstlim=0, ntwf=1, {settings}")
    if done.returncode != 0:
        # sander gives its reasons at the end of mdout.
        log = (work / "mdout").read_text().splitlines()[-8:] if (work / "mdout").exists() else []
        said = "\n".join([done.stdout, done.stderr, *log]).strip()
        raise RuntimeError(f"{engine[0]} failed on '{settings}':\n{said}")
    block = (work / "mdout").read_text().split(" NSTEP =")[1]
    found = [re.search(rf"{term}\s*=\s*(\S+)", block) for term in TERMS]
    with netcdf_file(work / "mdfrc", mmap=False) as file:
        forces = np.array(file.variables["forces"].data[0], np.float32)
    return np.array([float(match[1]) if match else 0.0 for match in found]), forces


def recorded(folder):
    """Returns {settings: (energies, forces)}."""
    with np.load(folder / RECORD) as record:
        return {
            str(name): (record["energies"][n], record["forces"][n])
            for n, name in enumerate(record["settings"])
        }


def record(folder, cases):
    sander = [str(Path(os.environ["AMBERHOME"]) / "bin" / "sander")]
    with tempfile.TemporaryDirectory() as work:
        unpack(folder, Path(work))
        energies, forces = zip(
            *(single_point(sander, Path(work), settings) for settings in cases), strict=True
        )
    if not (np.isfinite(energies).all() and np.isfinite(forces).all()):
        sys.exit("sander's results are not finite, and were not recorded")
    np.savez_compressed(folder / RECORD, settings=cases, energies=energies, forces=forces)


if __name__ == "__main__":
    if len(sys.argv) < 2 or "AMBERHOME" not in os.environ:
        sys.exit(f"{__doc__}\n$AMBERHOME must name an AmberTools installation.")
    try:
        record(Path(sys.argv[1]), sys.argv[2:] or list(recorded(Path(sys.argv[1]))))
    except (OSError, RuntimeError) as error:
        sys.exit(f"nothing was recorded: {error}")
