#!/usr/bin/env python3
"""The free energy from lambda = 0 to 1, by TI and MBAR, from each window's mdout; see docs/alchemy.md.

It prints kcal/mol. Errors are standard errors, from leaving out each tenth of the time in turn in all windows
at once, which allows for correlation in time and between windows that trade coordinates.
"""

import argparse
import functools
from collections.abc import Callable

import alchemlyb
import numpy as np
from alchemlyb.estimators import MBAR, TI
from alchemlyb.parsing import amber
from matplotlib.figure import Figure
from numpy.typing import NDArray
from pandas import DataFrame

Array = NDArray[np.float64]

BOLTZMANN = 8.314462618e-3 / 4.184  # kcal/mol/K, as alchemlyb has it
BLOCKS = 10


def without_block(window: DataFrame, block: int) -> DataFrame:
    return window[np.arange(len(window)) * BLOCKS // len(window) != block]


def jackknife(estimate: Callable[[DataFrame], Array], windows: list[DataFrame]) -> tuple[Array, Array]:
    """The estimate from all samples, and its standard error."""
    partial = [
        estimate(alchemlyb.concat([without_block(each, block) for each in windows]))
        for block in range(BLOCKS)
    ]
    return estimate(alchemlyb.concat(windows)), np.sqrt(BLOCKS - 1) * np.std(partial, axis=0)


def end_to_end(estimator: type, samples: DataFrame) -> Array:
    """In units of kT."""
    return np.array(estimator().fit(samples).delta_f_.iloc[0, -1])


def plot(slopes: list[DataFrame], kt: float, path: str) -> None:
    lambdas = sorted(each.index.get_level_values("lambdas")[0] for each in slopes)
    mean, error = jackknife(lambda samples: np.ravel(samples.groupby(level="lambdas").mean()), slopes)
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.axhline(0, color="0.6", linewidth=0.8)
    axes.fill_between(lambdas, kt * mean, alpha=0.15)
    axes.errorbar(lambdas, kt * mean, kt * error, marker="o", markersize=4, capsize=3)
    axes.set(xlabel="λ", ylabel="Mean DV/DL (kcal/mol)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mdout", nargs="+")
    parser.add_argument("--temperature", type=float, required=True, help="temp0, in K")
    parser.add_argument(
        "--skip", type=float, default=0.1, help="the share of each window that is left out at its start"
    )
    parser.add_argument("--plot", help="a file for the plot of DV/DL")
    arguments = parser.parse_args()
    kt = BOLTZMANN * arguments.temperature

    tables = [amber.extract(path, T=arguments.temperature) for path in arguments.mdout]
    for name, key, estimator in (("TI", "dHdl", TI), ("MBAR", "u_nk", MBAR)):
        if any(table[key] is None for table in tables):
            print(f"{name}: not every window has the data for it")
            continue
        windows = [table[key].iloc[int(arguments.skip * len(table[key])) :] for table in tables]
        value, error = jackknife(functools.partial(end_to_end, estimator), windows)
        print(f"{name:5}{kt * value:8.3f} +- {kt * error:.3f} kcal/mol")
        if arguments.plot and name == "TI":
            plot(windows, kt, arguments.plot)


if __name__ == "__main__":
    main()
