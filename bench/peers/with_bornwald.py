"""bornwald's run, which writes the files that the mdin asks for and defines the case."""

import lzma
import re
import statistics
from pathlib import Path

from case import CannotRun, Case, Record, Result, execute


def unpack(source: Path, folder: Path, changes: dict[str, int | None]) -> None:
    """Copies the input, with those keys of &cntrl changed that have a value."""
    for name, patterns in {"prmtop": ["prmtop"], "inpcrd": ["inpcrd"], "mdin": ["mdin", "mdin.GPU"]}.items():
        files = [source / f"{stem}{suffix}" for stem in patterns for suffix in ("", ".xz")]
        file = next(filter(Path.is_file, files), None)
        if not file:
            raise CannotRun(f"{source} has no {name}")
        data = file.read_bytes()
        (folder / name).write_bytes(lzma.decompress(data) if file.suffix == ".xz" else data)
    mdin = (folder / "mdin").read_bytes()
    for key, value in changes.items():
        if value:
            mdin = re.sub(rf"(?i)\b{key}\s*=\s*[\w.+-]+[ \t]*,?".encode(), b"", mdin)
            mdin = re.sub(rb"(?i)[&$]cntrl\b", f"&cntrl {key}={value},".encode(), mdin)
    (folder / "mdin").write_bytes(mdin)


def series(text: str, label: str) -> list[float]:
    return [float(value) for value in re.findall(rf"{re.escape(label)}\s*=\s*(\S+)", text)]


def run(program: str, folder: Path, device: str, threads: int) -> tuple[Case, Result]:
    execute(program, f"-O -ref inpcrd --device {device} --threads {threads}", folder)
    mdout = (folder / "mdout").read_text(errors="replace")
    echo = mdout.partition("CONTROL  DATA")[2].partition("ATOMIC COORDINATES")[0]
    echo = echo.replace(" Tol ", " dsum_tol ")  # or it would pass for SHAKE's tol
    settings = {key.lower(): float(value) for key, value in re.findall(r"(\w+) *= *(-?\d[\d.eE+-]*)", echo)}
    if settings["imin"] or not settings["irest"] or settings["ntr"] or settings["nmropt"]:
        raise CannotRun("the comparison needs dynamics with irest=1, and neither restraints nor ramps")

    steps = mdout.partition("4.  RESULTS")[2].partition("A V E R A G E S")[0]
    if settings["nstlim"] < settings["ntpr"]:
        raise CannotRun(f"the run must be at least ntpr={settings['ntpr']:.0f} steps long")
    times = [step * settings["dt"] for step in series(steps, "NSTEP")]
    records = list(map(Record, times, series(steps, "EPtot"), series(steps, "Etot")))
    freedom = int(re.findall(r"Degrees of freedom: (\d+)", mdout)[0])
    case = Case(folder, device, threads, settings, freedom, statistics.fmean(series(steps, "TEMP(K)")))
    return case, Result(series(mdout, "ns/day")[-1], records)
