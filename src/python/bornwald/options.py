"""Options: a method."""

import ctypes
import enum
from typing import TYPE_CHECKING

from bornwald import native
from bornwald._handle import Handle, key_named, names_of
from bornwald.native import IntOption, RealOption

# The options whose values have names.
_CHOICES: dict[str, type[enum.IntEnum] | type[enum.IntFlag]] = {
    "solvent": native.Solvent,
    "terms": native.Term,
    "omitted_bonds": native.Bonds,
    "constrained_bonds": native.Bonds,
    "integrator": native.Integrator,
    "amd": native.Boost,
    "gamd": native.Boost,
    "thermostat": native.Thermostat,
    "barostat": native.Barostat,
    "cell_scaling": native.Scaling,
    "minimiser": native.Minimiser,
}


def _read(pointer: ctypes.c_void_p, name: str) -> float:
    if name.upper() in RealOption.__members__:
        return native.bw_options_get_real(pointer, RealOption[name.upper()])
    value = native.bw_options_get_int(pointer, IntOption[name.upper()])
    return _CHOICES[name](value) if name in _CHOICES else value


class Options(native.IntOptionAttributes, native.RealOptionAttributes):
    """Each BW_OPTION_ of bornwald.h is a keyword and an attribute, in lower case. The defaults are sander's.

    >>> options = Options(solvent="gb", gb_model=5)
    >>> options.time_step = 0.002
    """

    _handle: Handle
    _ramps: list[tuple[str, int, int, float, float, int, bool]]

    def __init__(self, **values: float | str) -> None:
        vars(self).update(_handle=Handle(native.bw_options_create(), native.bw_options_destroy), _ramps=[])
        for name, value in values.items():
            setattr(self, name, value)

    def add_temperature_ramp(self, first_step: int, last_step: int, start: float, end: float) -> None:
        """The target temperature runs linearly over these steps of a context; a last_step of 0 is no end."""
        self.add_ramp("temperature", first_step, last_step, start, end)

    def add_ramp(
        self,
        quantity: str,
        first_step: int,
        last_step: int,
        start: float,
        end: float,
        stride: int = 1,
        geometric: bool = False,
    ) -> None:
        """The same for any BW_RAMP_ in lower case, such as "nmr_weight", changed every `stride` steps."""
        key = key_named(native.Ramp, quantity, "quantity")
        with self._handle as pointer:
            native.bw_options_add_ramp(pointer, key, first_step, last_step, stride, start, end, geometric)
            self._ramps.append((quantity, first_step, last_step, start, end, stride, geometric))

    def check(self) -> None:
        """Checks ranges and combinations, as making a Context does."""
        with self._handle as pointer:
            native.bw_options_check(pointer)

    def copy(self) -> "Options":
        with self._handle as pointer:
            return self._with_values_of(pointer)

    __copy__ = copy

    def _with_values_of(self, pointer: ctypes.c_void_p) -> "Options":
        made = Options(**{name: _read(pointer, name) for name in names_of(IntOption, RealOption)})
        for ramp in self._ramps:
            made.add_ramp(*ramp)
        return made

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *names_of(IntOption, RealOption)]

    def __repr__(self) -> str:
        """Names the options that differ from the defaults."""
        default = Options()
        changed = [x for x in names_of(IntOption, RealOption) if getattr(self, x) != getattr(default, x)]
        return f"Options({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"

    if not TYPE_CHECKING:  # so that a type checker reports a misspelt name

        def __getattr__(self, name: str) -> float:
            with self._handle_for(name) as pointer:
                return _read(pointer, name)

        def __setattr__(self, name: str, value: float | str) -> None:
            with self._handle_for(name) as pointer:
                if isinstance(value, str) and name in _CHOICES:
                    value = key_named(_CHOICES[name], value, name)
                try:
                    if name.upper() in RealOption.__members__:
                        native.bw_options_set_real(pointer, RealOption[name.upper()], value)
                    else:
                        native.bw_options_set_int(pointer, IntOption[name.upper()], value)
                except TypeError as problem:
                    raise TypeError(f"{name} is {value!r}: {problem}") from None

    def _handle_for(self, name: str) -> Handle:
        names = names_of(IntOption, RealOption)
        if name not in names:
            raise AttributeError(f"there is no option {name!r}; the options are {', '.join(names)}")
        return self._handle
