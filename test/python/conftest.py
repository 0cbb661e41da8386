"""The package runs from the source tree, on $BORNWALD_LIBRARY or else the library beside $BORNWALD."""

import os
import sys
from pathlib import Path

import pytest
from systems import DATA, copy_system

sys.path.insert(0, str(DATA.parent / "src/python"))
os.environ.setdefault("BORNWALD_DATA", str(DATA))
if program := os.environ.get("BORNWALD"):
    os.environ.setdefault("BORNWALD_LIBRARY", str(Path(program).absolute().parents[1] / "lib/libbornwald.so"))


@pytest.fixture
def load(tmp_path):
    """Gives a system of dat/, its restart, and options for PME or igb=5. Its files are in tmp_path."""
    import bornwald as bw

    def load_system(name, **options):
        system = bw.System.from_prmtop(copy_system(name, tmp_path) / "prmtop")
        solvent = {} if system.info.box_kind else {"solvent": "gb", "gb_model": 5}
        return system, system.read_restart(tmp_path / "inpcrd"), bw.Options(**solvent, **options)

    return load_system


@pytest.fixture
def place(device):
    """`device`, as the package takes it."""
    return device if device == "cpu" else int(device)
