"""plumed=1, with the real PLUMED."""

import os

import numpy as np
import pytest
from cli_support import GB, GO_ON, PME, Folder

SPRING = """UNITS LENGTH=A ENERGY=kcal/mol
d: DISTANCE ATOMS=5,{other} NOPBC
RESTRAINT ARG=d AT=3 KAPPA={kappa}
PRINT ARG=d FILE=COLVAR FMT=%.6f
"""

needs_plumed = pytest.mark.skipif(not os.environ.get("PLUMED_KERNEL"), reason="$PLUMED_KERNEL is not set")


@needs_plumed
@pytest.mark.parametrize("keys", ["ntx=5", f"{GO_ON}, ntp=1, barostat=2, mcbarint=1, ntt=3, gamma_ln=1"])
def test_a_spring_acts_as_disangs_does_also_in_volume_trials(bornwald, tmp_path, keys):
    folder, cntrl = Folder(bornwald, tmp_path, "water"), f"{PME}, {keys}, cut=6, ig=3, nstlim=12, ntpr=12"
    (folder / "rst").write_text("&rst iat=5,301, r0=3, k0=8 /\n")
    cards = " &wt type='DUMPFREQ', istep1=1 /\n &wt type='END' /\nDISANG=rst\nDUMPAVE=dump\n"
    folder.run(f"{cntrl}, nmropt=1", "-O -r disang", cards)
    (folder / "plumed.dat").write_text(SPRING.format(other=301, kappa=16))
    assert ("ACCELERATION" in folder.run(f"{cntrl}, plumed=1").stderr) == ("barostat=2" in keys)
    for variable in ("coordinates", "cell_lengths"):
        assert folder.array("restrt", variable) == pytest.approx(folder.array("disang", variable), abs=1e-7)
    time, distance = np.loadtxt(folder / "COLVAR").T
    assert time == pytest.approx(0.002 * np.arange(12))
    assert distance[0] == pytest.approx(np.loadtxt(folder / "dump")[0, 1], abs=1e-3)
    assert folder.records()[-1]["RESTRAINT"] == 0


@needs_plumed
def test_a_committor_ends_the_run_with_its_restart(gb):
    (gb / "in.dat").write_text("t: TIME\nCOMMITTOR ARG=t BASIN_LL1=0.0099 BASIN_UL1=9\n")
    gb.run(f"{GB}, {GO_ON}, nstlim=6", "-O -r six")
    gb.run(f"{GB}, {GO_ON}, nstlim=100, plumed=1, plumedfile='in.dat'")
    assert np.array_equal(gb.array("restrt"), gb.array("six"))
    assert "5.  TIMINGS" in gb.text()


@needs_plumed
@pytest.mark.parametrize(
    "text, words",
    [
        (None, "plumed.dat: cannot"),
        ("d: DISTANCE ATOMS=1,2 NONSENSE\n", "NONSENSE"),
        ("d: DISTANCE ATOMS=1,99999\n", "plumed.dat: PLUMED:"),
        ("e: ENERGY\nRESTRAINT ARG=e AT=0 KAPPA=1\n", "ENERGY is not supported"),
    ],
)
def test_bad_input_is_refused(gb, text, words):
    if text:
        (gb / "plumed.dat").write_text(text)
    assert words in gb.refuse(f"{GB}, plumed=1")


@needs_plumed
def test_check_and_a_collision_leave_plumeds_files_alone(gb):
    (gb / "plumed.dat").write_text(SPRING.format(other=9, kappa=1))
    gb.run(f"{GB}, plumed=1", "--check")
    assert not (gb / "COLVAR").exists()
    assert "named by both plumedfile and -o" in gb.refuse(flags="-O -o plumed.dat")


@pytest.mark.parametrize(
    "kernel, words",
    [
        ("", "needs the variable PLUMED_KERNEL"),
        ("./none.so", "cannot load"),
        ("libm.so.6", "is no libplumedKernel"),
    ],
)
def test_a_missing_kernel_is_named(gb, kernel, words):
    (gb / "plumed.dat").write_text(SPRING.format(other=9, kappa=1))
    assert words in gb.refuse(f"{GB}, plumed=1", env={**os.environ, "PLUMED_KERNEL": kernel})
