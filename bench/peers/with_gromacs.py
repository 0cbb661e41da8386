"""GROMACS's run, with bornwald's cutoff, Ewald coefficient and grid. The first tenth is not timed."""

import math
import re

from case import KILOJOULES_PER_KCAL, CannotRun, Case, Record, Result, execute


def convert(case: Case) -> None:
    import parmed

    try:
        structure = parmed.load_file(str(case.folder / "prmtop"), str(case.folder / "inpcrd"))
        # ParmEd guesses elements from masses, which may be repartitioned, and SETTLE needs them right.
        for residue in structure.residues:
            for atom in residue.atoms if residue.name == "WAT" else ():
                atom.atomic_number = {"O": 8, "H": 1}.get(atom.name[0], 0)
        structure.save(str(case.folder / "topol.top"), overwrite=True)
        structure.save(str(case.folder / "conf.gro"), precision=6, combine="all")
    except parmed.exceptions.ParmedError as error:
        raise CannotRun(f"ParmEd: {error}") from error


def parameters(case: Case, tight: bool) -> dict[str, object]:
    settings, interval = case.settings, case.whole("ntpr")
    mdp: dict[str, object] = {
        "dt": settings["dt"],
        "nsteps": case.whole("nstlim"),
        "continuation": "yes",
        **dict.fromkeys(["nstcalcenergy", "nstenergy", "nstlog", "nstcomm"], interval),
        "nstxout": case.whole("ntwx"),
        "coulombtype": "PME",
        **dict.fromkeys(["rcoulomb", "rvdw"], settings["cut"] / 10),
        "dispcorr": "EnerPres" if case.whole("vdwmeth") else "no",
        "ewald-rtol": math.erfc(settings["coefficient"] * settings["cut"]),
        "pme-order": case.whole("order"),
        **{f"fourier-n{axis}": case.whole(f"nfft{number}") for number, axis in enumerate("xyz", 1)},
        "verlet-buffer-tolerance": 0.00005 if tight else 0.005,
        "constraints": ["none", "h-bonds", "all-bonds"][case.whole("ntc") - 1],
        "lincs-order": 6 if tight else 4,
        "lincs-iter": 2 if tight else 1,
        "tcoupl": "v-rescale",
        "tc-grps": "System",
    }
    if case.whole("ntc") == 1:
        mdp["define"] = "-DFLEXIBLE"
    if case.has_thermostat:
        mdp |= {"ref-t": settings["temp0"], "tau-t": settings.get("tautp", 1)}
    else:
        # Only a run with a thermostat gets the faster, dual pair list. This one is too weak to act, and its
        # temperature sizes the list's buffer.
        mdp |= {"ref-t": case.temperature, "tau-t": 1e9, "nsttcouple": interval}
    if case.whole("ntp"):
        mdp |= {
            "pcoupl": "C-rescale",
            "ref-p": settings["pres0"],
            "compressibility": settings.get("comp", 44.6) * 1e-6,
        }
    return mdp


def run(case: Case, gmx: str, nstlist: int, tight: bool) -> Result:
    folder = case.folder
    if not (folder / "conf.gro").exists():
        convert(case)
    (folder / "grompp.mdp").write_text("".join(f"{k} = {v}\n" for k, v in parameters(case, tight).items()))
    execute(gmx, "-quiet -nobackup grompp -maxwarn 5", folder)

    if case.device == "cpu":
        place = "-nb cpu"
    else:
        place = f"-gpu_id {case.device} -nb gpu -pme gpu -bonded gpu -update gpu -pin on"
    timing = f"-nstlist {nstlist} -notunepme -noconfout -resetstep {case.whole('nstlim') // 10}"
    command = f"-quiet -nobackup mdrun -ntmpi 1 -ntomp {case.threads} {place} {timing}"
    execute(gmx, command, folder, GMX_CUDA_GRAPH="1", OMP_NUM_THREADS=str(case.threads))
    speed = re.findall(r"^Performance: +(\S+)", (folder / "md.log").read_text(errors="replace"), re.MULTILINE)

    execute(gmx, "-quiet -nobackup energy -dp -xvg none", folder, stdin="Potential\nTotal-Energy\n")
    rows = [map(float, line.split()) for line in (folder / "energy.xvg").read_text().splitlines()]
    records = [Record(t, u / KILOJOULES_PER_KCAL, e / KILOJOULES_PER_KCAL) for t, u, e in rows if t > 0]
    return Result(float(speed[-1]), records, "tight" if tight else "")
