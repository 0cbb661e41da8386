"""An alchemical system on several ranks gives the serial program's files."""

import pytest
from mpi_support import DYNAMICS
from mutation import MUTATION, TI


@pytest.mark.parametrize(
    "method", ["ntt=3, gamma_ln=2, ntp=1, barostat=2, mcbarint=3", "ntt=1, ntp=1", "ntb=0"]
)
def test_any_number_of_ranks(job, device, method):
    run = job(
        MUTATION,
        f"{DYNAMICS}, {TI}, {method}, clambda=0.5, nstlim=8, ntpr=4, ifmbar=1, mbar_states=3",
        device,
    )
    expected = run.run(0)
    assert "MBAR Energy analysis" in expected[1]
    for ranks in (2, 5):
        assert run.run(ranks) == expected, ranks
