"""Checks the structure of src/ against docs/internals/architecture.md, from its includes and built objects.

- A folder uses only the folders that MAY_USE gives it. The command line also calls the public interface.
- No files call each other, or include each other, in a cycle.
- A CUDA file outside src/device ends in _cuda, and neither back end uses the other's files.
"""

import argparse
import re
import subprocess
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TERMS = {"pme", "gb", "bonded"}
BELOW_FORCE = {"core", "device", "comm", "domdec", *TERMS}
# Each uses those before it. The last holds the files directly in src/cli.
CLI = ["cli/common", "cli/setup", "cli/output", "cli/run", "cli/multi", "cli/bench", "cli/regress", "cli"]
MAY_USE: dict[str, set[str]] = {
    "core": set(),
    "device": {"core"},
    "comm": {"core", "device"},
    **{term: {"core", "device"} for term in TERMS},
    "domdec": {"core", "device", "comm", *TERMS},
    "force": BELOW_FORCE,
    "md": {*BELOW_FORCE, "force"},
    "analysis": {"core", "device", *TERMS, "force"},
    "io": {"core"},
    "bridge": {*BELOW_FORCE, "force", "md", "analysis", "io"},
    **{folder: {"core", "comm", "io", *CLI[:place]} for place, folder in enumerate(CLI)},
    "cli/mpi": {"core", "comm", "io", *CLI},
}
COMPILED = (".c", ".cu")


class Use(NamedTuple):
    """Paths are relative to src/."""

    user: Path
    used: Path
    symbol: str = ""  # none for an include

    def __str__(self) -> str:
        what = f"uses {self.symbol} of" if self.symbol else "includes"
        return f"src/{self.user} {what} src/{self.used}"


def layer(file: Path) -> str:
    return "/".join(file.parent.parts[: 2 if file.parts[0] == "cli" else 1])


def back_end(file: Path) -> str | None:
    return next((name for name in ("cpu", "cuda") if file.stem.endswith(f"_{name}")), None)


def includes(src: Path, files: list[Path]) -> Iterator[Use]:
    for file in files:
        text = (src / file).read_text("utf-8")
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', text, re.MULTILINE):
            for folder in ((src / file).parent, src):
                if (header := (folder / name).resolve()).is_file() and header.is_relative_to(src):
                    yield Use(file, header.relative_to(src))
                    break


def objects_of(build: Path, files: list[Path]) -> dict[Path, Path]:
    """Each built object's source. Objects whose source has gone do not count."""
    candidates = {
        build / folder / f"{str(file).removesuffix('.c')}.o": file
        for file in files
        for folder in ("obj/src", "obj/mpi/src")
        if file.suffix in COMPILED
    }
    return {built: file for built, file in candidates.items() if built.is_file()}


def calls(objects: dict[Path, Path]) -> Iterator[Use]:
    """Taking a function's address, or naming a variable, counts as a call."""
    needed = []
    home = {}
    for built, file in objects.items():
        table = subprocess.check_output(["nm", "--portability", "--extern-only", built], text=True)
        for symbol, kind, *_ in map(str.split, table.splitlines()):
            if kind == "U":
                needed.append((file, symbol))
            else:
                home[symbol] = file
    return (Use(file, home[symbol], symbol) for file, symbol in needed if symbol in home)


def misplaced(files: list[Path]) -> Iterator[str]:
    for folder in sorted({layer(file) for file in files} - MAY_USE.keys()):
        yield f"src/{folder} has no row in MAY_USE of tools/layers.py"
    for file in files:
        if file.suffix in (".cu", ".cuh") and layer(file) != "device" and back_end(file) != "cuda":
            yield f"src/{file} is CUDA outside src/device, so its name must end in _cuda"


def forbidden(uses: list[Use], public: set[str]) -> Iterator[str]:
    for use in uses:
        user, used = layer(use.user), layer(use.used)
        if {back_end(use.user), back_end(use.used)} == {"cpu", "cuda"}:
            yield f"{use}: one back end may not use the other"
        if used == user or user not in MAY_USE or used in MAY_USE[user]:
            continue
        if not user.startswith("cli") or used.startswith("cli"):
            yield f"{use}: {user} may not use {used}"
        elif use.symbol not in public:
            yield f"{use}: the command line must go through the public header"


def shortest_cycle(start: Path, uses_by: dict[Path, list[Use]]) -> list[Use]:
    paths = deque([use] for use in uses_by[start])
    seen = set()
    while paths:
        path = paths.popleft()
        end = path[-1].used
        if end == start:
            return path
        if end not in seen:
            seen.add(end)
            paths.extend([*path, use] for use in uses_by[end])
    return []


def cycles(uses: list[Use]) -> Iterator[str]:
    """Names every file that is in a cycle at least once."""
    uses_by = defaultdict(list)
    for use in uses:
        uses_by[use.user].append(use)
    named: set[Path] = set()
    for file in sorted(uses_by):
        if file not in named and (cycle := shortest_cycle(file, uses_by)):
            named.update(use.user for use in cycle)
            yield "a cycle:" + "".join(f"\n    {use}" for use in cycle)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("build", type=Path, help="a build folder, after make")
    parser.add_argument("--source", type=Path, default=Path(__file__).parent.parent, help="the source tree")
    arguments = parser.parse_args()

    src = (arguments.source / "src").resolve()
    files = sorted(f.relative_to(src) for f in src.rglob("*") if f.suffix in (*COMPILED, ".h", ".cuh"))
    objects = objects_of(arguments.build, files)
    if not objects:
        parser.error(f"{arguments.build} holds no objects: run make there")
    headers = "".join(header.read_text("utf-8") for header in arguments.source.glob("include/*.h"))
    public = set(re.findall(r"\bBW_API\b[^;(]*\b(bw_\w+)\(", headers))
    uses = [*includes(src, files), *calls(objects)]

    problems = [*misplaced(files), *forbidden(uses, public), *cycles(uses)]
    built, compiled = len(set(objects.values())), sum(file.suffix in COMPILED for file in files)
    print(
        *problems, f"{len(problems)} problems; calls were read from {built} of {compiled} sources", sep="\n"
    )
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
