"""What every engine is given, and what it returns. Units are A, ps, K and kcal/mol."""

import os
import shutil
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

KT_AT_300_K = 0.0019872041 * 300
KILOJOULES_PER_KCAL = 4.184
SETTLING_PS = 20  # left out of the drift, as in `bornwald bench`


class CannotRun(Exception):
    pass


@dataclass
class Case:
    folder: Path  # with prmtop and inpcrd
    device: str
    threads: int
    settings: dict[str, float]  # as mdout echoes them, in lower case and with the defaults filled in
    degrees_of_freedom: int
    temperature: float  # the mean of bornwald's run

    def whole(self, key: str) -> int:
        """mdout omits the keys of a method that is off."""
        return int(self.settings.get(key, 0))

    @property
    def is_periodic(self) -> bool:
        return self.whole("ntb") > 0

    @property
    def has_thermostat(self) -> bool:
        return self.whole("ntt") > 0


class Record(NamedTuple):
    time: float  # since the start
    potential: float
    total: float


@dataclass
class Result:
    ns_per_day: float
    records: list[Record]
    note: str = ""

    def mean_potential(self) -> float:
        return statistics.fmean(record.potential for record in self.records)

    def drift(self, case: Case) -> float | None:
        """In kT/ns per degree of freedom, if the energy should be constant and the run is long enough."""
        late = [record for record in self.records if record.time >= SETTLING_PS]
        if case.has_thermostat or case.whole("ntp") or len(late) < 3:
            return None
        line = statistics.linear_regression([r.time for r in late], [r.total for r in late])
        return 1000 * line.slope / (KT_AT_300_K * case.degrees_of_freedom)


def execute(program: str, arguments: str, folder: Path, stdin: str = "", **variables: str) -> None:
    found = shutil.which(program)
    if not found:
        raise CannotRun(f"there is no program {program}")
    done = subprocess.run(
        [os.path.abspath(found), *arguments.split()],
        cwd=folder,
        env={**os.environ, **variables},
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        raise CannotRun("\n    ".join([f"{program} failed:", *done.stdout.strip().splitlines()[-12:]]))
