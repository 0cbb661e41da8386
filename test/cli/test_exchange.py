"""Temperature replica exchange in one process."""

import re
import signal

import numpy as np
import pytest
from cli_support import GB, GO_ON, PME, wait_for
from group_support import (
    AFTER,
    BEFORE,
    BOLTZMANN,
    KINETIC,
    LADDER,
    LANGEVIN,
    POTENTIAL,
    RATE,
    SCALE,
    outputs,
    read_log,
    write_blowing_start,
    write_free_atoms,
    write_group,
    write_ladder,
)
from scipy.special import betainc

SHORT = f"{LANGEVIN}, nstlim=5, numexchg=8, ntwx=5, ntpr=5"


@pytest.mark.large
def test_oscillators_exchange_at_the_rate_of_theory(on_device):
    """With f harmonic coordinates the potential energy is kT times a gamma variable of shape f/2, and two
    temperatures exchange with probability 2 I(T1 / (T1 + T2); f/2, f/2). Attempts on a pair are 0.8 ps apart
    and the energy's correlation time is 0.12 ps, so the errors are those of independent draws. Limits are
    four standard errors: for a rate, at most 0.045."""
    folder = on_device("peptide_gb")
    write_free_atoms(folder, 6)
    shape = 9
    ladder = np.round(300 * np.exp(np.cumsum([0, 0.4, 1, 1.4]) / np.sqrt(shape)), 2)
    cntrl = "ntb=0, cut=999., ntr=1, restraintmask='*', restraint_wt=1., ntt=3, gamma_ln=16., dt=0.01, ntpr=0"
    folder.run(None, write_ladder(folder, f"{cntrl}, nstlim=40, numexchg=4010", "-ref inpcrd", ladder))

    log = read_log(folder)[10:]
    by_rung = np.take_along_axis(log, np.argsort(log[:, :, BEFORE])[:, :, None], axis=1)
    for rung, temperature in enumerate(ladder):
        other = ladder[(rung + 1) % 4]
        expected = 2 * betainc(shape, shape, min(temperature, other) / (temperature + other))
        accepted = by_rung[rung % 2 :: 2, rung, AFTER] == other
        error = np.sqrt(expected * (1 - expected) / len(accepted))
        print(f"{temperature} and {other} K: {accepted.mean():.3f}, theory {expected:.3f} +- {error:.3f}")
        assert accepted.mean() == pytest.approx(expected, abs=4 * error)
        assert by_rung[-1, rung, RATE] == pytest.approx(accepted.mean(), abs=0.01)

        energy = by_rung[::2, rung, POTENTIAL] / (BOLTZMANN * temperature)
        assert energy.mean() == pytest.approx(shape, abs=4 * np.sqrt(shape / len(energy)))
        assert energy.var() == pytest.approx(shape, rel=4 * np.sqrt((2 + 6 / shape) / len(energy)))


def test_the_files_agree_on_each_replicas_temperature(on_device):
    folder = on_device("peptide_gb")
    assert folder.run(None, write_ladder(folder, SHORT)).stderr == ""
    log = read_log(folder)
    assert log.shape == (8, 4, 8) and (log[:, :, SCALE] > 0).any()
    assert (log[1:, :, BEFORE] == log[:-1, :, AFTER]).all()
    assert (np.sort(log[:, :, AFTER]) == np.round(LADDER, 2)).all()
    for number in range(4):
        temperatures = folder.array(f"mdcrd.{number:03d}", "temp0")
        assert set(temperatures) <= set(LADDER)
        assert (np.round(temperatures, 2) == log[:, number, AFTER]).all()
        assert folder.array(f"restrt.{number:03d}", "temp0") == temperatures[-1]
        records = folder.records(f"mdout.{number:03d}")[1:]
        assert [(each["NSTEP"], each["TEMP0"], each["REPNUM"]) for each in records] == [
            (5 * (n + 1), each, number + 1) for n, each in enumerate(temperatures)
        ]


def test_an_exchange_weighs_the_present_positions_and_scales_the_velocities(on_device):
    """Steps are so short that only an exchange changes the kinetic energy."""
    folder = on_device("peptide_gb")
    cntrl = f"igb=5, {GO_ON}, ntt=3, gamma_ln=0.001, nstlim=1, numexchg=4, ntpr=1"
    folder.run(None, write_ladder(folder, f"{cntrl}, dt=1e-7"))
    log = read_log(folder)
    ratio = log[:-1, :, AFTER] / log[:-1, :, BEFORE]
    assert ratio.max() > 1.05
    np.testing.assert_allclose(log[1:, :, KINETIC] / log[:-1, :, KINETIC], ratio, rtol=1e-3)

    # The record of a step has the potential energy before its move.
    folder.run(None, write_ladder(folder, f"{cntrl}, dt=0.001"))
    printed = [each["EPtot"] for each in folder.records("mdout.002")]
    np.testing.assert_allclose(read_log(folder)[:, 2, POTENTIAL], printed, atol=0.006)
    assert np.abs(np.diff(printed)).max() > 0.1


def test_a_replica_that_never_exchanges_runs_as_it_does_alone(on_device):
    folder = on_device("peptide_gb")
    cntrl = f"{LANGEVIN}, {GO_ON}, ntwr=1000"
    # The second replica's restraints lift its energy far above the first's.
    lifted = "ntr=1, restraintmask='*', restraint_wt=0.001"
    positions = folder.settle(GB)[0]
    folder.write_inpcrd(positions + 500, name="far")
    members = [f"{cntrl}, nstlim=4, numexchg=5, {each}" for each in ("ig=1", f"ig=2, temp0=400., {lifted}")]
    folder.run(None, write_group(folder, members, "-ref far") + " -rem 1")
    assert (read_log(folder)[:, :, SCALE] == -1).all()
    folder.run(f"{cntrl}, nstlim=20, ig=1")
    assert (folder.array("restrt") == folder.array("restrt.000")).all()


@pytest.mark.parametrize("pressure, exchanges", [(1e6, True), (-1e6, False)])
def test_under_a_barostat_the_volume_counts(water, pressure, exchanges):
    """The colder replica has the larger cell, and the pressure outweighs any difference in energy."""
    positions, velocities, cell = water.settle(PME)
    water.write_inpcrd(positions, velocities, cell * [1.01, 1.01, 1.01, 1, 1, 1], "start000")
    water.write_inpcrd(positions, velocities, cell, "start001")
    cntrl = f"{PME}, {GO_ON}, ntt=3, gamma_ln=1., ntp=1, barostat=2, pres0={pressure}, nstlim=1, numexchg=1"
    water.run(None, write_ladder(water, cntrl, "-c start{n}", (300, 310)))
    assert (read_log(water)[0, 0, SCALE] > 0) == exchanges


@pytest.mark.parametrize(
    "thermostat",
    ["ntt=3", *(pytest.param(f"ntt={n}, gamma_ln=0.", marks=pytest.mark.large) for n in (1, 11))],
)
def test_two_legs_give_the_bits_of_one(on_device, thermostat):
    folder = on_device("peptide_gb")
    cntrl = f"{LANGEVIN}, {thermostat}, {GO_ON}, nstlim=3, ntwr=9"
    folder.run(None, write_ladder(folder, f"{cntrl}, numexchg=7"))
    whole, log = outputs(folder, "restrt"), read_log(folder)
    assert (log[2, :, AFTER] != log[0, :, BEFORE]).any()
    folder.run(None, write_ladder(folder, f"{cntrl}, numexchg=3", "-r leg{n}"))
    folder.run(None, write_ladder(folder, f"{cntrl}, numexchg=4", "-c leg{n}"))
    assert outputs(folder, "restrt") == whole
    assert (read_log(folder)[:, :, :RATE] == log[3:, :, :RATE]).all()


def test_an_ascii_restart_carries_the_temperature_and_an_odd_ladder_has_two_ends(gb):
    gb.run(None, write_ladder(gb, f"{SHORT}, ntxo=1, numexchg=9", "-r leg{n}", LADDER[1:]))
    log = read_log(gb)
    assert (log[-1, :, AFTER] != log[0, :, BEFORE]).any()
    assert np.abs(log[:, :, AFTER] - log[:, :, BEFORE]).max() < 30
    done = gb.run(None, write_ladder(gb, f"{SHORT}, {GO_ON}", "-c leg{n}", LADDER[1:]))
    assert done.stderr == "" and (read_log(gb)[0, :, BEFORE] == log[-1, :, AFTER]).all()


def test_restarts_from_another_ladder_start_at_temp0(gb):
    gb.run(None, write_ladder(gb, SHORT, "-r leg{n}"))
    stored = np.array([gb.array(f"leg{n:03d}", "temp0") for n in range(4)])
    gb.run(None, write_ladder(gb, f"{SHORT}, {GO_ON}", "-c leg{n}"))
    kinetic = read_log(gb)[0, :, KINETIC]
    ladder = np.array([300, 340, 390, 450])
    done = gb.run(None, write_ladder(gb, f"{SHORT}, {GO_ON}", "-c leg{n}", ladder))
    assert done.stderr.count("starts at its own temp0") == 1 and "its own temp0" in gb.text("mdout.003")
    assert (read_log(gb)[0, :, BEFORE] == ladder).all()
    np.testing.assert_allclose(read_log(gb)[0, :, KINETIC], kinetic * ladder / stored, rtol=1e-3)


@pytest.mark.parametrize("ioutfm", [0, 1])
def test_cpptraj_reads_the_log_and_sorts_by_temperature(gb, amberhome, ioutfm):
    """The flags stand in the group file, as in AMBER's tutorial."""
    cntrl = f"{SHORT}, ioutfm={ioutfm}, ntxo={ioutfm + 1}"
    gb.run(None, write_ladder(gb, cntrl, "-rem 1 -remlog my.log").removesuffix(" -rem 1"))
    log = read_log(gb, "my.log")
    holder = np.argsort(log[:, :, AFTER])

    def cpptraj(script):
        said = gb.amber(amberhome, "cpptraj", "-p", "prmtop", script=f"{script}\nrun\n")
        assert "Error" not in said
        return said

    cpptraj("readdata my.log name log\nrunanalysis remlog log crdidx out holders.dat")
    assert (np.loadtxt(gb / "holders.dat")[:, 1:] == holder + 1).all()

    for number in range(4):
        cpptraj(f"trajin mdcrd.{number:03d}\ntrajout plain{number}.nc")
    cpptraj(f"trajin mdcrd.000 remdtraj remdtrajtemp {LADDER[1]}\ntrajout sorted.nc")
    expected = [gb.array(f"plain{replica}.nc")[frame] for frame, replica in enumerate(holder[:, 1])]
    assert np.array_equal(gb.array("sorted.nc"), expected)

    cpptraj("trajin restrt.002\ntrajout last.nc")
    assert gb.array("last.nc", "temp0") == pytest.approx(log[-1, 2, AFTER], abs=0.005)


def test_an_ascii_replica_trajectory_can_be_scored(gb):
    gb.run(None, write_ladder(gb, f"{SHORT}, ioutfm=0"))
    gb.run("imin=5, maxcyc=1, igb=5, ntc=2, ntf=2", "-O -y mdcrd.001")
    energies = [float(each) for each in re.findall(r"ENE= *(\S+)", gb.text())]
    np.testing.assert_allclose(energies[:-1], read_log(gb)[1:, 1, POTENTIAL], atol=0.3)


def test_a_replica_that_blows_up_stops_the_others_with_restarts(gb):
    write_blowing_start(gb, "fast")
    flags = write_ladder(gb, f"{SHORT}, {GO_ON}")
    (gb / "groupfile").write_text(gb.text("groupfile").replace("mdin.2", "mdin.2 -c fast"))
    done = gb.attempt(None, flags)
    assert done.returncode == 3 and done.stderr.count("the failure of another run") == 3
    assert [gb.array(f"restrt.00{n}", "bornwald_step") for n in (0, 1, 3)] == [5] * 3


def test_a_run_goes_on_after_a_signal(gb):
    process = gb.start("", write_ladder(gb, f"{LANGEVIN}, nstlim=5, numexchg=100000000", "-r leg{n}"))
    wait_for(lambda: (gb / "rem.log").exists() and gb.text("rem.log").count("# exchange") > 3, process)
    process.terminate()
    process.communicate(timeout=300)
    assert process.returncode == 128 + signal.SIGTERM
    last = read_log(gb)[-1, :, AFTER]
    assert gb.run(None, write_ladder(gb, f"{SHORT}, {GO_ON}", "-c leg{n}")).stderr == ""
    assert (read_log(gb)[0, :, BEFORE] == last).all()


@pytest.mark.parametrize(
    "change, message",
    [
        ("temp0=300.004", "each replica needs its own"),
        ("nstlim=6", "must agree"),
        ("numexchg=9", "must agree"),
        ("numexchg=0", "needs numexchg"),
        ("ntt=0, gamma_ln=0.", "needs a thermostat"),
        ("imin=1", "is for dynamics"),
        ("cut=-1", "line 2: mdin.1"),
    ],
)
def test_one_bad_replica_refuses_the_ladder(gb, change, message):
    flags = write_group(gb, [SHORT, f"{SHORT}, temp0=310., {change}"])
    assert message in gb.refuse(None, f"{flags} -rem 1")


def test_other_refusals(gb):
    assert "needs -ng, -groupfile and -rem 1" in gb.refuse(SHORT)
    assert "at least two" in gb.refuse(None, write_ladder(gb, SHORT, ladder=[300]))
    flags = write_ladder(gb, SHORT)
    assert "name one file" in gb.refuse(None, f"{flags} -remlog mdout.001")
    assert "absent/log: cannot be written" in gb.refuse(None, f"{flags} -remlog absent/log")
    assert "/dev/full: cannot write" in gb.refuse(None, f"{flags} -remlog /dev/full")
    (gb / "rem.log").write_text("precious")
    (gb / "groupfile").write_text(gb.text("groupfile").replace("-O", "", 1))
    assert "rem.log: exists" in gb.refuse(None, flags)


def test_habits_that_bias_the_exchanges_get_a_warning(gb):
    message = gb.run(None, write_ladder(gb, f"{GB}, ntt=1, ig=5, nstlim=1, numexchg=1")).stderr
    assert "Berendsen" in message and "the same ig" in message
