"""Group files, ladders and rem.log, for the tests of both programs."""

import re

import numpy as np
from cli_support import GB

BOLTZMANN = 8.31441e-3 / 4.184
LANGEVIN = f"{GB}, ntt=3, gamma_ln=5."
LADDER = (300.0, 325.0, 352.5, 380.123)
SCALE, KINETIC, POTENTIAL, BEFORE, AFTER, RATE = range(1, 7)  # columns of rem.log under -rem 1
PARTNER, TEMP0, OWN, OFFERED, LEFT_FE, RIGHT_FE, TRADES, RATE_UP = range(1, 9)  # and under -rem 3


def write_group(folder, members, flags="", after=""):
    """A member for each &cntrl text. In `flags` and `after`, {n} is its number. Returns the group's flags."""
    lines = []
    for number, cntrl in enumerate(members):
        rest = after.format(n=f"{number:03d}")
        (folder / f"mdin.{number}").write_text(f"a member\n &cntrl\n  {cntrl}\n /\n{rest}")
        lines.append(f"-O -i mdin.{number} {flags.format(n=f'{number:03d}')}\n")
    (folder / "groupfile").write_text("".join(lines))
    return f"-ng {len(members)} -groupfile groupfile"


def write_ladder(folder, cntrl, flags="", ladder=LADDER):
    members = [f"temp0={each}, tempi={each}, ig={n + 1}, {cntrl}" for n, each in enumerate(ladder)]
    return write_group(folder, members, flags) + " -rem 1"


def write_windows(folder, cntrl, lengths, flags="", k=1.0):
    """Umbrella windows on the distance between two atoms of dat/'s peptide, each with its DUMPAVE."""
    for number, length in enumerate(lengths):
        (folder / f"well.{number:03d}").write_text(f" &rst iat=2,40, r0={length}, k0={k} /\n")
    members = [f"nmropt=1, ig={n + 1}, temp0={300 + n}, {cntrl}" for n in range(len(lengths))]
    after = " &wt type='DUMPFREQ', istep1=1 /\n &wt type='END' /\nDISANG=well.{n}\nDUMPAVE=dump.{n}\n"
    return write_group(folder, members, flags, after) + " -rem 3"


def write_scaled_starts(folder, cntrl, scales):
    """start000 and so on: the system with its cell and its molecules' centres scaled by each factor."""
    positions, velocities, cell = folder.settle(cntrl)
    mass = folder.section("MASS")
    for number, scale in enumerate(scales):
        moved = positions.copy()
        for molecule in folder.molecules():
            moved[molecule] += (scale - 1) * np.average(positions[molecule], axis=0, weights=mass[molecule])
        folder.write_inpcrd(moved, velocities, cell * [scale, scale, scale, 1, 1, 1], f"start{number:03d}")


def read_log(folder, name="rem.log"):
    """[attempt, replica, column], with 1 for T and 0 for F."""
    blocks = re.split(r"# exchange +\d+\n", folder.text(name).replace(" T ", " 1 ").replace(" F ", " 0 "))[1:]
    return np.array([[line.split() for line in block.splitlines()] for block in blocks], float)


def outputs(folder, *stems):
    return {name: data for name, data in folder.contents().items() if name.startswith(stems)}


def write_blowing_start(folder, name):
    """A start whose first energy is fine, with one atom much too fast."""
    positions, velocities, cell = folder.settle(GB)
    velocities[0] = 900
    folder.write_inpcrd(positions, velocities, cell, name)


def write_free_atoms(folder, count, mass=12.0, name="prmtop"):
    """A prmtop of atoms that feel no force, and their coordinates."""
    pointers = [0] * 31
    pointers[0], pointers[1], pointers[10], pointers[11] = count, 1, count, 1
    sections = {
        "POINTERS": pointers,
        "ATOM_NAME": ["C"] * count,
        "CHARGE": [0.0] * count,
        "MASS": [mass] * count,
        "ATOM_TYPE_INDEX": [1] * count,
        "NUMBER_EXCLUDED_ATOMS": [1] * count,
        "NONBONDED_PARM_INDEX": [1],
        "RESIDUE_LABEL": ["GAS"],
        "RESIDUE_POINTER": [1],
        "LENNARD_JONES_ACOEF": [0.0],
        "LENNARD_JONES_BCOEF": [0.0],
        "EXCLUDED_ATOMS_LIST": [0] * count,
        "AMBER_ATOM_TYPE": ["C"] * count,
        "JOIN_ARRAY": [0] * count,
    }
    styles = {int: ("40I8", "8d"), float: ("40E16.8", "16.8E"), str: ("40a4", "4s")}
    text = "%VERSION\n"
    for flag, values in sections.items():
        fortran, python = styles[type(values[0])]
        text += f"%FLAG {flag}\n%FORMAT({fortran})\n" + "".join(format(x, python) for x in values) + "\n"
    (folder / name).write_text(text)
    folder.write_inpcrd([[10.0 * n, 0, 0] for n in range(count)])
