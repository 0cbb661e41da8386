"""Every folder of dat/gb against the results that sander gave for it."""

import subprocess
import sys

import gb_cases
import numpy as np
import pytest
from gb_cases import FOLDERS, RECORD, TERMS, recorded, single_point, unpack

CASES = [
    (path.parent.name, settings)
    for path in sorted(FOLDERS.glob(f"*/{RECORD}"))
    for settings in recorded(path.parent)
]


def test_every_model_has_a_case():
    for key in (
        "igb=1",
        "igb=2",
        "igb=5",
        "igb=6",
        "igb=7",
        "igb=8",
        "gbsa=1",
        "saltcon",
        "intdiel",
        "rgbmax",
        "cut=",
    ):
        assert any(key in settings for _, settings in CASES), key


@pytest.mark.parametrize(("system", "settings"), CASES)
def test_matches_sander(bornwald, device, tmp_path, system, settings):
    unpack(FOLDERS / system, tmp_path)
    expected_energies, expected_forces = recorded(FOLDERS / system)[settings]
    energies, forces = single_point([bornwald, "--device", device], tmp_path, settings)
    # Energies are printed to 1e-4, and forces are stored as floats.
    for term, value, expected in zip(TERMS, energies, expected_energies, strict=True):
        limit = 2e-4 + 2e-8 * abs(expected) if device == "cpu" else 1e-3 + 1e-5 * abs(expected)
        assert value == pytest.approx(expected, abs=limit), term
    # Relaxed forces are small sums of large terms, so the scale is that of a structure at room temperature.
    scale = max(np.sqrt(np.mean(expected_forces**2)), 10)
    assert np.sqrt(np.mean((forces - expected_forces) ** 2)) < (1e-7 if device == "cpu" else 2e-5) * scale


def test_a_user_records_a_system_or_learns_why_not(amberhome, tmp_path):
    unpack(FOLDERS / "protein", tmp_path)
    command = [sys.executable, gb_cases.__file__, tmp_path]
    refused = subprocess.run([*command, "igb=5, cut=5"], capture_output=True, text=True, check=False)
    assert refused.returncode == 1 and "unreasonably small cut" in refused.stderr
    assert not (tmp_path / RECORD).exists()

    settings, (energies, _) = next(iter(recorded(FOLDERS / "protein").items()))
    subprocess.run([*command, settings], check=True)
    assert recorded(tmp_path)[settings][0] == pytest.approx(energies, abs=2e-4)
