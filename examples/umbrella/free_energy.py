#!/usr/bin/env python3
"""The free-energy profile from the windows of make_windows.py, by MBAR; see docs/umbrella.md.

It prints a table in kcal/mol. Errors are standard errors, from leaving out each tenth of the time in turn in
all windows at once, which allows for correlation in time and between windows that trade coordinates.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from pymbar import MBAR

Array = NDArray[np.float64]

BOLTZMANN = 8.31441e-3 / 4.184  # kcal/mol/K
BLOCKS = 10


@dataclass
class Coordinate:
    atom_count: int

    def wrap(self, values: Array) -> Array:
        return (values + 180) % 360 - 180 if self.atom_count == 4 else values

    def displacement(self, values: Array, centre: float) -> Array:
        """In the unit of the force constant."""
        return values - centre if self.atom_count == 2 else np.radians(self.wrap(values - centre))

    def label(self) -> str:
        return {2: "Distance (Å)", 3: "Angle (degrees)", 4: "Torsion (degrees)"}[self.atom_count]


def read_blocks(path: str, stride: int) -> Array:
    """[block, row] of the first restraint in a DUMPAVE file. The last few rows fill no block."""
    try:
        values = np.loadtxt(path, usecols=1, ndmin=1, encoding="utf-8-sig")[::stride]
    except (OSError, ValueError) as error:
        raise SystemExit(f"{path}: {error}") from None
    if len(values) < BLOCKS:
        raise SystemExit(f"{path}: has too few rows for {BLOCKS} blocks")
    return values[: len(values) - len(values) % BLOCKS].reshape(BLOCKS, -1)


def windows_histograms(blocks: list[Array], bias: list[Array], edges: Array) -> tuple[Array, Array]:
    """The unbiased weight in each bin, of all samples and then without each block; and MBAR's overlap matrix.

    For each window, `bias` is [window, block, row]: every window's restraint energy at its samples, in kT.
    """
    histograms, whole = [], None
    for left_out in range(-1, BLOCKS):
        kept = np.arange(BLOCKS) != left_out
        samples = [each[kept].ravel() for each in blocks]
        energies = np.hstack([each[:, kept].reshape(len(blocks), -1) for each in bias])
        # The last state is the unbiased one, which has no samples.
        mbar = MBAR(
            np.vstack([energies, np.zeros(energies.shape[1])]),
            [*map(len, samples), 0],
            initial_f_k=whole.f_k if whole else None,
            solver_protocol="robust",
        )
        whole = whole or mbar
        histograms.append(np.histogram(np.concatenate(samples), edges, weights=mbar.weights()[:, -1])[0])
    assert whole
    return np.array(histograms), whole.compute_overlap()["matrix"]


def profile(histograms: Array, common: NDArray[np.bool_], kt: float) -> tuple[Array, Array]:
    """Free energies and their jackknife errors, with a weight of 1 in the common bins together."""
    with np.errstate(divide="ignore", invalid="ignore"):
        energy = -kt * np.log(histograms / histograms[:, common].sum(axis=1, keepdims=True))
        return energy[0], np.sqrt(BLOCKS - 1) * energy[1:].std(axis=0)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--windows", default="windows.json", help="from make_windows.py")
    add("--temperature", type=float, required=True, help="temp0 of all windows, in K")
    add("--bin", type=float, required=True, help="the width of a bin, in A or degrees")
    add("--stride", type=int, default=1, help="take every Nth row of the windows")
    add("--unbiased", help="the DUMPAVE file of a run without a bias, to compare with")
    add("--least", type=int, default=10, help="rows that each tenth of that run must have in a compared bin")
    add("--plot", help="a picture to write")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    windows = json.loads(Path(arguments.windows).read_text("utf-8-sig"))
    coordinate, kt = Coordinate(len(windows["atoms"])), BOLTZMANN * arguments.temperature
    blocks = [coordinate.wrap(read_blocks(path, arguments.stride)) for path in windows["centres"]]
    bias = [
        windows["k"]
        / kt
        * np.array([coordinate.displacement(each, c) for c in windows["centres"].values()]) ** 2
        for each in blocks
    ]
    low, high = min(map(np.min, blocks)) / arguments.bin, max(map(np.max, blocks)) / arguments.bin
    edges = arguments.bin * np.arange(np.floor(low), np.ceil(high) + 1)
    middle = (edges[1:] + edges[:-1]) / 2
    histograms, overlap = windows_histograms(blocks, bias, edges)
    print(f"# The least overlap of neighbouring windows is {np.diag(overlap, 1)[:-1].min():.3f}.")

    common = histograms[0] > 0
    curves = {"Windows": histograms}
    if arguments.unbiased:
        plain = coordinate.wrap(read_blocks(arguments.unbiased, 1))
        counts = np.array([np.histogram(each, edges)[0] for each in plain])
        common &= counts.min(axis=0) >= arguments.least
        if not common.any():
            raise SystemExit(f"{arguments.unbiased}: is too short to sample any bin")
        curves["Unbiased"] = np.where(common, np.vstack([counts.sum(axis=0), counts.sum(axis=0) - counts]), 0)
    profiles = {name: profile(each, common, kt) for name, each in curves.items()}
    zero = profiles["Windows"][0].min()
    if arguments.unbiased:
        gap = profiles["Windows"][0][common] - profiles["Unbiased"][0][common]
        print(f"# In {len(gap)} bins the two differ by at most {np.abs(gap).max():.3f} kcal/mol.")

    columns = [middle, *(part for energy, error in profiles.values() for part in (energy - zero, error))]
    print(
        "#" + "".join(f"{title:>10}" for title in ("R", *(t for name in profiles for t in (name, "Error"))))
    )
    for row in np.transpose(columns):
        print(" " + "".join(f"{value if np.isfinite(value) else np.nan:10.3f}" for value in row))

    if arguments.plot:
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.add_subplot(xlabel=coordinate.label(), ylabel="Free energy (kcal/mol)")
        for (name, (energy, error)), style in zip(profiles.items(), ("-", "o")):
            shown = np.isfinite(error)
            axes.errorbar(middle[shown], energy[shown] - zero, error[shown], fmt=style, ms=4, label=name)
        axes.grid(alpha=0.3)
        axes.legend()
        figure.savefig(arguments.plot, dpi=110)


if __name__ == "__main__":
    main()
