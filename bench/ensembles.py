#!/usr/bin/env python3
"""Checks the ensembles on the TIP3P box of dat/water at 300 K and 1 bar.

Prints the mean and variance of the kinetic energy under ntt=3 and ntt=11 beside their canonical values, and
the density under both barostats. Errors are standard errors from 20 blocks, after the first tenth of a run.
They hold only if a block outlasts the correlations, which takes 100,000 steps or more.
"""

import argparse
import lzma
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Series: TypeAlias = NDArray[np.float64]

WATER = Path(__file__).resolve().parents[1] / "dat" / "water"
TEMPERATURE = 300.0
KT = 8.31441e-3 / 4.184 * TEMPERATURE
BLOCKS = 20
INTERVAL = 50
LANGEVIN = "ntt=3, gamma_ln=2."


def block_mean(series: Series) -> tuple[float, float]:
    """The mean and its standard error."""
    kept = series[len(series) // 10 :]
    means = kept[len(kept) % BLOCKS :].reshape(BLOCKS, -1).mean(axis=1)
    return float(means.mean()), float(means.std(ddof=1) / np.sqrt(BLOCKS))


def unpack_water(folder: Path) -> int:
    """Writes prmtop and inpcrd, and returns the number of atoms."""
    (folder / "prmtop").write_bytes(lzma.decompress((WATER / "prmtop.xz").read_bytes()))
    shutil.copyfile(WATER / "inpcrd", folder / "inpcrd")
    return int((folder / "inpcrd").read_text().splitlines()[1].split()[0])


def run(options: argparse.Namespace, folder: Path, method: str, field: str) -> Series:
    """One field of mdout, over a run."""
    (folder / "mdin").write_text(
        f"ensembles\n &cntrl\n  irest=1, ntx=5, nstlim={options.steps}, dt={options.dt}, ntpr={INTERVAL},\n"
        f"  ntc=2, ntf=2, cut=8., temp0={TEMPERATURE}, ig={options.seed},\n  {method}\n /\n"
    )
    subprocess.run([*options.engine, "-O"], cwd=folder, check=True)
    records = (folder / "mdout").read_text().split("A V E R A G E S")[0]
    return np.array(re.findall(rf"{field}\s*=\s*(\S+)", records), dtype=np.float64)


def compare(label: str, series: Series, expected: float) -> None:
    mean, error = block_mean(series)
    off = (mean - expected) / error
    print(f"{label:32}{mean:11.3f} +- {error:<8.3f} theory {expected:9.3f}  ({off:+.1f} errors)", flush=True)


def engine_command(text: str) -> list[str]:
    program, *arguments = shlex.split(text)
    found = shutil.which(program)
    if found is None:
        raise argparse.ArgumentTypeError(f"there is no program {program}")
    return [str(Path(found).absolute()), *arguments]


def step_count(text: str) -> int:
    if int(text) < 2 * BLOCKS * INTERVAL:
        raise argparse.ArgumentTypeError(f"the blocks need at least {2 * BLOCKS * INTERVAL} steps")
    return int(text)


def common_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--steps", type=step_count, default=250_000, help="of each run (%(default)s)")
    parser.add_argument("--dt", type=float, default=0.002, help="ps (%(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    return parser


def print_density(label: str, series: Series) -> None:
    mean, error = block_mean(series)
    print(f"{label + ' density, g/cm^3':32}{mean:11.4f} +- {error:.4f}", flush=True)


def main() -> None:
    parser = common_parser(__doc__)
    parser.add_argument("engine", type=engine_command, help="takes sander's flags: './bornwald --device 0'")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        atoms = unpack_water(folder)
        for label, method, removed in (("ntt=3", LANGEVIN, 0), ("ntt=11", "ntt=11, tautp=0.1", 3)):
            freedom = 2 * atoms - removed
            kinetic = run(options, folder, method, "EKtot")
            compare(f"{label} kinetic energy, mean", kinetic, freedom * KT / 2)
            deviation = kinetic - block_mean(kinetic)[0]
            compare(f"{label} kinetic energy, variance", deviation * deviation, freedom * KT * KT / 2)
        for label, method in (
            ("Berendsen", "barostat=1, taup=0.5"),
            ("Monte Carlo", "barostat=2, mcbarint=25"),
        ):
            print_density(label, run(options, folder, f"{LANGEVIN}, ntp=1, {method}", "Density"))


if __name__ == "__main__":
    main()
