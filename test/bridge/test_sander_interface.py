"""libsander's binary interface, and what it does with input that it cannot take."""

import ctypes
import math
import os
import re
import shlex
import subprocess

import pytest
from systems import copy_system

TEXT_SIZE = 256


def our_fields(source, struct):
    header = re.sub(r"/\*.*?\*/", "", (source / "src/bridge/sander/interface.h").read_text(), flags=re.S)
    body = re.search(rf"struct {struct} {{(.*?)}}", header, re.S)[1]
    return [
        (kind, name, size)
        for kind, names in re.findall(r"(double|int|char) (.*?);", body, re.S)
        for name, size in re.findall(r"(\w+)(?:\[(.*?)\])?", names)
    ]


def test_structs_match_the_installed_header(amberhome, source, tmp_path):
    their_name = {"residue_scales": "ala", "reals": "qmcut", "integers": "iqmatoms"}
    pairs = {
        "SanderInput": "sander_input",
        "SanderEnergies": "pot_ene",
        "SanderQmOptions": "qmmm_input_options",
    }
    # The two headers declare the same functions, so ours get other names here.
    lines = [f"#define {name} our_{name}" for name in exported_names(source)]
    lines += ['#include "bridge/sander/interface.h"', *(f"#undef {name}" for name in exported_names(source))]
    lines += ["#include <stddef.h>", "#include <sander.h>"]
    for ours, theirs in pairs.items():
        lines.append(f'_Static_assert(sizeof({ours}) == sizeof({theirs}), "size");')
        for _, name, _ in our_fields(source, ours):
            theirs_at = f"offsetof({theirs}, {their_name.get(name, name)})"
            lines.append(f'_Static_assert(offsetof({ours}, {name}) == {theirs_at}, "{name}");')
    assert len(lines) > 80
    (tmp_path / "layout.c").write_text("\n".join(lines) + "\n")
    includes = [f"-I{source}/src", f"-I{amberhome}/include"]
    subprocess.run(
        [*shlex.split(os.environ.get("CC") or "cc"), "-fsyntax-only", *includes, "layout.c"],
        cwd=tmp_path,
        check=True,
    )


def exported_names(source):
    return set(re.findall(r"\bext_\w+", (source / "src/bridge/sander/interface.h").read_text()))


def test_exports_what_the_installed_header_declares(amberhome, prefix):
    command = ["nm", "-D", "--defined-only", "--format=just-symbols", prefix / "lib/bornwald/libsander.so"]
    symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert set(symbols) == set(re.findall(r"\bext_\w+", (amberhome / "include/sander.h").read_text()))


class Sander:
    """A host of our library, through ctypes, with a GB system."""

    def __init__(self, path, source, folder):
        self.library = ctypes.CDLL(str(path))
        kinds = {"double": ctypes.c_double, "int": ctypes.c_int, "char": ctypes.c_char}
        fields = [
            (
                name,
                kinds[kind] * int(size.replace("SANDER_TEXT_SIZE", str(TEXT_SIZE))) if size else kinds[kind],
            )
            for kind, name, size in our_fields(source, "SanderInput")
        ]
        self.input = type("Input", (ctypes.Structure,), {"_fields_": fields})()
        self.call("gas_sander_input", self.input, ctypes.c_int(5))
        self.prmtop = self.text(folder / "prmtop")
        self.atoms = self.ask("get_inpcrd_natom", self.text(folder / "inpcrd"))
        self.positions, self.box = (ctypes.c_double * (3 * self.atoms))(), (ctypes.c_double * 6)()
        assert self.ask("read_inpcrd_file", self.text(folder / "inpcrd"), self.positions, self.box) == 0

    @staticmethod
    def text(path):
        """Padded with blanks, as Fortran passes it."""
        return ctypes.create_string_buffer(str(path).encode().ljust(TEXT_SIZE), TEXT_SIZE)

    def call(self, name, *arguments):
        self.library[f"ext_{name}_"](*map(ctypes.byref, arguments))

    def ask(self, name, *arguments):
        answer = ctypes.c_int(-7)
        self.call(name, *arguments, answer)
        return answer.value

    def setup(self, name="sander_setup"):
        return self.ask(name, self.prmtop, self.positions, self.box, self.input, ctypes.c_int())

    def energy_forces(self):
        energies, forces = (ctypes.c_double * 27)(), (ctypes.c_double * (3 * self.atoms))()
        self.call("energy_forces", energies, forces)
        return energies[0], forces[-1]


@pytest.fixture
def sander(prefix, source, tmp_path, monkeypatch):
    path = prefix / "lib/bornwald/libsander.so"
    if "libasan" in subprocess.run(["ldd", path], capture_output=True, text=True, check=True).stdout:
        pytest.skip("a library with sanitizers cannot be loaded into Python")
    monkeypatch.setenv("BORNWALD_DEVICE", "cpu")
    host = Sander(path, source, copy_system("peptide_gb", tmp_path))
    yield host
    host.call("sander_cleanup")


def test_a_host_may_trap_floating_point_exceptions(sander):
    assert sander.setup() == 0
    expected = sander.energy_forces()
    sander.call("sander_cleanup")
    child = os.fork()
    if child == 0:
        try:
            ctypes.CDLL("libm.so.6").feenableexcept(0x1D)  # on x86: invalid, zero, overflow and underflow
            os._exit(0 if sander.setup() == 0 and sander.energy_forces() == expected else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    "field, value, words",
    [
        ("ifqnt", 1, "QM/MM"),
        ("ipb", 2, "Poisson-Boltzmann"),
        ("igb", 10, "Poisson-Boltzmann"),
        ("igb", 3, "igb"),
        ("gbsa", 2, "gbsa"),
        ("ibelly", 1, "belly"),
        ("fswitch", 6.0, "fswitch"),
        ("ntf", 5, "ntf"),
        ("lj1264", 1, "LENNARD_JONES_CCOEF"),
        ("ntr", 1, "refc"),
        ("ntb", 1078530011, "another release"),
        ("cut", math.nan, "another release"),
    ],
)
def test_refusal_names_its_cause(sander, capfd, field, value, words):
    before = getattr(sander.input, field)
    setattr(sander.input, field, value)
    assert sander.setup() == 1
    assert words in capfd.readouterr().err
    assert sander.ask("is_setup") == 0
    setattr(sander.input, field, before)
    assert sander.setup() == 0
    assert sander.ask("sander_natom") == sander.atoms


@pytest.mark.parametrize("choice, words", [("gpu", "BORNWALD_DEVICE"), ("999", "GPU")])
def test_a_wrong_device_is_no_quiet_fall_back(sander, capfd, monkeypatch, choice, words):
    monkeypatch.setenv("BORNWALD_DEVICE", choice)
    assert sander.setup() == 1
    assert words in capfd.readouterr().err


def test_calls_out_of_order(sander, capfd):
    assert math.isnan(sander.energy_forces()[0])
    assert "sander_setup first" in capfd.readouterr().err
    assert sander.setup("sander_setup2") == 1
    assert sander.setup() == 0
    assert sander.setup() == 1
    assert "sander_cleanup first" in capfd.readouterr().err
    assert math.isfinite(sander.energy_forces()[0])


def test_bad_positions_give_nan_and_never_the_last_result(sander, capfd):
    assert sander.setup() == 0
    good, kept = sander.energy_forces(), sander.positions[5]
    sander.positions[5] = math.inf
    sander.call("set_positions", sander.positions)
    assert all(map(math.isnan, sander.energy_forces()))
    assert "set_positions failed" in capfd.readouterr().err
    sander.positions[5] = kept
    sander.call("set_positions", sander.positions)
    assert sander.energy_forces() == good


def test_vacuum_has_no_surface_term(sander, capfd):
    sander.input.igb = 6
    assert sander.setup() == 0
    bare = sander.energy_forces()
    sander.call("sander_cleanup")
    sander.input.gbsa = 1
    assert sander.setup() == 0
    assert sander.energy_forces() == bare and "gbsa=1 has no effect" in capfd.readouterr().err


@pytest.mark.parametrize("name", ["peptide_gb", "peptide_water"])
def test_a_gpu_gives_what_the_cpu_does(sander, prefix, source, gpu, name, tmp_path, monkeypatch, capfd):
    """It needs no AmberTools."""
    host = Sander(prefix / "lib/bornwald/libsander.so", source, copy_system(name, tmp_path))
    if name == "peptide_water":
        host.call("pme_sander_input", host.input)
    monkeypatch.setenv("BORNWALD_VERBOSE", "1")
    answers = []
    for device in ("cpu", gpu):
        monkeypatch.setenv("BORNWALD_DEVICE", device)
        assert host.setup() == 0
        energies, forces = (ctypes.c_double * 27)(), (ctypes.c_double * (3 * host.atoms))()
        host.call("energy_forces", energies, forces)
        host.call("sander_cleanup")
        answers.append((list(energies), list(forces)))
        assert ("atoms on the CPU" in capfd.readouterr().err) == (device == "cpu")
    (expected_energies, expected_forces), (energies, forces) = answers
    assert energies == pytest.approx(expected_energies, abs=1e-5 * max(map(abs, expected_energies)))
    assert 0 < math.dist(forces, expected_forces) < 2e-5 * math.hypot(*expected_forces)
