"""Context: a system and a method, with positions, velocities and a cell on one device."""

import ctypes
import itertools
import operator
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from bornwald import native
from bornwald._arrays import (
    DLPackArray,
    Integers,
    Reals,
    Vectors,
    atom_indices,
    pointer,
    reals,
    vectors_in,
    vectors_out,
)
from bornwald._handle import Handle, View, key_named
from bornwald.analysis import Analyses
from bornwald.callback import Callback, ForceFunction, StreamFunction, on_cpu, on_stream
from bornwald.errors import ArgumentError, SetupWarning
from bornwald.options import Options
from bornwald.system import System

Device = int | Literal["auto", "cpu", "none"]
Out = TypeVar("Out", bound=DLPackArray)

# Python sees Ctrl-C only between calls, so a long run is cut into calls of about this length.
_SECONDS_A_CALL = 0.25


class ContextInfo(View, native.ContextIntAttributes):
    """The counts of bw_context_int."""


class Results(View, native.ResultAttributes):
    """The numbers of bw_result, from the last evaluation, step or minimisation."""


def _device_number(device: Device) -> int:
    if not isinstance(device, str):
        return device
    if device == "auto" and native.bw_device_count() > 0:
        return 0
    if device == "auto":
        why = "there is no GPU" if native.bw_cuda_version() else "this build has no CUDA"
        warnings.warn(
            f'{why}, so this runs on the CPU; device="cpu" asks for that', SetupWarning, stacklevel=3
        )
    elif device not in ("cpu", "none"):
        raise ArgumentError(f'device is {device!r}; it must be the number of a GPU, "auto", "cpu" or "none"')
    return native.BW_DEVICE_NONE if device == "none" else native.BW_DEVICE_CPU


def _memory(vectors: Vectors) -> int:
    return native.BW_ON_DEVICE * vectors.on_gpu


Part = Literal["all", "direct", "reciprocal"]
_PARTS = {"all": 0, "direct": native.BW_ONLY_DIRECT, "reciprocal": native.BW_ONLY_RECIPROCAL}


def _wanted(energy: bool, virial: bool, part: Part = "all") -> int:
    if part not in _PARTS:
        raise ArgumentError(f"part is {part!r}; it must be one of {', '.join(_PARTS)}")
    return native.BW_WANT_ENERGY * bool(energy) | native.BW_WANT_VIRIAL * bool(virial) | _PARTS[part]


_NMR_KINDS = {kind.name.lower(): kind for kind in native.NmrKind if kind != native.NmrKind.R6_DISTANCE}


def _by_term(values: Reals) -> dict[str, float]:
    return {term.name.lower(): float(values[term]) for term in native.Energy}


class Context(Analyses):
    """Computes forces, and runs dynamics or a minimisation. It keeps copies of the system and the options.

    Positions, velocities and forces have the shape (atoms, 3). GPU arrays stay on the GPU.
    """

    def __init__(
        self,
        system: System,
        options: Options,
        positions: ArrayLike | DLPackArray | None = None,
        velocities: ArrayLike | DLPackArray | None = None,
        cell: ArrayLike | None = None,
        *,
        device: Device = "auto",
    ) -> None:
        """`cell` is a, b, c, alpha, beta, gamma, in A and degrees; only PME takes one."""
        numbers = None if cell is None else pointer(reals("cell", cell, 6))
        number = _device_number(device)
        options = options.copy()
        with system._handle as system_pointer, options._handle as options_pointer:
            made = native.bw_context_create(system_pointer, options_pointer, numbers, number)
        self._handle = Handle(made, native.bw_context_destroy)
        self._given_options = options
        self._stream = 0
        self._callback = Callback(self._handle)
        self._rounds_a_call = 4
        self.info = ContextInfo(self._handle, native.ContextInt, native.bw_context_get_int)
        self.results = Results(self._handle, native.Result, native.bw_context_get_result)
        self.atom_count = system.atom_count
        self._residue_count = system.info.residues
        self._warned: set[str] = set()
        self._warn()
        if positions is not None:
            self.set_positions(positions)
        if velocities is not None:
            self.set_velocities(velocities)

    def close(self) -> None:
        """Frees the context's memory now, and not when the object is collected."""
        self._handle.close()

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # ---- Set-up

    def get_options(self) -> Options:
        """A copy of the options in force, with the cutoff, the grid and the Ewald coefficient filled in."""
        with self._handle as context:
            return self._given_options._with_values_of(native.bw_context_options(context))

    def get_warnings(self) -> list[str]:
        """What is legal but odd about the input. Each has been given as a SetupWarning."""
        with self._handle as context:
            texts = (native.bw_context_warning(context, index) for index in itertools.count())
            return list(itertools.takewhile(bool, texts))

    def _warn(self) -> None:
        """Positions, cells and radii may each add to the library's list."""
        for text in self.get_warnings():
            if text not in self._warned:
                self._warned.add(text)
                warnings.warn(text, SetupWarning, stacklevel=3)

    def check_dynamics(self) -> None:
        """Refuses now what the first step would."""
        with self._handle as context:
            native.bw_context_check_dynamics(context)

    def _fetch(self, get: Callable[..., None], *shape: int, dtype: type = np.float64) -> Any:
        values: Any = np.empty(shape, dtype)
        with self._handle as context:
            get(context, shape[0], pointer(values))
        return values

    def get_molecules(self) -> Integers:
        """Each atom's molecule."""
        molecules: Integers = self._fetch(native.bw_context_get_molecules, self.atom_count, dtype=np.int32)
        return molecules

    def get_masses(self) -> Reals:
        """Those that dynamics uses. Of two twins the first has their harmonic mean, and the second 0."""
        masses: Reals = self._fetch(native.bw_context_get_masses, self.atom_count)
        return masses

    def get_suspects(self) -> Integers:
        """For each atom, the Suspect bits that say why its GB parameters are odd."""
        suspects: Integers = self._fetch(native.bw_context_get_suspects, self.atom_count, dtype=np.int32)
        return suspects

    def find_departures(self, positions: ArrayLike) -> Integers:
        """For each atom at these positions, the Departure bits that say why its result is not sander's."""
        where, found = reals("positions", positions, self.atom_count, 3), np.empty(self.atom_count, np.int32)
        with self._handle as context:
            native.bw_context_find_departures(context, self.atom_count, pointer(where), pointer(found))
        self._warn()
        return found

    def get_pme_error(self) -> float:
        """An estimate of the rms error of an atom's force, against a converged Ewald sum."""
        with self._handle as context:
            return native.bw_context_get_pme_error(context)

    # ---- State

    def _set_vectors(self, setter: Callable[..., None], name: str, values: ArrayLike | DLPackArray) -> None:
        with self._handle as context:
            vectors = vectors_in(name, values, self.atom_count, self._stream)
            setter(context, self.atom_count, vectors.address, _memory(vectors))

    def _get_vectors(self, get: Callable[..., None], out: Any, add: bool = False) -> Any:
        out = self._output(out, add)
        with self._handle as context:
            vectors = vectors_out(out, self.atom_count, self._stream)
            get(
                context, self.atom_count, vectors.address, _memory(vectors) | native.BW_ADD_FORCES * bool(add)
            )
        return out

    def _output(self, out: Any, add: bool) -> Any:
        if out is None and add:
            raise ArgumentError("add=True needs out, the forces to add to")
        return np.empty((self.atom_count, 3)) if out is None else out

    def set_positions(self, positions: ArrayLike | DLPackArray) -> None:
        """Atoms may lie anywhere. In a cell they may be wrapped one by one, and are joined into molecules."""
        self._set_vectors(native.bw_context_set_positions, "positions", positions)
        self._warn()

    @overload
    def get_positions(self) -> Reals: ...
    @overload
    def get_positions(self, out: Out) -> Out: ...
    def get_positions(self, out: Any = None) -> Any:
        return self._get_vectors(native.bw_context_get_positions, out)

    def set_velocities(self, velocities: ArrayLike | DLPackArray) -> None:
        """In AMBER's unit, half a step behind the positions, as in a restart file."""
        self._set_vectors(native.bw_context_set_velocities, "velocities", velocities)

    @overload
    def get_velocities(self) -> Reals: ...
    @overload
    def get_velocities(self, out: Out) -> Out: ...
    def get_velocities(self, out: Any = None) -> Any:
        return self._get_vectors(native.bw_context_get_velocities, out)

    def draw_velocities(self, temperature: float) -> None:
        """Maxwell-Boltzmann velocities from the options' seed. Follow it by start()."""
        with self._handle as context:
            native.bw_context_draw_velocities(context, temperature)

    def set_cell(self, cell: ArrayLike) -> None:
        """Atoms do not move. The PME grid follows the cell, unless the options fix it."""
        with self._handle as context:
            native.bw_context_set_cell(context, pointer(reals("cell", cell, 6)))
        self._warn()

    def get_cell(self) -> Reals:
        cell = np.empty(6)
        with self._handle as context:
            native.bw_context_get_cell(context, pointer(cell))
        return cell

    def set_references(self, references: ArrayLike) -> None:
        """A row for each restraint."""
        with self._handle as context:
            count = self.info.restraints
            native.bw_context_set_references(
                context, count, pointer(reals("references", references, count, 3))
            )

    def get_references(self) -> Reals:
        references: Reals = self._fetch(native.bw_context_get_references, self.info.restraints, 3)
        return references

    def set_state(self, state: ArrayLike) -> None:
        """Takes what get_state gave, in this release or an earlier one. Set the cell first."""
        numbers = reals("state", state, -1)
        with self._handle as context:
            native.bw_context_set_state(context, len(numbers), pointer(numbers))

    def get_state(self) -> Reals:
        """What exact continuation needs besides positions, velocities, the cell and the references."""
        state: Reals = self._fetch(native.bw_context_get_state, native.BW_STATE_COUNT)
        return state

    @property
    def step(self) -> int:
        """Steps since the first run of a chain."""
        return int(self.get_state()[native.BW_STATE_STEP])

    def checkpoint(self) -> None:
        """From here on the context gives the same bits as a new one that is handed its state."""
        with self._handle as context:
            native.bw_context_checkpoint(context)
        self._warn()

    def set_atoms(self, **values: ArrayLike) -> None:
        """Changes charge, gb_radius or gb_screen."""
        with self._handle as context:
            for name, each in values.items():
                key, array = (
                    key_named(native.AtomReal, name, "the keyword"),
                    reals(name, each, self.atom_count),
                )
                native.bw_context_set_atom_reals(context, key, self.atom_count, pointer(array))
        self._warn()

    def _set_tables(self, setter: Callable[..., None], **tables: ArrayLike) -> None:
        types = len(np.atleast_1d(next(iter(tables.values()))))
        with self._handle as context:
            setter(context, types, *(pointer(reals(name, x, types, types)) for name, x in tables.items()))

    def set_lj(self, a: ArrayLike, b: ArrayLike) -> None:
        """Changes the tables of System.set_lj, and leaves the next two."""
        self._set_tables(native.bw_context_set_lj, a=a, b=b)

    def set_lj_14(self, a: ArrayLike, b: ArrayLike) -> None:
        self._set_tables(native.bw_context_set_lj_14, a=a, b=b)

    def set_lj_r4(self, c: ArrayLike) -> None:
        self._set_tables(native.bw_context_set_lj_r4, c=c)

    def set_restraint_weights(self, weights: ArrayLike) -> None:
        """One for each positional restraint, or one for all."""
        with self._handle as context:
            count = self.info.restraints
            native.bw_context_set_restraint_weights(context, count, pointer(reals("weights", weights, count)))

    def set_temperature(self, temperature: float) -> None:
        """The target of the thermostat and the Monte Carlo barostat."""
        with self._handle as context:
            native.bw_context_set_temperature(context, temperature)

    def set_lambda(self, value: float) -> None:
        """Of an alchemical system: changes the option ti_lambda."""
        with self._handle as context:
            native.bw_context_set_lambda(context, value)

    def set_lambda_states(self, lambdas: ArrayLike) -> None:
        """From now on, whatever gives energies also gives the potential energy at these values."""
        values = reals("lambdas", lambdas, -1)
        with self._handle as context:
            native.bw_context_set_lambda_states(context, len(values), pointer(values))

    def set_force_callback(self, function: ForceFunction | None, atoms: ArrayLike = ()) -> None:
        """In start() and every step, `function` returns an energy and the forces on these atoms."""
        callback = Callback(self._handle, None if function is None else on_cpu(function))
        self._set_callback(native.bw_context_set_force_callback, callback, atoms)

    def set_stream_callback(self, function: StreamFunction | None, atoms: ArrayLike = ()) -> None:
        """The same for a function that queues its work on the stream of set_stream()."""
        callback = Callback(self._handle, None if function is None else on_stream(function))
        self._set_callback(native.bw_context_set_stream_callback, callback, atoms)

    def _set_callback(self, setter: Callable[..., None], callback: Callback, atoms: ArrayLike) -> None:
        indices = atom_indices("atoms", atoms, -1)
        with self._handle as context:
            setter(context, len(indices), pointer(indices), callback.address, None)
            self._callback = callback

    def set_stream(self, stream: int) -> None:
        """The address of the CUDA stream that orders GPU arrays; 0 is the default stream. Keep it alive."""
        with self._handle as context:
            native.bw_context_set_stream(context, ctypes.c_void_p(operator.index(stream)))
            self._stream = stream

    # ---- Running

    @overload
    def compute(
        self,
        positions: ArrayLike | DLPackArray,
        *,
        energy: bool = True,
        virial: bool = False,
        part: Part = "all",
    ) -> Reals: ...
    @overload
    def compute(
        self,
        positions: ArrayLike | DLPackArray,
        out: Out,
        *,
        energy: bool = True,
        virial: bool = False,
        add: bool = False,
        part: Part = "all",
    ) -> Out: ...
    def compute(
        self,
        positions: Any,
        out: Any = None,
        *,
        energy: bool = True,
        virial: bool = False,
        add: bool = False,
        part: Part = "all",
    ) -> Any:
        """Returns the forces at these positions: in `out`, or added to it, or in a new NumPy array."""
        out, count = self._output(out, add), self.atom_count
        with self._handle as context:
            source = vectors_in("positions", positions, count, self._stream, may_be_single=True)
            target = vectors_out(out, count, self._stream, may_be_single=True)
            wanted = _wanted(energy, virial, part)
            if source.on_gpu == target.on_gpu and not (source.is_single or target.is_single):
                flags = wanted | _memory(target) | native.BW_ADD_FORCES * bool(add)
                native.bw_context_compute(context, count, source.address, target.address, flags)
            else:
                self._begin(context, source, wanted)
                self._finish(context, target, add)
                native.bw_context_await_forces(context)
        self._warn()
        return out

    def _begin(self, context: ctypes.c_void_p, source: Vectors, wanted: int) -> None:
        begin = native.bw_context_begin_forces_single if source.is_single else native.bw_context_begin_forces
        begin(context, self.atom_count, source.address, wanted | _memory(source))

    def _finish(self, context: ctypes.c_void_p, target: Vectors, add: bool) -> None:
        finish = (
            native.bw_context_finish_forces_single if target.is_single else native.bw_context_finish_forces
        )
        finish(context, self.atom_count, target.address, _memory(target) | native.BW_ADD_FORCES * bool(add))

    def begin_forces(
        self,
        positions: ArrayLike | DLPackArray,
        *,
        energy: bool = False,
        virial: bool = False,
        part: Part = "all",
    ) -> None:
        """The first half of compute(). A GPU works from here on; the next call must be finish_forces()."""
        with self._handle as context:
            source = vectors_in("positions", positions, self.atom_count, self._stream, may_be_single=True)
            self._begin(context, source, _wanted(energy, virial, part))
        self._warn()

    @overload
    def finish_forces(self) -> Reals: ...
    @overload
    def finish_forces(self, out: Out, *, add: bool = False) -> Out: ...
    def finish_forces(self, out: Any = None, *, add: bool = False) -> Any:
        """Forces alone between GPU arrays are only queued, on the stream of set_stream().

        A failure then gives NaN, and is raised by a later call.
        """
        out = self._output(out, add)
        with self._handle as context:
            self._finish(context, vectors_out(out, self.atom_count, self._stream, may_be_single=True), add)
        return out

    def await_forces(self) -> None:
        """Waits for the forces that finish_forces() has queued, and raises any failure."""
        with self._handle as context:
            native.bw_context_await_forces(context)

    def evaluate(self, *, energy: bool = True, virial: bool = False, part: Part = "all") -> None:
        """Computes forces, and what else is asked for, at the present positions."""
        with self._handle as context:
            native.bw_context_evaluate(context, _wanted(energy, virial, part))

    def start(self) -> None:
        """Begins fresh dynamics (irest=0): reports step 0, and moves the velocities back half a step."""
        with self._handle as context, self._callback.raising():
            native.bw_context_start(context)

    def _calls(self, rounds: int) -> Iterator[tuple[int, bool]]:
        """Cuts a run into calls. Yields the length of each, and whether it is the last."""
        while rounds > self._rounds_a_call:
            length, began = self._rounds_a_call, time.perf_counter()
            yield length, False
            rounds -= length
            fitting = length * _SECONDS_A_CALL / (time.perf_counter() - began)
            self._rounds_a_call = max(1, min(int(fitting), 8 * length))
        yield rounds, True

    def advance(self, steps: int, *, report: bool = True) -> None:
        """Takes leapfrog steps. With `report`, the results are those that sander prints for the last."""
        with self._handle as context, self._callback.raising():
            for length, is_last in self._calls(operator.index(steps)):
                native.bw_context_advance(context, length, _wanted(report and is_last, False))
        self._warn()

    def minimise(self, cycles: int) -> None:
        """Goes on with a minimisation for at most so many evaluations. See results.finished."""
        with self._handle as context:
            for length, _ in self._calls(operator.index(cycles)):
                native.bw_context_minimise(context, length)
                if self.results.finished:
                    break

    def time_stages(self, steps: int) -> dict[str, float]:
        """Takes steps with a timer around each stage, and returns microseconds a step by stage."""
        with self._handle as context, self._callback.raising():
            native.bw_context_time_stages(context, steps)
            return dict(native.bw_context_get_stage(context, index) for index in range(self.info.stages))

    # ---- Results of the last of those calls

    @overload
    def get_forces(self) -> Reals: ...
    @overload
    def get_forces(self, out: Out, *, add: bool = False) -> Out: ...
    def get_forces(self, out: Any = None, *, add: bool = False) -> Any:
        return self._get_vectors(native.bw_context_get_forces, out, add)

    def get_energies(self) -> dict[str, float]:
        """The terms of the potential energy by name: bond, angle, lj, coulomb, gb..."""
        return _by_term(self._fetch(native.bw_context_get_energies, native.BW_ENERGY_COUNT))

    def get_soft_energies(self, region: int) -> dict[str, float]:
        """The part of those that the soft atoms of region 1 or 2 keep at every lambda."""
        values = np.empty(native.BW_ENERGY_COUNT)
        with self._handle as context:
            native.bw_context_get_soft_energies(context, region, len(values), pointer(values))
        return _by_term(values)

    def get_lambda_energies(self) -> Reals:
        """results.potential_energy as it would be at each value of set_lambda_states."""
        energies: Reals = self._fetch(native.bw_context_get_lambda_energies, self.info.lambda_states)
        return energies

    def get_nmr_energies(self) -> dict[str, float]:
        """The NMR restraints' part of the restraint energy, by kind; r^-6 distances count as distances."""
        with self._handle as context:
            return {
                name: native.bw_context_get_nmr_energy(context, kind) for name, kind in _NMR_KINDS.items()
            }

    def get_soft_nmr_energies(self, region: int) -> dict[str, float]:
        """The part of those from restraints on the soft atoms of region 1 or 2."""
        with self._handle as context:
            get = native.bw_context_get_soft_nmr_energy
            return {name: get(context, region, kind) for name, kind in _NMR_KINDS.items()}

    def get_nmr_values(self) -> Reals:
        """Four numbers for each NMR restraint, its value first; see bw_context_get_nmr_values."""
        with self._handle as context:
            count = native.bw_context_get_int(context, native.BW_CONTEXT_NMR_RESTRAINTS)
        values: Reals = self._fetch(native.bw_context_get_nmr_values, count, 4)
        return values

    def take_nmr_log(self) -> Reals:
        """Those values at every nmr_log_interval-th step since the last call, as [row, restraint, 4]."""
        with self._handle as context:
            count = native.bw_context_get_int(context, native.BW_CONTEXT_NMR_RESTRAINTS)
            rows = np.empty((native.bw_context_get_int(context, native.BW_CONTEXT_NMR_LOG_ROWS), count, 4))
            native.bw_context_take_nmr_log(context, len(rows), count, pointer(rows))
        return rows

    def get_virial(self) -> Reals:
        """The atomic virial with AMBER's sign and factor, -1/2 sum r (x) f, without restraints."""
        virial = np.empty((3, 3))
        with self._handle as context:
            native.bw_context_get_virial(context, pointer(virial))
        return virial

    def get_born_radii(self) -> Reals:
        radii: Reals = self._fetch(native.bw_context_get_born_radii, self.atom_count)
        return radii
