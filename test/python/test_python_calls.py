"""The package against the engine, formulas and finite differences; and what it does with bad calls."""

import gc
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import bornwald as bw

SHAKE = {"constrained_bonds": "with_hydrogen", "omitted_bonds": "with_hydrogen", "time_step": 0.002}
SOLVENT = {"peptide_water": "ntb=1, cut=8.0", "peptide_gb": "ntb=0, igb=5, cut=999.0"}


def connect(system, start, options, device="cpu"):
    return bw.Context(system, options, start.positions, start.velocities, start.cell, device=device)


@pytest.mark.parametrize("name", SOLVENT)
def test_steps_give_the_bits_of_the_engine(load, bornwald, device, place, name, tmp_path):
    system, start, options = load(name, **SHAKE, thermostat="berendsen", temperature=350)
    keys = "irest=1, ntx=5, nstlim=9, ntpr=9, dt=0.002, ntc=2, ntf=2, ntt=1, temp0=350"
    (tmp_path / "mdin").write_text(f"title\n &cntrl {keys}, {SOLVENT[name]} /\n")
    subprocess.run([bornwald, "--device", device], cwd=tmp_path, check=True)
    end = system.read_restart(tmp_path / "restrt")

    context = connect(system, start, options, place)
    context.advance(9)
    assert context.step == 9
    assert np.array_equal(context.get_positions(), end.positions)
    assert np.array_equal(context.get_velocities(), end.velocities)
    log, results = (tmp_path / "mdout").read_text(), context.results
    for label, value in [("EPtot", results.potential_energy), ("EKtot", results.kinetic_energy)]:
        assert value == pytest.approx(float(re.search(rf"{label} *= *(\S+)", log)[1]), abs=1e-4)
    assert sum(context.get_energies().values()) == pytest.approx(results.potential_energy, rel=1e-12)


def test_every_setter_against_its_formula(place):
    positions = np.array([[2.0, 0, 0], [0, 0, 0], [0, 2, 0], [0, 2, 2], [2, 2, 3]])
    system = bw.System(5)
    system.set_atoms(charge=[1, 0, 0, -0.5, 0], lj_type=[0, 0, 0, 0, 1], mass=12)
    system.set_lj(a=[[0, 4000], [4000, 0]], b=[[0, 20], [20, 0]])
    system.set_lj_14(a=np.full((2, 2), 500), b=np.zeros((2, 2)))
    system.set_lj_r4([[0, 3], [3, 0]])
    system.set_exclusions([(i, j) for i in range(5) for j in range(i) if (i, j) != (4, 0)])
    system.set_pairs_14([[0, 3]], coulomb_scale=0.5, lj_scale=0.25)
    system.set_bonds([[0, 1], [1, 2]], k=[3, 5], length=1.5, has_hydrogen=False)
    system.set_angles([[0, 1, 2]], k=7, angle=1)
    system.set_torsions([[0, 1, 2, 3]], k=2, periodicity=2, phase=0.5)
    system.set_urey_bradleys([[0, 2]], k=11, length=2)
    system.set_impropers([[0, 1, 2, 3]], k=13, angle=0)
    system.set_cmaps([range(5)], map_index=1, maps=[np.zeros((4, 4)), np.full((6, 6), 1.25)])
    system.set_restraints([4], weight=2, references=[[2, 2, 0]])
    system.set_reference_structure(positions)
    context = bw.Context(system, bw.Options(solvent="vacuum", use_r4_term=True), device=place)
    forces = context.compute(positions)
    expected = dict.fromkeys(context.get_energies(), 0) | {
        "bond": 8 * 0.25,
        "angle": 7 * (np.pi / 2 - 1) ** 2,
        "torsion": 2 * (1 + np.cos(np.pi - 0.5)),
        "urey_bradley": 11 * (8**0.5 - 2) ** 2,
        "improper": 13 * (np.pi / 2) ** 2,
        "cmap": 1.25,
        "lj_14": 0.25 * 500 / 12**6,
        "coulomb_14": -0.25 * bw.CHARGE_FACTOR**2 / 12**0.5,
        "lj": 4000 / 13**6 - 20 / 13**3 - 3 / 13**2,
        "restraint": 18,
    }
    assert context.get_energies() == pytest.approx(expected, rel=1e-5, abs=1e-6)

    def energy_at(moved):
        context.compute(moved)
        return context.results.potential_energy

    step = 2e-3 * np.random.default_rng(1).normal(size=(5, 3))
    work = (energy_at(positions - step) - energy_at(positions + step)) / 2
    assert work == pytest.approx((forces * step).sum(), rel=1e-3)

    bonds = system.replicate(2).get_bonds()
    assert bonds.atoms.tolist() == [[0, 1], [1, 2], [5, 6], [6, 7]] and bonds.k.tolist() == [3, 5, 3, 5]
    assert context.get_molecules().tolist() == [0, 0, 0, 1, 2]
    system.set_bonds([], [], [], [])
    assert system.info.bonds == 0


def test_a_born_ion_and_a_change_of_its_charge(place):
    system = bw.System(1)
    system.set_atoms(charge=1, gb_radius=2.09, gb_screen=0.8)
    context = bw.Context(system, bw.Options(solvent="gb", gb_model=1), [[0, 0, 0]], device=place)
    for charge in (1, 2):
        context.set_atoms(charge=charge)
        context.evaluate()
        born = -((charge * bw.CHARGE_FACTOR) ** 2) / (2 * 2.0) * (1 - 1 / 78.5)
        assert context.get_energies()["gb"] == pytest.approx(born, rel=1e-6)
    assert context.get_born_radii() == pytest.approx([2.0])


def test_names_and_masks(load):
    system = bw.System(3)
    system.set_atoms(residue=[0, 0, 1])
    system.set_names("atom", ["H1", "Cα", "Na+"])
    system.set_names("residue", ["MOL", "ION"])
    assert system.get_names("atom") == ["H1", "Cα", "Na+"]
    assert system.get_names("atom_in_full")[2] == "atom 3 (Na+ of ION 2)"
    assert system.select(":MOL").tolist() == [0, 1]
    assert system.select("@1 <@ 3", [[0, 0, 0], [9, 0, 0], [2, 0, 0]]).tolist() == [0, 2]
    peptide = load("peptide_water")[0]
    assert peptide.get_atoms("charge").sum() == pytest.approx(0, abs=1e-4)
    assert set(peptide.get_atoms("atomic_number")[peptide.select(":WAT")]) == {1, 8}


def test_a_checkpoint_continues_in_a_new_context(load, place):
    system, start, options = load("peptide_gb", **SHAKE, thermostat="langevin", friction=5, seed=3)
    with bw.Context(system, options, start.positions, device=place) as first:
        first.draw_velocities(100)
        first.start()
        first.advance(5)
        first.checkpoint()
        second = bw.Context(
            system, first.get_options(), first.get_positions(), first.get_velocities(), device=place
        )
        second.set_state(first.get_state())
        for context in (first, second):
            context.advance(6)
        assert np.array_equal(first.get_positions(), second.get_positions())
    with pytest.raises(bw.OrderError, match="closed"):
        first.advance(1)


def test_copies_of_options_keep_their_ramps(load):
    system, start, options = load("peptide_gb", thermostat="berendsen")
    options.add_temperature_ramp(0, 20, 100, 300)
    context = connect(system, start, connect(system, start, options).get_options())
    context.advance(6)
    assert context.results.target_temperature == pytest.approx(150)


def test_nmr_restraints_and_their_log(load):
    system, start, options = load("peptide_gb", nmr_log_interval=2)
    well = [-9, 1, 1, 99, 3, 3]
    pulled = system.add_nmr_restraint("distance", [4, [60, 94]], well, axes="xz")
    system.schedule_nmr_restraint(pulled, 0, 10, [-9, 2, 2, 99, 3, 3], steered=True)
    system.add_nmr_restraint("distance_sum", [0, 50, 10, 70], well, weights=[2, -0.5])
    options.add_ramp("nmr_weight", 0, 0, 0.5, 0)
    context = connect(system, start, options.copy())
    context.evaluate()
    x, mass = start.positions, system.get_atoms("mass")
    span = np.linalg.norm((x[4] - np.average(x[[60, 94]], 0, mass[[60, 94]]))[::2])
    total = 2 * np.linalg.norm(x[0] - x[50]) - 0.5 * np.linalg.norm(x[10] - x[70])
    assert context.get_nmr_values()[:, 0] == pytest.approx([span, total])
    assert context.get_nmr_energies()["distance"] == pytest.approx(0.5 * 3 * (span - 1) ** 2)
    context.advance(5)
    assert context.take_nmr_log()[:, pulled, 1] == pytest.approx([1, 1.2, 1.4])
    assert context.take_nmr_log().shape == (0, 2, 4)


def test_minimisation_and_stages(load):
    context = connect(*load("peptide_gb"))
    context.evaluate()
    before = context.results.potential_energy
    context.minimise(30)
    assert context.results.cycles == 30 and context.results.potential_energy < before - 10
    assert "bonded" in context.time_stages(1)


def test_options():
    options = bw.Options(solvent="gb", terms=bw.Term.LJ | bw.Term.GB, cutoff=np.float32(12))
    other = options.copy()
    options.gb_model = np.int64(8)
    assert (other.solvent, other.terms, other.cutoff, options.gb_model) == (bw.Solvent.GB, 160, 12, 8)
    assert other.gb_model != 8 and "cutoff=12.0" in repr(other) and "time_step" in dir(other)
    for values, kind, words in [
        ({"cutof": 9}, AttributeError, "cutoff"),
        ({"thermostat": "nose"}, bw.ArgumentError, "langevin"),
        ({"pme_order": 4.5}, TypeError, "pme_order"),
        ({"cutoff": "9"}, TypeError, "cutoff"),
        ({"seed": 2**64}, bw.ArgumentError, "64 bits"),
        ({"cutoff": np.nan}, bw.ArgumentError, "nan"),
    ]:
        with pytest.raises(kind, match=words):
            bw.Options(**values)


class Foreign:
    """An array of another library, which offers DLPack and nothing else."""

    def __init__(self, array, device_type=1):
        self.array, self.device_type, self.streams = array, device_type, []

    def __dlpack_device__(self):
        return self.device_type, 0

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        return self.array.__dlpack__()


def test_arrays_of_any_layout(load):
    system, start, options = load("peptide_gb")
    context, positions = connect(system, start, options), start.positions.astype(np.float32)
    forces = context.compute(positions.astype(float))
    for same in (positions, positions.tolist(), np.asfortranarray(positions), positions.astype(">f8")):
        assert np.array_equal(context.compute(same), forces)
    room = np.ones((system.atom_count + 1, 3))
    out = Foreign(room[1:])
    assert context.compute(positions, out, add=True) is out
    assert np.array_equal(room[1:], forces + 1) and (room[0] == 1).all()


def test_bad_calls_raise_and_change_nothing(load, tmp_path):
    system, start, options = load("peptide_gb")
    context, good = connect(system, start, options), start.positions
    forces = context.compute(good)
    on_gpu, frozen = Foreign(good, device_type=2), good.copy()
    frozen.flags.writeable = False
    (tmp_path / "empty").write_text("")
    for call, kind, words in [
        (lambda: context.compute(good[1:]), bw.ArgumentError, r"\(117, 3\); it must be \(118, 3\)"),
        (lambda: context.compute(good.T), ValueError, "shape"),
        (lambda: context.compute(good * 1j), bw.ArgumentError, "complex"),
        (lambda: context.compute(good * np.nan), bw.ArgumentError, "finite"),
        (lambda: context.compute(good, good.astype(np.float16)), bw.ArgumentError, "float64"),
        (lambda: context.compute(good, np.asfortranarray(good)), bw.ArgumentError, "contiguous"),
        (lambda: context.compute(good, good[1:].copy()), bw.ArgumentError, "shape"),
        (lambda: context.compute(good, frozen), bw.ArgumentError, "in place"),
        (lambda: context.compute(good, good.tolist()), bw.ArgumentError, "list"),
        (lambda: context.compute(good, add=True), bw.ArgumentError, "needs out"),
        (lambda: context.compute(on_gpu), bw.ArgumentError, "needs a context on a GPU"),
        (lambda: context.advance(-1), bw.ArgumentError, "steps is -1"),
        (lambda: context.advance(1e3), TypeError, "integer"),
        (lambda: context.set_atoms(mass=1), bw.UnsupportedError, "masses"),
        (lambda: context.results.temperature, bw.OrderError, "not computed"),
        (lambda: context.results.energy, AttributeError, "potential_energy"),
        (lambda: system.set_exclusions([[0, 1.5]]), bw.ArgumentError, "integers"),
        (lambda: system.set_exclusions([[0, 2**32 + 1]]), bw.ArgumentError, "32 bits"),
        (lambda: system.set_bonds([[0, 1]], [1, 2], 1, 0), bw.ArgumentError, "k has the shape"),
        (lambda: system.set_lj(np.ones((2, 2)), np.ones((1, 1))), bw.ArgumentError, "b has the shape"),
        (lambda: system.select("@CA\0,C"), bw.ArgumentError, "NUL"),
        (lambda: system.read_restart(tmp_path / "empty"), bw.InputError, "empty"),
        (lambda: bw.System(3).read_restart(tmp_path / "inpcrd"), bw.InputError, "118"),
        (lambda: bw.System(2**32 + 5), bw.ArgumentError, "32 bits"),
        (lambda: bw.System.from_prmtop(tmp_path / "absent"), OSError, "absent"),
        (lambda: bw.Context(system, options, device=999), bw.DeviceError, "GPU|CUDA"),
        (lambda: bw.Context(system, options, device="gpu"), bw.ArgumentError, '"cpu"'),
        (lambda: bw.copy_example("jack", tmp_path), bw.ArgumentError, "jac,"),
        (lambda: bw.copy_example("water", tmp_path), bw.FileError, "exists"),
    ]:
        with pytest.raises(kind, match=words):
            call()
    assert on_gpu.streams == [1]  # DLPack's number for CUDA's default stream
    assert np.array_equal(context.get_forces(), forces) and system.info.bonds > 100
    with pytest.raises(bw.UnstableError):
        context.compute(np.zeros_like(good))
    assert np.array_equal(context.compute(good), forces)


def test_every_status_has_an_exception():
    statuses = {value for name, value in vars(bw.native).items() if name.startswith("BW_ERROR_")}
    assert statuses == set(bw.errors.BY_STATUS)


def test_a_box_without_angles_is_not_taken_for_a_rectangle(load, tmp_path):
    system, start, _ = load("peptide_opc")
    assert start.cell[3:] == pytest.approx(3 * [109.4712], abs=1e-3)
    *lines, box = (tmp_path / "inpcrd").read_text().splitlines()
    (tmp_path / "inpcrd").write_text("\n".join([*lines, box[:36], ""]))
    with pytest.raises(bw.InputError, match="no angles"):
        system.read_restart(tmp_path / "inpcrd")


def test_warnings(load):
    system, _, options = load("peptide_gb")
    options.gb_model = 8
    with pytest.warns(bw.SetupWarning, match="mbondi3"):
        bw.Context(system, options, device="none")
    pair = bw.System(2)
    pair.set_atoms(charge=[1, -1], gb_radius=[1, 2.5], gb_screen=1)
    context, inside = bw.Context(pair, bw.Options(solvent="gb"), device="cpu"), [[0, 0, 0], [1, 0, 0]]
    with pytest.warns(bw.SetupWarning, match="engulfed"):  # only positions show this
        context.compute(inside)
    assert context.find_departures(inside).tolist() == [bw.Departure.ENGULFED, 0]
    assert 1e-4 < connect(*load("peptide_water"), "cpu").get_pme_error() < 0.1
    if not bw.gpu_names():
        with pytest.warns(bw.SetupWarning, match="on the CPU"):
            assert bw.Context(system, bw.Options(solvent="vacuum")).info.device == -1


def test_a_context_outlives_its_system_and_serves_two_threads(load):
    shared, alone = (connect(*load("peptide_gb", **SHAKE)) for _ in range(2))
    gc.collect()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(shared.advance, 4 * [5]))
    alone.advance(20)
    assert np.array_equal(shared.get_positions(), alone.get_positions())


def test_the_gil_is_released(load, tmp_path):
    """The library waits inside one call for a file that this thread has yet to write."""
    load("peptide_gb")
    script = """if 1:
        import os, pathlib, threading, bornwald
        os.mkfifo("pipe")
        reader = threading.Thread(target=lambda: print(bornwald.System.from_prmtop("pipe").atom_count))
        reader.start()
        pathlib.Path("pipe").write_bytes(pathlib.Path("prmtop").read_bytes())
    """
    environment = os.environ | {"PYTHONPATH": str(Path(bw.__file__).parents[1])}
    output = subprocess.check_output(
        [sys.executable, "-B", "-c", script], cwd=tmp_path, env=environment, timeout=120
    )
    assert output == b"118\n"


def test_a_signal_ends_a_long_run(load):
    context = connect(*load("peptide_gb", **SHAKE))
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            context.advance(10**12)
    finally:
        signal.signal(signal.SIGALRM, before)
    context.advance(1)
    assert 0 < context.step < 10**12 and 100 < context.results.temperature < 500


def test_a_force_call_has_two_halves(load, device):
    system, start, options = load("peptide_gb")
    context = bw.Context(system, options, device=device if device == "cpu" else int(device))
    expected = context.compute(start.positions)
    energies = context.get_energies()
    context.begin_forces(start.positions, energy=True)
    with pytest.raises(bw.OrderError, match="finish_forces"):
        context.get_positions()
    assert np.array_equal(context.finish_forces(), expected)
    assert context.get_energies() == energies
    single = context.compute(start.positions, np.empty(expected.shape, np.float32))
    assert np.array_equal(single, expected.astype(np.float32))
