"""Times JAC's steps from Python against `bornwald bench jac`, and a force call from Python."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable

import bornwald


def microseconds(work: Callable[[], object], repeats: int) -> float:
    """For each repeat, after one to warm up."""
    work()
    began = time.perf_counter()
    for _ in range(repeats):
        work()
    return 1e6 * (time.perf_counter() - began) / repeats


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="bornwald")
    parser.add_argument("--device", default="0", help="a GPU's number, or cpu")
    parser.add_argument("--steps", type=int, default=25000, help="in each of four calls")
    flags = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = bornwald.copy_example("jac", name)
        system = bornwald.System.from_prmtop(folder / "prmtop")
        start = system.read_restart(folder / "inpcrd")
    # As in dat/jac/mdin.
    options = bornwald.Options(time_step=0.004, constraint_tolerance=1e-6, pme_direct_tolerance=1e-6)
    options.constrained_bonds = options.omitted_bonds = "with_hydrogen"
    device = flags.device if flags.device == "cpu" else int(flags.device)
    with bornwald.Context(
        system, options, start.positions, start.velocities, start.cell, device=device
    ) as context:
        step = microseconds(lambda: context.advance(flags.steps), 4) / flags.steps
        positions, forces = context.get_positions(), context.get_forces()
        call = microseconds(lambda: context.compute(positions, forces, energy=False), flags.steps // 10 + 1)

    command = [
        flags.program,
        "bench",
        "jac",
        "--json",
        "--device",
        flags.device,
        "--steps",
        str(4 * flags.steps),
    ]
    result = json.loads(subprocess.check_output([*command, "--stage-steps", "1"]))
    plain = result["systems"][0]["microseconds"]["mean"]
    print(f"A step: {step:.1f} us from Python, {plain:.1f} us from the command ({plain / step:.1%})")
    print(f"A force call with NumPy arrays and atoms at rest: {call:.1f} us")


if __name__ == "__main__":
    main()
