"""Writes the Python package's low layer: the header's constants, and a typed function for each call."""

import keyword
import os
from dataclasses import dataclass

from bindings.header import SCALAR_OUTPUTS, BindingError, Enumeration, Function, Header, Variable

PREAMBLE = '''"""Every constant and call of bornwald.h, under its own name and with its own arguments.

A call that fails raises an exception, and the numbers, texts and handles that it fills in are its result.
Arrays and handles are ctypes pointers, so nothing checks their sizes or lifetimes.
"""
# fmt: off
# ruff: noqa: E501, I001

import ctypes
import enum

from bornwald import _library
from bornwald._library import Pointer, Text
'''

# A base type's name in Python, its name in ctypes, and what makes an argument of it.
NUMBERS = {
    "int": ("int", "c_int", "_library.as_int"),
    "int64_t": ("int", "c_int64", "_library.as_int64"),
    "double": ("float", "c_double", "ctypes.c_double"),
    "float": ("float", "c_float", "ctypes.c_float"),
}
# The enumerations whose keys become attributes, and the type of their values.
ATTRIBUTES = {
    "bw_system_int": "int",
    "bw_context_int": "int",
    "bw_int_option": "int | str",
    "bw_real_option": "float",
    "bw_result": "float",
}


def classes(enumeration: Enumeration) -> list[str]:
    """An enum without the prefix that the names share, if they share more than BW_."""
    prefix = os.path.commonprefix(list(enumeration.values)).rpartition("_")[0] + "_"
    if prefix == "BW_":
        return []
    name = (enumeration.name or prefix).title().replace("_", "").removeprefix("Bw")
    members = {key.removeprefix(prefix): key for key in enumeration.values if key != prefix + "COUNT"}
    are_bits = not enumeration.name and min(enumeration.values.values()) > 0
    lines = ["", "", f"class {name}(enum.{'IntFlag' if are_bits else 'IntEnum'}):"]
    lines += [f"    {member} = {key}" for member, key in members.items()]
    if enumeration.name in ATTRIBUTES:
        lines += ["", "", f"class {name}Attributes:"]
        lines += [f"    {member.lower()}: {ATTRIBUTES[enumeration.name]}" for member in members]
    return lines


@dataclass
class Argument:
    """Either a parameter of the Python function, or a part of its result."""

    passed: str
    parameter: str = ""
    local: str = ""
    result: str = ""
    result_type: str = ""


def argument_for(header: Header, function: Function, each: Variable) -> Argument:
    name = each.name + "_" * keyword.iskeyword(each.name)
    number = NUMBERS.get("int" if header.is_int(each.base) else each.base)
    reference = f"ctypes.byref({name})"
    if each.base == "bw_error":
        return Argument("" if function.result.base == "bw_status" else "None")
    if number and not each.stars:
        return Argument(f"{number[2]}({name})", f"{name}: {number[0]}")
    if number and not each.is_const and each.name in SCALAR_OUTPUTS:
        return Argument(reference, "", f"{name} = ctypes.{number[1]}()", f"{name}.value", number[0])
    if each.base == "char" and each.is_const:
        return Argument(f"_library.as_text({name})", f"{name}: Text")
    if each.base == "char":
        local = f"{name} = ctypes.create_string_buffer(BW_TEXT_SIZE)"
        return Argument(name, "", local, f"_library.from_text({name}.value)", "str")
    if each.base in header.handles and each.stars == 2:
        return Argument(reference, "", f"{name} = ctypes.c_void_p()", name, "ctypes.c_void_p")
    if each.stars == 1 or each.base in header.callbacks:
        return Argument(f"_library.as_pointer({name})", f"{name}: Pointer")
    raise BindingError(f"{function.name}: tools/bindings/python.py has no type for {each.name}")


def definition(header: Header, function: Function) -> list[str]:
    arguments = [argument_for(header, function, each) for each in function.parameters]
    passed = ", ".join([f'"{function.name}"'] + [each.passed for each in arguments if each.passed])
    result = function.result
    if result.base == "bw_status":
        outputs = [each for each in arguments if each.result]
        types = ", ".join(each.result_type for each in outputs)
        returns = f"tuple[{types}]" if len(outputs) > 1 else types or "None"
        body = [each.local for each in outputs] + [f"_library.call({passed})"]
        body += ["return " + ", ".join(each.result for each in outputs)] if outputs else []
    elif result.base == "char":
        returns, body = "str", [f"return _library.from_text(_library.ask(ctypes.c_char_p, {passed}))"]
    elif result.stars:
        returns, body = (
            "ctypes.c_void_p",
            [f"return ctypes.c_void_p(_library.ask(ctypes.c_void_p, {passed}))"],
        )
    elif result.base == "void":
        returns, body = "None", [f"_library.ask(None, {passed})"]
    else:
        returns, body = "int", [f"return int(_library.ask(ctypes.c_int, {passed}))"]
    parameters = ", ".join(each.parameter for each in arguments if each.parameter)
    return ["", "", f"def {function.name}({parameters}) -> {returns}:", *(f"    {line}" for line in body)]


def module(header: Header) -> str:
    lines = [PREAMBLE, *(f"{name} = {value}" for name, value in header.reals.items())]
    lines += [f"{name} = {value}" for each in header.enumerations for name, value in each.values.items()]
    lines += [line for each in header.enumerations for line in classes(each)]
    lines += [line for each in header.functions for line in definition(header, each)]
    return "\n".join(lines) + "\n"
