import pytest
from cli_support import Folder


@pytest.fixture
def gb(bornwald, tmp_path):
    """On the CPU, for what does not depend on the back end."""
    return Folder(bornwald, tmp_path, "peptide_gb")


@pytest.fixture
def water(bornwald, tmp_path):
    return Folder(bornwald, tmp_path, "peptide_water")


@pytest.fixture
def on_device(bornwald, tmp_path, device):
    """Makes the folder for a system, on each back end."""
    return lambda system: Folder(bornwald, tmp_path / system, system, device)
