#!/usr/bin/env python3
"""The reference for the densities of ensembles.py: the same box and settings in OpenMM."""

import tempfile
from pathlib import Path

import numpy as np
import openmm
from ensembles import INTERVAL, TEMPERATURE, common_parser, print_density, unpack_water
from openmm import app, unit


def main() -> None:
    options = common_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        unpack_water(Path(name))
        start = app.AmberInpcrdFile(f"{name}/inpcrd")
        prmtop = app.AmberPrmtopFile(f"{name}/prmtop", periodicBoxVectors=start.boxVectors)
    system = prmtop.createSystem(
        nonbondedMethod=app.PME,
        nonbondedCutoff=0.8 * unit.nanometer,
        constraints=app.HBonds,
        ewaldErrorTolerance=1e-4,
        removeCMMotion=False,
    )
    barostat = openmm.MonteCarloBarostat(1.0, TEMPERATURE, 25)
    barostat.setRandomNumberSeed(options.seed)
    system.addForce(barostat)
    integrator = openmm.LangevinMiddleIntegrator(TEMPERATURE, 2.0, options.dt)
    integrator.setRandomNumberSeed(options.seed)
    context = openmm.Context(system, integrator)
    context.setPositions(start.positions)
    context.setVelocities(start.velocities)

    mass = sum(system.getParticleMass(i).value_in_unit(unit.dalton) for i in range(system.getNumParticles()))
    volumes = []
    for _ in range(options.steps // INTERVAL):
        integrator.step(INTERVAL)
        volumes.append(context.getState().getPeriodicBoxVolume().value_in_unit(unit.angstrom**3))
    print_density(f"OpenMM {context.getPlatform().getName()}", mass / (0.602204 * np.array(volumes)))


if __name__ == "__main__":
    main()
