"""Uses pysander and ASE as their users do. Runs under AmberTools' Python, with either libsander.

    sander_hosts.py energy|ase FOLDER OPTIONS

OPTIONS is JSON: fields of sander's input, where "igb" chooses gas_input. Writes FOLDER/answer.json.
"""

import json
import sys
from pathlib import Path

import numpy as np
import sander
from parmed.amber import AmberParm, Rst7


def make_options(fields):
    options = sander.gas_input(fields["igb"]) if "igb" in fields else sander.pme_input()
    for name, value in fields.items():
        if name != "igb":
            setattr(options, name, value)
    return options


def measure():
    energies, forces = sander.energy_forces()
    terms = {name: getattr(energies, name) for name in dir(energies) if not name.startswith("_")}
    return {"energies": terms, "forces": list(forces)}


def energy(folder, restart, options):
    """At the input, then with other positions and another box. The prmtop is gone by then."""
    prmtop = folder / "temporary.parm7"
    prmtop.write_bytes((folder / "prmtop").read_bytes())
    with sander.setup(str(prmtop), restart.coordinates, restart.box, options):
        prmtop.unlink()
        first = measure()
        shaken = restart.coordinates + np.random.default_rng(1).normal(0, 0.02, restart.coordinates.shape)
        sander.set_positions(shaken)
        if restart.hasbox:
            sander.set_box(*(1.01 * restart.box[:3]), *restart.box[3:])
        second = measure()
        return {
            "frames": [first, second],
            "atoms": sander.natom(),
            "positions": list(sander.get_positions()),
            "box": list(sander.get_box()),
        }


def ase(folder, restart, options):
    from ase import Atoms, units
    from ase.calculators.amber import SANDER
    from ase.md.verlet import VelocityVerlet

    parm = AmberParm(str(folder / "prmtop"))
    atoms = Atoms(numbers=parm.parm_data["ATOMIC_NUMBER"], positions=restart.coordinates[0])
    atoms.calc = SANDER(top=str(folder / "prmtop"), crd=restart, mm_options=options)
    VelocityVerlet(atoms, 0.5 * units.fs).run(10)
    answer = {
        "moved": (atoms.get_positions() - restart.coordinates[0]).tolist(),
        "energy": atoms.get_potential_energy() / (units.kcal / units.mol),
    }
    sander.cleanup()
    return answer


def main():
    task, folder = {"energy": energy, "ase": ase}[sys.argv[1]], Path(sys.argv[2])
    answer = task(folder, Rst7.open(str(folder / "inpcrd")), make_options(json.loads(sys.argv[3])))
    mapped = Path("/proc/self/maps").read_text().splitlines()
    answer["libraries"] = sorted({line.split(maxsplit=5)[-1] for line in mapped if "/libsander.so" in line})
    (folder / "answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main()
