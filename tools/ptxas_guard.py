"""Fails if `ptxas -v` reports a kernel over its budget of registers, stack or spills on any architecture."""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

# In the order of the table's columns.
RESOURCES = {
    "registers": r"Used (\d+) registers",
    "bytes of stack": r"(\d+) bytes stack frame",
    "bytes of spills": r"(\d+) bytes spill",
}


@dataclass
class Kernel:
    name: str
    architecture: str
    use: dict[str, int]


def plain_names(symbols: list[str]) -> list[str]:
    """Without parameters, spaces or an anonymous namespace, such as `spread<4,true>`."""
    text = subprocess.run(
        ["c++filt", "-p"], input="\n".join(symbols), capture_output=True, text=True, check=True
    )
    return [re.sub(r"\(anonymous namespace\)::| ", "", line) for line in text.stdout.splitlines()]


def read_kernels(log: str) -> list[Kernel]:
    parts = re.split(r"Compiling entry function '(\S+)' for 'sm_(\w+)'", log)[1:]
    # A static kernel's symbol may start with the name of its file.
    symbols = [re.sub(r"^__nv_static_\d+_\w*?_(?=_Z)", "", symbol) for symbol in parts[0::3]]
    kernels = []
    for name, architecture, report in zip(plain_names(symbols), parts[1::3], parts[2::3], strict=True):
        found = {resource: re.findall(pattern, report) for resource, pattern in RESOURCES.items()}
        if not all(found.values()):
            sys.exit(f"ptxas_guard.py: cannot read the report on {name}:{report}")
        use = {resource: max(map(int, numbers)) for resource, numbers in found.items()}
        kernels.append(Kernel(name, architecture, use))
    return kernels


def read_budgets(table: Path) -> dict[str, list[str]]:
    rows = [line.partition("#")[0].split() for line in table.read_text().splitlines()]
    return {row[0]: row[1:] for row in rows if row}


def violations(kernels: list[Kernel], budgets: dict[str, list[str]], architectures: list[str]) -> list[str]:
    seen = {kernel.architecture for kernel in kernels}
    found = [f"no kernel was compiled for sm_{each}" for each in architectures if each not in seen]
    unused = set(budgets) - {"*"}
    for kernel in kernels:
        pattern = next((each for each in budgets if fnmatchcase(kernel.name, each)), None)
        if pattern is None:
            found.append(f"{kernel.name} has no budget")
            continue
        unused.discard(pattern)
        for resource, limit in zip(RESOURCES, budgets[pattern], strict=True):
            if limit != "-" and kernel.use[resource] > int(limit):
                found.append(
                    f"{kernel.name} on sm_{kernel.architecture} uses {kernel.use[resource]} {resource}; "
                    f"its budget is {limit}"
                )
    return found + [f"the budget for {pattern} applies to no kernel" for pattern in sorted(unused)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budgets", type=Path, required=True)
    parser.add_argument("--architectures", default="", help='each must appear in the logs, as "80 90"')
    parser.add_argument("--list", action="store_true", help="print what each kernel uses")
    parser.add_argument("logs", type=Path, nargs="+")
    arguments = parser.parse_args()

    kernels = [kernel for log in arguments.logs for kernel in read_kernels(log.read_text())]
    if arguments.list:
        for kernel in sorted(kernels, key=lambda each: each.name):
            print(f"{kernel.name[:70]:70} sm_{kernel.architecture:4}", *kernel.use.values())
    found = violations(kernels, read_budgets(arguments.budgets), arguments.architectures.split())
    for line in found:
        print(f"{arguments.budgets}: {line}", file=sys.stderr)
    print(f"{len(kernels)} compiled kernels, {len(found)} problems")
    return 1 if found or not kernels else 0


if __name__ == "__main__":
    sys.exit(main())
