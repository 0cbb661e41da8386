"""Writes the Fortran module: for each call an interface to C, and a procedure in Fortran's conventions.

A procedure that the hand-written parts define takes the place of the generated one.
"""

import re
import textwrap
from dataclasses import dataclass, field
from string import Template

from bindings.header import SCALAR_OUTPUTS, BindingError, Function, Header, Variable

# What C's types do not tell. Each array of int is in one of these two sets, and is as long as the last
# count before it, times ATOMS_PER_TERM if it is called "atoms".
COUNTING_FROM_1 = {"atoms", "map", "molecule", "index"}
PLAIN_INT_ARRAYS = {
    "has_hydrogen",
    "periodicity",
    "resolution",
    "suspect",
    "departure",
    "group_size",
    "role",
    "is_selected",
    "is_fitted",
    "is_counted",
}
ATOMS_PER_TERM = {
    "bw_system_set_restraints": 1,
    "bw_context_set_force_callback": 1,
    "bw_context_set_stream_callback": 1,
    "bw_system_add_nmr_restraint": 1,
    "bw_system_set_exclusions": 2,
    "bw_system_set_pairs_14": 2,
    "bw_system_set_bonds": 2,
    "bw_system_get_bonds": 2,
    "bw_system_set_urey_bradleys": 2,
    "bw_system_set_angles": 3,
    "bw_system_set_torsions": 4,
    "bw_system_set_impropers": 4,
    "bw_system_set_cmaps": 5,
}

C_TYPES = {
    "int64_t": "integer(c_int64_t)",
    "double": "real(c_double)",
    "float": "real(c_float)",
    "char": "character(kind=c_char)",
    "bw_error": "type(bw_error)",
}
# Arrays that may be NULL, which the hand-written procedures take as optional arguments.
NULLABLE = {("bw_context_create", "cell"), ("bw_system_select", "positions")}
WIDTH = 120


def fold(lines: list[str], depth: int) -> list[str]:
    """Indents the lines, and continues those that are too long."""
    folded = []
    for line in lines:
        indent = " " * (4 * depth + len(line) - len(line.lstrip()))
        whole = re.sub(r" = ", "\0=\0", line.strip())
        parts = textwrap.wrap(
            whole, WIDTH - 2, initial_indent=indent, subsequent_indent=indent + "    ", break_long_words=False
        )
        folded.append(" &\n".join(parts).replace("\0", " "))
    return folded


def constants(header: Header) -> list[str]:
    lines = [
        f"real(c_double), parameter, public :: {name} = {value}_c_double"
        for name, value in header.reals.items()
    ]
    for enumeration in header.enumerations:
        # An anonymous enumeration that ends with its count holds the indices of an array.
        *first, last = enumeration.values
        indices = first if not enumeration.name and last.endswith("_COUNT") else []
        items = [f"{name} = {value + (name in indices)}" for name, value in enumeration.values.items()]
        lines.append("integer, parameter, public :: " + ", ".join(items))
    return lines


def handle_types(header: Header) -> list[str]:
    member = "    type(c_ptr) :: handle = c_null_ptr"
    return [
        line for name in header.handles for line in (f"type, bind(c), public :: {name}", member, "end type")
    ]


def c_name(function: Function) -> str:
    return "c_" + function.name.removeprefix("bw_")


def c_declaration(header: Header, function: Function, each: Variable) -> str:
    if each.base in header.handles:
        return (
            f"type({each.base}), {'value, intent(in)' if each.stars == 1 else 'intent(out)'} :: {each.name}"
        )
    if each.base in header.callbacks:
        return f"type(c_funptr), value, intent(in) :: {each.name}"
    if (each.base, each.stars) == ("void", 1) or (function.name, each.name) in NULLABLE:
        return f"type(c_ptr), value, intent(in) :: {each.name}"
    kind = "integer(c_int)" if header.is_int(each.base) else C_TYPES.get(each.base)
    if not kind or each.stars > 1:
        raise BindingError(f"{function.name}: tools/bindings/fortran.py has no type for {each.name}")
    if not each.stars:
        return f"{kind}, value, intent(in) :: {each.name}"
    shape = "" if each.name in SCALAR_OUTPUTS or each.base == "bw_error" else "(*)"
    return f"{kind}, intent({'in' if each.is_const else 'inout'}) :: {each.name}{shape}"


def interface(header: Header, function: Function) -> list[str]:
    result = function.result
    if result.stars:
        heading = "pure type(c_ptr) function"  # so that a text's length can be worked out before the call
    elif result.base == "void":
        heading = "subroutine"
    elif header.is_int(result.base):
        heading = "integer(c_int) function"
    else:
        raise BindingError(f"{function.name}: tools/bindings/fortran.py has no type for its result")
    names = ", ".join(each.name for each in function.parameters)
    return [
        f"{heading} {c_name(function)}({names}) bind(c, name='{function.name}')",
        "    import",
        *(f"    {c_declaration(header, function, each)}" for each in function.parameters),
        f"end {heading.split()[-1]}",
    ]


@dataclass
class Argument:
    """How one argument gets from the caller to C, and back."""

    declaration: str
    passed: str
    local: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    is_shifted_input: bool = False


def extent(function: Function, array: Variable) -> str:
    """Of an array of int, which is copied and so must have a known size."""
    earlier = function.parameters[: function.parameters.index(array)]
    counts = [each.name for each in earlier if each.name.endswith("count")]
    place = f"{function.name}: in tools/bindings/fortran.py"
    if array.name not in COUNTING_FROM_1 | PLAIN_INT_ARRAYS or not counts:
        raise BindingError(
            f'{place}, add "{array.name}" to COUNTING_FROM_1 or PLAIN_INT_ARRAYS, and give the array a count '
            "before it; or, for a single number, add it to SCALAR_OUTPUTS in tools/bindings/header.py"
        )
    if array.name != "atoms":
        return counts[-1]
    if function.name not in ATOMS_PER_TERM:
        raise BindingError(f"{place}, add this call to ATOMS_PER_TERM")
    return f"{ATOMS_PER_TERM[function.name]}, {counts[-1]}"


def int_argument(function: Function, each: Variable) -> Argument:
    name, shifted = each.name, each.name in COUNTING_FROM_1
    shape = f"({extent(function, each)})" if each.stars and name not in SCALAR_OUTPUTS else ""
    if each.is_const or not each.stars:
        passed = f"to_c({name}{' - 1' * shifted})"
        return Argument(f"integer, intent(in) :: {name}{shape}", passed, is_shifted_input=shifted)
    argument = Argument(f"integer, intent(inout) :: {name}{shape}", f"c_{name}")
    argument.after = [f"if (status == BW_OK) {name} = c_{name}{' + 1' * shifted}"]
    if shape:
        argument.local = [f"integer(c_int), allocatable :: c_{name}{re.sub(r'[0-9a-z_]+', ':', shape)}"]
        argument.before = [
            f"allocate (c_{name}{shape}, stat=status)",
            "if (out_of_memory(status, error)) return",
        ]
    else:
        argument.local = [f"integer(c_int) :: c_{name}"]
    return argument


def argument_for(header: Header, function: Function, each: Variable) -> Argument:
    name = each.name
    if header.is_int(each.base):
        return int_argument(function, each)
    if each.base == "int64_t" and not each.stars:
        return Argument(f"integer, intent(in) :: {name}", f"int({name}, c_int64_t)")
    if each.base == "char" and each.is_const:
        return Argument(f"character(len=*), intent(in) :: {name}", f"trim({name})//c_null_char")
    if each.base == "char":
        return Argument(
            f"character(len=*), intent(out) :: {name}",
            f"c_{name}",
            [f"character(kind=c_char) :: c_{name}(BW_TEXT_SIZE)"],
            [f"c_{name} = c_null_char"],
            [f"{name} = from_chars(c_{name})"],
        )
    return Argument(c_declaration(header, function, each).replace(", value,", ","), name)


def procedure(header: Header, function: Function) -> list[str]:
    arguments = [argument_for(header, function, each) for each in function.parameters]
    signature = f"{function.name}({', '.join(each.name for each in function.parameters)})"
    call = f"{c_name(function)}({', '.join(each.passed for each in arguments)})"
    declarations = [each.declaration for each in arguments] + [x for each in arguments for x in each.local]
    result = function.result
    if result.base == "void":
        heading, body = f"subroutine {signature}", [f"call {call}"]
    elif result.base == "char":
        heading, body = f"function {signature} result(text)", [f"text = from_pointer({call})"]
        declarations.append(f"character(len=pointer_length({call})) :: text")
    elif result.base in header.handles:
        heading, body = (
            f"type({result.base}) function {signature} result(object)",
            [f"object%handle = {call}"],
        )
    else:
        answer = "status" if result.base == "bw_status" else "number"
        heading, body = f"integer function {signature} result({answer})", [f"{answer} = {call}"]
        if answer == "status" and any(each.is_shifted_input for each in arguments):
            body.append("call note_shift(status, error)")
    before = [line for each in arguments for line in each.before]
    after = [line for each in arguments for line in each.after]
    ending = "end subroutine" if result.base == "void" else "end function"
    return [heading, *(f"    {line}" for line in declarations + before + body + after), ending, ""]


def module(header: Header, frame: str, amber: str) -> str:
    """`frame` is the module with a $name for each generated part, and `amber` the calls for prmtop arrays."""
    written = re.findall(r"(?:function|subroutine) (bw_\w+)\(", frame + amber)
    generated = [each for each in header.functions if each.name not in written]
    parts = {
        "constants": fold(constants(header), 1),
        "handles": fold(handle_types(header), 1),
        "public": fold(["public :: " + ", ".join([each.name for each in generated] + written)], 1),
        "interfaces": fold([line for each in header.functions for line in interface(header, each)], 2),
        "procedures": fold([line for each in generated for line in procedure(header, each)], 1),
        "amber": [amber],
    }
    return Template(frame).substitute({name: "\n".join(lines).rstrip() for name, lines in parts.items()})
