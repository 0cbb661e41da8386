"""Group files, ladders and rem.log, for the tests of both programs."""

import re

import numpy as np
from cli_support import GB

LANGEVIN = f"{GB}, ntt=3, gamma_ln=5."
LADDER = (300.0, 325.0, 352.5, 380.123)
SCALE, KINETIC, POTENTIAL, BEFORE, AFTER, RATE = range(1, 7)  # columns of rem.log


def write_group(folder, members, flags=""):
    """A member for each &cntrl text. In `flags`, {n} is its number. Returns the group's flags."""
    lines = []
    for number, cntrl in enumerate(members):
        (folder / f"mdin.{number}").write_text(f"a member\n &cntrl\n  {cntrl}\n /\n")
        lines.append(f"-O -i mdin.{number} {flags.format(n=f'{number:03d}')}\n")
    (folder / "groupfile").write_text("".join(lines))
    return f"-ng {len(members)} -groupfile groupfile"


def write_ladder(folder, cntrl, flags="", ladder=LADDER):
    members = [f"temp0={each}, tempi={each}, ig={n + 1}, {cntrl}" for n, each in enumerate(ladder)]
    return write_group(folder, members, flags) + " -rem 1"


def read_log(folder, name="rem.log"):
    """[attempt, replica, column]"""
    blocks = re.split(r"# exchange +\d+\n", folder.text(name))[1:]
    return np.array([[line.split() for line in block.splitlines()] for block in blocks], float)


def outputs(folder, *stems):
    return {name: data for name, data in folder.contents().items() if name.startswith(stems)}


def write_blowing_start(folder, name):
    """A start whose first energy is fine, with one atom much too fast."""
    positions, velocities, cell = folder.settle(GB)
    velocities[0] = 900
    folder.write_inpcrd(positions, velocities, cell, name)
