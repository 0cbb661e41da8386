#!/usr/bin/env python3
"""Writes umbrella windows along a distance, an angle or a torsion; see docs/umbrella.md.

Each window gets a folder with a copy of the mdin files pull.in and sample.in, in which $window stands for
that folder and $seed for a seed of its own, and with the restraints pull.rst and sample.rst. The group
files pull.group and sample.group run them, and windows.json tells free_energy.py what they are.
"""

import argparse
import json
from pathlib import Path
from string import Template

STAGES = ("pull", "sample")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--atoms", type=int, nargs="+", required=True, help="2, 3 or 4 atoms, numbered from 1")
    add("--first", type=float, required=True, help="the first window's centre, in A or degrees")
    add("--spacing", type=float, required=True, help="from one centre to the next")
    add("--count", type=int, required=True, help="the number of windows")
    add("--k", type=float, required=True, help="of the energy k (R - centre)^2, per A^2 or radian^2")
    add("--coordinates", required=True, help="the file that every window starts from")
    add("--start", type=float, required=True, help="about the value of R in that file")
    add("--pull-steps", type=int, required=True, help="in which the well moves from there to its centre")
    add("--seed", type=int, default=1000, help="the first of the seeds")
    arguments = parser.parse_args()
    if not 2 <= len(arguments.atoms) <= 4:
        parser.error("--atoms takes 2, 3 or 4 atoms")
    if arguments.count < 2:
        parser.error("--count must be at least 2")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    atoms, k = ",".join(map(str, arguments.atoms)), arguments.k
    try:
        templates = {stage: Template(Path(f"{stage}.in").read_text("utf-8-sig")) for stage in STAGES}
    except (OSError, UnicodeError) as error:
        raise SystemExit(f"cannot read pull.in and sample.in: {error}") from None

    centres = {f"window{n:02d}": arguments.first + n * arguments.spacing for n in range(arguments.count)}
    groups = dict.fromkeys(STAGES, "")
    seed = arguments.seed
    for window, centre in centres.items():
        Path(window).mkdir(exist_ok=True)
        moving = f"r0={arguments.start}, ifvari=1, nstep2={arguments.pull_steps}, r0a={centre}, k0a={k}"
        # A restraint ends at its nstep2, so a second one holds the window from then on.
        held = f" &rst iat={atoms}, r0={centre}, k0={k}"
        restraints = {
            "pull": f" &rst iat={atoms}, k0={k}, {moving} /\n{held}, nstep1={arguments.pull_steps + 1} /\n",
            "sample": f"{held} /\n",
        }
        start = f'"{arguments.coordinates}"'
        for stage in STAGES:
            stem = f"{window}/{stage}"
            Path(f"{stem}.in").write_text(templates[stage].safe_substitute(window=window, seed=seed), "utf-8")
            Path(f"{stem}.rst").write_text(restraints[stage])
            groups[stage] += f"-i {stem}.in -c {start} -o {stem}.out -r {stem}.ncrst -x {stem}.nc"
            groups[stage] += f" -inf {stem}.info\n"
            start, seed = f"{stem}.ncrst", seed + 1

    for stage in STAGES:
        Path(f"{stage}.group").write_text(groups[stage], "utf-8")
    files = {f"{window}/sample.dat": centre for window, centre in centres.items()}
    Path("windows.json").write_text(
        json.dumps({"atoms": arguments.atoms, "k": k, "centres": files}, indent=1)
    )


if __name__ == "__main__":
    main()
