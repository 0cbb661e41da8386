"""The Fortran module is in step with the header: every constant, every call, and each argument's type."""

import re

import pytest

HANDLES = ("bw_system", "bw_options", "bw_context")
TYPES = {"double": "real(c_double)", "int64_t": "integer(c_int64_t)", "char": "character(kind=c_char)"}


@pytest.fixture(scope="module")
def header(source):
    return re.sub(r"/\*.*?\*/", "", (source / "include/bornwald.h").read_text(), flags=re.S)


@pytest.fixture(scope="module")
def module(source):
    return re.sub(r"&\n\s*", "", re.sub(r"!.*", "", (source / "src/bridge/bornwald.f90").read_text()))


def c_functions(header):
    found = re.findall(r"BW_API\s+([\w ]+?\W+)(bw_\w+)\((.*?)\);", header, re.S)
    assert len(found) == header.count("BW_API") - 2  # its two definitions
    return {
        name: (result.strip(), re.findall(r"(\w+)\s+(\**)(\w+)\s*(?:,|$)", text))
        for result, name, text in found
    }


def fortran_interfaces(module):
    """By C name: the result's type, and each argument's name, type and whether it goes by value."""
    block = re.search(r"^ *interface$(.*?)end interface", module, re.S | re.M)[1]
    heading = r"^ *(\S*) ?(?:function|subroutine) (\w+)\((.*?)\) *bind\(c(?:, name='(\w+)')?\)$"
    interfaces = {}
    for result, name, arguments, label, body in re.findall(heading + r"((?s:.*?))^ *end ", block, re.M):
        declared = {
            each: (kind, attribute == "value")
            for kind, attribute, names in re.findall(r"(\S+), (\S+) :: (.*)", body)
            for each in re.findall(r"\w+", names)
        }
        interfaces[label or name] = (
            result,
            [(each, *declared[each]) for each in re.findall(r"\w+", arguments)],
        )
    return interfaces


def ways_to_pass(kind, stars):
    if kind in HANDLES:
        return [(f"type({kind})", stars == "*")]
    fortran = "type(bw_error)" if kind == "bw_error" else TYPES.get(kind, "integer(c_int)")
    if not stars:
        return [(fortran, True)]
    return [("type(c_ptr)", True)] + ([] if kind == "void" else [(fortran, False)])


def test_constants(header, module):
    expected = {name: float(value) for name, value in re.findall(r"\b(BW_\w+)(?: =)? (-?[\d.]+)", header)}
    assert len(expected) == len(set(re.findall(r"\bBW_(?!API)\w+", header)))
    for name in expected:
        expected[name] += name.startswith(("BW_ENERGY_", "BW_STATE_")) and not name.endswith("_COUNT")
    declarations = " ".join(re.findall(r"parameter, public :: (.*)", module))
    assert {name: float(value) for name, value in re.findall(r"(\w+) = (-?[\d.]+)", declarations)} == expected


def test_every_call_is_public(header, module):
    public = set(re.findall(r"\w+", " ".join(re.findall(r"^ *public :: (.*)", module, re.M))))
    assert set(c_functions(header)) <= public


def test_interfaces(header, module):
    functions, interfaces = c_functions(header), fortran_interfaces(module)
    assert set(interfaces) == {*functions, "strlen"}
    for name, (result, parameters) in functions.items():
        fortran_result, arguments = interfaces[name]
        assert fortran_result == (
            "type(c_ptr)" if "*" in result else "" if result == "void" else "integer(c_int)"
        )
        assert [each[0] for each in arguments] == [each[2] for each in parameters], name
        for (kind, stars, parameter), argument in zip(parameters, arguments, strict=True):
            assert argument[1:] in ways_to_pass(kind, stars), (name, parameter)
