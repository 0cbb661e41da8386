"""Reads the declarations of bornwald.h. It knows that header's few forms, and refuses any other."""

import re
from dataclasses import dataclass, field

# The parameters that point to a single number, and not to an array.
SCALAR_OUTPUTS = {"value", "microseconds", "contents", "distance", "height", "force_error"}


class BindingError(Exception):
    """The header has something that a generator cannot translate."""


@dataclass(frozen=True)
class Variable:
    """A parameter, or a function's result. `const double *k` has the base "double" and one star."""

    name: str
    base: str
    stars: int
    is_const: bool


@dataclass(frozen=True)
class Function:
    name: str
    result: Variable
    parameters: list[Variable]


@dataclass(frozen=True)
class Enumeration:
    name: str  # empty for an anonymous one
    values: dict[str, int]


@dataclass
class Header:
    reals: dict[str, str] = field(default_factory=dict)
    enumerations: list[Enumeration] = field(default_factory=list)
    handles: list[str] = field(default_factory=list)
    callbacks: dict[str, Function] = field(default_factory=dict)
    functions: list[Function] = field(default_factory=list)

    def is_int(self, base: str) -> bool:
        return base == "int" or any(each.name == base for each in self.enumerations)


def parse_variable(text: str) -> Variable:
    match = re.fullmatch(r"(const )?(\w+) (\**)(\w+)", text.strip())
    if not match:
        raise BindingError(f'"{text.strip()}" is not of the form "const TYPE *name"')
    return Variable(match[4], match[2], len(match[3]), bool(match[1]))


def parse_function(heading: str, parameters: str) -> Function:
    result = parse_variable(heading)
    items = [] if parameters.strip() == "void" else parameters.split(",")
    return Function(result.name, result, [parse_variable(item) for item in items])


def parse_enumerators(text: str) -> dict[str, int]:
    values = {}
    for item in text.split(","):
        match = re.fullmatch(r"(BW_\w+) = (-?\d+)", item.strip())
        if not match:
            raise BindingError(f'the enumerator "{item.strip()}" is not of the form "BW_NAME = number"')
        values[match[1]] = int(match[2])
    return values


def parse(text: str) -> Header:
    text = re.sub(r"/\*.*?\*/", "", text, flags=re.S)
    header = Header(reals=dict(re.findall(r"^#define (BW_\w+) +(-?\d\S*)", text, re.M)))
    text = re.sub(r'^(#.*|extern "C" \{|\}$)', "", text, flags=re.M)
    text = re.sub(r"typedef struct bw_error \{.*?\} bw_error;", "", text, flags=re.S)
    for statement in " ".join(text.split()).split(";")[:-1]:
        statement = statement.strip()
        if match := re.fullmatch(r"(?:typedef )?enum ?(\w*) \{(.*)\} ?\w*", statement):
            header.enumerations.append(Enumeration(match[1], parse_enumerators(match[2])))
        elif match := re.fullmatch(r"typedef struct (\w+) \1", statement):
            header.handles.append(match[1])
        elif match := re.fullmatch(r"typedef ([^(]*)\(\*(\w+)\)\((.*)\)", statement):
            header.callbacks[match[2]] = parse_function(match[1] + match[2], match[3])
        elif match := re.fullmatch(r"BW_API ([^(]*)\((.*)\)", statement):
            header.functions.append(parse_function(match[1], match[2]))
        else:
            raise BindingError(f'"{statement}" is no enumeration, handle, callback type or BW_API function')
    return header
