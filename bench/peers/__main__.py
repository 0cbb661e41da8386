"""Times bornwald, OpenMM and GROMACS on one system, one after another on the same device.

FOLDER holds prmtop, inpcrd with velocities, and mdin (or mdin.GPU); each may be compressed, as NAME.xz.
bornwald runs first, and the others take their settings from its mdout. docs/benchmarking.md has the rules.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import with_bornwald
import with_gromacs
import with_openmm
from case import CannotRun, Case, Result

ROW = "{:<34}{:>10}{:>10}{:>13}{:>10}  {}"


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "peers", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER")
    add("--device", default="0", help="a GPU's number, or cpu; default: 0")
    add("--steps", type=positive, help="in place of mdin's nstlim")
    add("--all-pairs", action="store_true", help="GB: lift bornwald's rgbmax, since OpenMM has none")
    add(
        "--peers",
        nargs="*",
        choices=["openmm", "gromacs"],
        default=["openmm", "gromacs"],
        help="default: both",
    )
    add("--precision", nargs="+", choices=["single", "mixed"], default=["single", "mixed"], help="of OpenMM")
    add("--nstlist", nargs="+", type=positive, default=[40, 120, 200], help="of GROMACS; default: 40 120 200")
    add(
        "--tight", action="store_true", help="GROMACS: a hundredth of its buffer tolerance, and tighter LINCS"
    )
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)), help="default: every core")
    add("--bornwald", default=os.environ.get("BORNWALD", "bornwald"), help="default: $BORNWALD, or bornwald")
    add("--gmx", default="gmx", help="default: gmx")
    return parser.parse_args()


def peer_runs(case: Case, arguments: argparse.Namespace) -> Iterator[tuple[str, Callable[[], Result]]]:
    if "openmm" in arguments.peers:
        for precision in ["CPU"] if case.device == "cpu" else arguments.precision:
            yield f"OpenMM, {precision}", partial(with_openmm.run, case, precision)
    if "gromacs" in arguments.peers and case.is_periodic:
        for nstlist in arguments.nstlist:
            yield (
                f"GROMACS, nstlist={nstlist}",
                partial(with_gromacs.run, case, arguments.gmx, nstlist, arguments.tight),
            )


def print_row(name: str, result: Result, ours: Result, case: Case) -> None:
    drift = result.drift(case)
    speeds = f"{result.ns_per_day:.2f}", f"{ours.ns_per_day / result.ns_per_day:.2f}"
    energies = f"{result.mean_potential():.1f}", "-" if drift is None else f"{drift:.1e}"
    print(ROW.format(name, *speeds, *energies, result.note).rstrip(), flush=True)


def main() -> int:
    arguments = parse_arguments()
    changes = {"nstlim": arguments.steps, "rgbmax": 9999 if arguments.all_pairs else None}
    with tempfile.TemporaryDirectory() as name:
        try:
            with_bornwald.unpack(arguments.folder, Path(name), changes)
            case, ours = with_bornwald.run(
                arguments.bornwald, Path(name), arguments.device, arguments.threads
            )
        except CannotRun as reason:
            sys.exit(f"peers: {reason}")
        print(ROW.format("engine", "ns/day", "ours over", "potential", "drift", "").rstrip())
        print_row("bornwald", ours, ours, case)
        status = 0
        for label, run in peer_runs(case, arguments):
            try:
                print_row(label, run(), ours, case)
            except (CannotRun, ImportError) as reason:
                print(f"{label} did not run: {reason}", flush=True)
                status = 1
        return status


if __name__ == "__main__":
    sys.exit(main())
