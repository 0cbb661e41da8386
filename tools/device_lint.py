"""Finds two faults that nvcc accepts: a PMEFloat or Vec without an initial value, and printf in device code.

It reads tokens and needs no compiler, so it works whichever CUDA release clang can parse.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

GUARDED_TYPES = {"PMEFloat", "Vec"}
# These cannot have an initial value, or get it elsewhere.
EXEMPT = {"typedef", "using", "extern", "__shared__"}
DEVICE_MARKS = {"__global__", "__device__", "BW_INLINE", "DEVICE_INLINE"}
OPENERS, CLOSERS = {"(", "[", "{"}, {")", "]", "}"}

TOKEN = re.compile(
    r"""(?P<ignored> /\*.*?\*/ | //[^\n]* | \\\n )
        | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | \w+ | \S""",
    re.DOTALL | re.VERBOSE,
)
# What stands before the brace of a type's definition, as opposed to a function that returns a struct.
RECORD_HEAD = re.compile(r"\b(struct|union|class)( (alignas|__align__) \( \w+ \))?( \w+)?( : [\w :<>,]+)?$")


def declarators(words: list[str], start: int) -> list[list[str]]:
    """The comma-separated parts from `start` to the semicolon, without what brackets hold.

    Empty for a parameter or a cast, where a bracket closes first.
    """
    parts: list[list[str]] = [[]]
    depth = 0
    for word in words[start:]:
        if depth == 0:
            if word == ";":
                return parts
            if word in CLOSERS or (word == ">" and "=" not in parts[-1]):
                break
            if word == ",":
                parts.append([])
            else:
                parts[-1].append(word)
        depth += (word in OPENERS) - (word in CLOSERS)
    return []


def uninitialised(words: list[str], start: int) -> Iterator[str]:
    for part in declarators(words, start):
        bare = [word for word in part if word not in {"const", "volatile", "restrict", "__restrict__", "*"}]
        if not bare or not bare[0].isidentifier() or "(" in bare[:2]:
            return
        if not {"=", "{"} & set(bare):
            yield bare[0]


def faults(text: str, is_cuda: bool) -> Iterator[tuple[int, str]]:
    """Yields the offset and the message of each."""
    tokens = [match for match in TOKEN.finditer(text) if not match["ignored"]]
    words = [match[0] for match in tokens]
    # A header with shared formulas is device code as a whole. So is a .cu file: the library never prints.
    on_device = is_cuda or not DEVICE_MARKS.isdisjoint(words)
    in_record = [False]
    statement: list[str] = []
    for index, word in enumerate(words):
        if word in {"printf", "vprintf"} and on_device and statement[-2:] != ["format", "("]:
            yield tokens[index].start(), f"{word} in device code; raise a fault instead"
        if word in GUARDED_TYPES and not in_record[-1] and EXEMPT.isdisjoint(statement):
            for name in uninitialised(words, index + 1):
                yield tokens[index].start(), f"{word} {name} is not initialised where it is declared"
        if word == "{":
            in_record.append(RECORD_HEAD.search(" ".join(statement)) is not None)
        elif word == "}" and len(in_record) > 1:
            in_record.pop()
        if word in {";", "{", "}"}:
            statement = []
        else:
            statement.append(word)


def main(names: list[str]) -> int:
    status = 0
    for path in map(Path, names):
        text = path.read_text()
        for offset, message in faults(text, path.suffix in {".cu", ".cuh"}):
            line = text.count("\n", 0, offset) + 1
            print(f"{path}:{line}: error: {message}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
