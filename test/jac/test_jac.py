"""Energies, forces and conservation on the JAC systems of dat/, against sander (AmberTools 26)."""

import json

import jac_cases
import numpy as np
import pytest

pytestmark = pytest.mark.large

SANDER = json.loads(jac_cases.RECORDED.read_text())
DEGREES_OF_FREEDOM = 3 * 23558 - 22290 - 3  # less the constraints and the net momentum
KT = 0.0019872 * 300


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("system", jac_cases.SYSTEMS)
def test_energies_and_forces(bornwald, device, system, tmp_path):
    got, expected = jac_cases.single_point([bornwald, "--device", device], system, tmp_path), SANDER[system]

    # In double, what remains is mdout's four decimals and sander's table for erfc. A GPU uses float.
    share, force_share = (2e-8, 1e-6) if device == "cpu" else (1e-5, 5e-5)
    for term, energy in expected["energies"].items():
        assert got["energies"][term] == pytest.approx(energy, abs=3e-4 + share * abs(energy)), term
    assert rms(np.subtract(got["forces"], expected["forces"])) < force_share * expected["rms_force"]
    assert got["rms_force"] == pytest.approx(expected["rms_force"], rel=force_share)


def test_dynamics_follows_sander(bornwald, device, tmp_path):
    got, expected = jac_cases.dynamics([bornwald, "--device", device], tmp_path), SANDER["dynamics"]
    assert got["TIME(PS)"] == pytest.approx(expected["TIME(PS)"], abs=1e-3)

    # In kcal/mol, of totals near 70,000. The potential energy swings by about 100 in these steps.
    for field in (*jac_cases.TERMS, "EKtot", "Etot"):
        assert got[field] == pytest.approx(expected[field], abs=0.05 if device == "cpu" else 1.0), field
    assert np.std(got["Etot"]) < 1.05 * np.std(expected["Etot"])
    assert np.std(got["Etot"]) < 0.25 * np.std(got["EKtot"])


def test_energy_does_not_drift(bornwald, gpu, tmp_path):
    got = jac_cases.run([bornwald, "--device", gpu], "jac", tmp_path, "nstlim=125000, ntpr=500")
    nanoseconds = (np.array(got["TIME(PS)"]) - got["TIME(PS)"][0]) / 1000
    settled = nanoseconds > 0.02
    slope = np.polyfit(nanoseconds[settled], np.array(got["Etot"])[settled], 1)[0]
    assert abs(slope) / (KT * DEGREES_OF_FREEDOM) < 1e-3
