"""OpenMM's run. It writes no trajectory, and its first report is not timed."""

import time
from typing import Any

from case import KILOJOULES_PER_KCAL, CannotRun, Case, Record, Result

NO_CUTOFF = 999


def create_context(case: Case, precision: str) -> Any:
    import openmm
    from openmm import app

    start = app.AmberInpcrdFile(str(case.folder / "inpcrd"))
    prmtop = app.AmberPrmtopFile(str(case.folder / "prmtop"), periodicBoxVectors=start.boxVectors)
    if case.is_periodic:
        solvent = {"nonbondedMethod": app.PME, "nonbondedCutoff": case.settings["cut"] / 10}
    else:  # the one GB model that has a tuned kernel
        solvent = {"implicitSolvent": app.OBC2, "sasaMethod": None}
    constraints = [None, app.HBonds, app.AllBonds][case.whole("ntc") - 1]
    system = prmtop.createSystem(
        constraints=constraints, rigidWater=constraints is not None, removeCMMotion=False, **solvent
    )
    if case.whole("nscm") > 0:
        system.addForce(openmm.CMMotionRemover(case.whole("nscm")))
    temperature = case.settings["temp0"]
    if case.whole("ntp"):
        interval = case.whole("mcbarint") or 100
        system.addForce(openmm.MonteCarloBarostat(case.settings["pres0"], temperature, interval))

    if case.has_thermostat:
        friction = case.settings.get("gamma_ln") or 1.0
        integrator = openmm.LangevinMiddleIntegrator(temperature, friction, case.settings["dt"])
    else:
        integrator = openmm.VerletIntegrator(case.settings["dt"])
    integrator.setConstraintTolerance(case.settings.get("tol", 1e-5))
    if case.device == "cpu":
        platform, properties = "CPU", {"Threads": str(case.threads)}
    else:
        platform, properties = "CUDA", {"Precision": precision, "DeviceIndex": case.device}
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform), properties)
    context.setPositions(start.positions)
    context.setVelocities(start.velocities)
    return context


def report_after(context: Any, steps: int) -> Record:
    from openmm import unit

    context.getIntegrator().step(steps)
    state = context.getState(getEnergy=True)
    potential, kinetic = (
        energy.value_in_unit(unit.kilojoule_per_mole) / KILOJOULES_PER_KCAL
        for energy in (state.getPotentialEnergy(), state.getKineticEnergy())
    )
    return Record(state.getTime().value_in_unit(unit.picosecond), potential, potential + kinetic)


def run(case: Case, precision: str) -> Result:
    if not case.is_periodic and (case.whole("igb") in (0, 6) or case.settings["cut"] < NO_CUTOFF):
        raise CannotRun("without a cell, only GB without a cutoff is compared")
    interval = case.whole("ntpr")
    reports = case.whole("nstlim") // interval
    try:
        context = create_context(case, precision)
        report_after(context, interval)
        began = time.perf_counter()
        records = [report_after(context, interval) for _ in range(reports)]
        seconds = time.perf_counter() - began
    except Exception as error:  # OpenMM's readers raise every kind
        raise CannotRun(f"{type(error).__name__}: {error}") from error

    note = "its own Ewald settings" if case.is_periodic else "OBC2 without salt"
    if not case.is_periodic and case.settings["rgbmax"] < NO_CUTOFF:
        note += "; more pairs than bornwald (see --all-pairs)"
    return Result(reports * interval * case.settings["dt"] * 86.4 / seconds, records, note)
