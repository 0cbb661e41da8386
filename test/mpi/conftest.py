import pytest
from mpi_support import Job


@pytest.fixture
def job(bornwald, bornwald_mpi, tmp_path):
    return lambda *arguments: Job((bornwald, bornwald_mpi), tmp_path, *arguments)
