"""Hamiltonian replica exchange in one process."""

import re
import signal

import numpy as np
import pytest
from cli_support import GO_ON, PME, wait_for
from group_support import (
    BOLTZMANN,
    LANGEVIN,
    LEFT_FE,
    OFFERED,
    OWN,
    PARTNER,
    RATE_UP,
    RIGHT_FE,
    TRADES,
    outputs,
    read_log,
    write_blowing_start,
    write_free_atoms,
    write_group,
    write_scaled_starts,
    write_windows,
)
from scipy.special import betainc, logsumexp

TIME_FACTOR = 20.455
BAR = 1 / (16604.345 * 4.184)  # in kcal/mol/A^3
SHORT = f"{LANGEVIN}, {GO_ON}, nstlim=5, numexchg=8, ntwx=5, ntpr=5"
HELD = "ntb=0, cut=999., ntr=1, restraintmask='*', ntt=3"
NPT = f"{PME}, {GO_ON}, ntt=3, gamma_ln=2., ntp=1, barostat=2"


def holders(log):
    """[attempt, replica]: whose first coordinates it holds after the attempt, from 0."""
    now, history = np.arange(log.shape[1]), []
    for rows in log:
        now = np.where(rows[:, TRADES], now[rows[:, PARTNER].astype(int) - 1], now)
        history.append(now)
    return np.array(history)


def assert_rate(log, replica, expected):
    """Of a replica and the next, to four standard errors of independent draws."""
    meets_next = log[:, replica, PARTNER] == (replica + 1) % log.shape[1] + 1
    accepted = log[meets_next, replica, TRADES]
    error = np.sqrt(expected * (1 - expected) / len(accepted))
    print(f"{replica + 1} and the next: {accepted.mean():.3f}, theory {expected:.3f} +- {error:.3f}")
    assert accepted.mean() == pytest.approx(expected, abs=4 * error)
    assert log[-1, replica, RATE_UP] == pytest.approx(accepted.mean(), abs=0.02)


def assert_gamma(values, shape):
    assert values.mean() == pytest.approx(shape, abs=4 * np.sqrt(shape / len(values)))
    assert values.var() == pytest.approx(shape, rel=4 * np.sqrt((2 + 6 / shape) / len(values)))


@pytest.mark.large
def test_harmonic_windows_exchange_at_the_rate_of_theory(on_device):
    """Two atoms in wells that differ in place, stiffness, temperature and mass. The expected rates are means
    over exact Gaussian draws. Attempts on a pair are 0.8 ps apart, and a position forgets within 0.25 ps."""
    folder = on_device("peptide_gb")
    windows = [(0.0, 1.0, 300, 12.0), (0.4, 1.0, 300, 6.0), (0.4, 1.8, 300, 12.0), (0.7, 1.2, 420, 16.0)]
    for number, (centre, _, _, mass) in enumerate(windows):
        write_free_atoms(folder, 2, mass, f"top{number:03d}")
        folder.write_inpcrd([[centre, 0, 0], [10 + centre, 0, 0]], name=f"ref{number:03d}")
    cntrl = f"{HELD}, gamma_ln=16., dt=0.01, ntpr=0, nstlim=40, numexchg=4010"
    members = [f"{cntrl}, restraint_wt={k}, temp0={t}, ig={n + 1}" for n, (_, k, t, _) in enumerate(windows)]
    folder.run(None, write_group(folder, members, "-p top{n} -ref ref{n}") + " -rem 3")
    log = read_log(folder)[10:]

    def reduced(window, x):
        centre, k, temperature, _ = window
        return k * ((x - [centre, 0, 0]) ** 2).sum(axis=(1, 2)) / (BOLTZMANN * temperature)

    random = np.random.default_rng(1)
    draws = [
        random.normal([c, 0, 0], np.sqrt(BOLTZMANN * t / (2 * k)), (200000, 2, 3)) for c, k, t, _ in windows
    ]
    for i, window in enumerate(windows):
        other, x, y = windows[(i + 1) % 4], draws[i], draws[(i + 1) % 4]
        cost = reduced(window, y) + reduced(other, x) - reduced(window, x) - reduced(other, y)
        assert_rate(log, i, np.minimum(1, np.exp(-cost)).mean())
        assert_gamma(log[::2, i, OWN] / (BOLTZMANN * window[2]), 3)
    # Stiffening six coordinates by 1.8 costs 3 kT ln 1.8. The estimate's standard error is 0.013 kcal/mol.
    assert log[-1, 1, RIGHT_FE] == pytest.approx(-3 * BOLTZMANN * 300 * np.log(1.8), abs=0.052)


@pytest.mark.large
def test_an_ideal_gas_exchanges_volumes_at_the_rate_of_theory(on_device):
    """PV/kT of N free atoms is a gamma variable of shape N + 1, so that two replicas trade with probability
    2 I(a / (a + b); N + 1, N + 1), where a and b are their values of P/T."""
    folder = on_device("peptide_gb")
    write_free_atoms(folder, 8)
    folder.write_inpcrd(np.random.default_rng(1).uniform(0, 20, (8, 3)), cell=[20, 20, 20, 90, 90, 90])
    states = [(40, 300), (70, 350), (60, 450)]
    cntrl = "cut=3., ntt=3, gamma_ln=1., ntp=1, barostat=2, mcbarint=1, ntpr=0, nstlim=50, ntwx=50"
    members = [f"{cntrl}, numexchg=620, pres0={p}, temp0={t}, ig={n + 1}" for n, (p, t) in enumerate(states)]
    folder.run(None, write_group(folder, members, after=" &ewald nfft1=6, nfft2=6, nfft3=6 /\n") + " -rem 3")
    log = read_log(folder)[20:]
    ratio = [BAR * pressure / (BOLTZMANN * temperature) for pressure, temperature in states]
    for i in range(3):
        assert_gamma(ratio[i] * folder.array(f"mdcrd.{i:03d}", "cell_lengths")[20::2].prod(axis=1), 9)
    for i in range(2):
        assert_rate(log, i, 2 * betainc(9, 9, min(ratio[i : i + 2]) / sum(ratio[i : i + 2])))


def test_velocities_travel_as_those_at_the_time_of_the_positions(on_device):
    """Replicas at the same positions always trade. One step without friction then shows what each got."""
    folder = on_device("peptide_gb")
    random = np.random.default_rng(2)
    x, v, reference = (random.normal(size=shape).round(4) for shape in ((3, 3), (2, 3, 3), (2, 3, 3)))
    mass, temperature, k, dt = (12.0, 3.0), (300, 400), (2.0, 7.0), (0.004, 0.002)
    for n in range(2):
        write_free_atoms(folder, 3, mass[n], f"top00{n}")
        folder.write_inpcrd(x, v[n], name=f"start00{n}")
        folder.write_inpcrd(reference[n], name=f"ref00{n}")
    cntrl = f"{HELD}, {GO_ON}, gamma_ln=1e-12, nstlim=1, numexchg=1"
    members = [f"{cntrl}, restraint_wt={k[n]}, temp0={temperature[n]}, dt={dt[n]}" for n in range(2)]
    folder.run(None, write_group(folder, members, "-p top{n} -c start{n} -ref ref{n}") + " -rem 3")
    half_kick = [-k[n] * (x - reference[n]) / mass[n] * dt[n] * TIME_FACTOR for n in range(2)]
    for n, other in (0, 1), (1, 0):
        scale = np.sqrt(temperature[n] * mass[other] / (temperature[other] * mass[n]))
        expected = scale * (v[other] + half_kick[other]) + half_kick[n]
        np.testing.assert_allclose(folder.array(f"restrt.00{n}", "velocities"), expected, atol=1e-5)


def test_the_log_has_the_energies_of_single_points_and_the_files_follow_it(on_device):
    folder = on_device("peptide_gb")
    lengths, k = np.array([8, 9, 10, 11]), 1.5
    assert folder.run(None, write_windows(folder, f"{SHORT}, ntpr=1", lengths, k=k)).stderr == ""
    log = read_log(folder)
    assert log[:2, :, PARTNER].tolist() == [[4, 3, 2, 1], [2, 1, 4, 3]]
    assert 0 < log[1:, :, TRADES].mean() < 1
    frames = np.array([folder.array(f"mdcrd.00{n}") for n in range(4)])
    distance = np.linalg.norm(frames[:, :, 1] - frames[:, :, 39], axis=2)
    for n in range(4):
        rows, attempts = log[1:, n], np.arange(7)
        partner = rows[:, PARTNER].astype(int) - 1
        theirs = distance[partner, attempts]
        change = k * ((theirs - lengths[n]) ** 2 - (theirs - lengths[partner]) ** 2)
        np.testing.assert_allclose(rows[:, OFFERED], log[1 + attempts, partner, OWN] + change, atol=0.011)

        # The step after an attempt begins at the positions that the attempt has left.
        dump = np.loadtxt(folder / f"dump.00{n}")
        assert dump[:, 0].tolist() == list(range(40))
        np.testing.assert_allclose(
            dump[5::5, 1], np.where(rows[:, TRADES], theirs, distance[n, :7]), atol=6e-4
        )
        records = folder.records(f"mdout.00{n}")[5::5]
        held = np.where(rows[:, TRADES], rows[:, OFFERED], rows[:, OWN])
        np.testing.assert_allclose([each["EPtot"] for each in records], held, atol=0.006)
        assert {(each["TEMP0"], each["REPNUM"]) for each in records} == {(300 + n, n + 1)}

        kt = BOLTZMANN * (300 + n)
        for column, other in (LEFT_FE, (n - 1) % 4), (RIGHT_FE, (n + 1) % 4):
            met = log[log[:, n, PARTNER] == other + 1]
            mean = logsumexp((met[:, n, OWN] - met[:, other, OFFERED]) / kt, b=1 / len(met))
            assert log[-1, n, column] == pytest.approx(kt * mean, abs=0.016)


def test_under_a_barostat_the_references_follow_the_partners_cell(water):
    """Each replica's references belong to its own first cell, and are its own first positions."""
    scales = (1, 1.02)
    write_scaled_starts(water, PME, scales)
    grid = " &ewald nfft1=32, nfft2=32, nfft3=32 /\n"
    cntrl = f"{NPT}, ntr=1, restraintmask='@CA,O', nstlim=1, numexchg=1"
    members = [f"{cntrl}, restraint_wt={k}, cut={cut}" for k, cut in ((5, 8), (2, 7))]
    water.run(None, write_group(water, members, "-c start{n} -ref start{n}", grid) + " -rem 3")
    log = read_log(water)[0]
    # Scaled into the other cell, the references lie on the atoms there, and add nothing to the energy.
    for n, cut in enumerate((8, 7)):
        water.run(f"{PME}, cut={cut}, nstlim=0", f"-O -c start00{1 - n}", grid)
        assert log[n, OFFERED] == pytest.approx(water.records()[0]["EPtot"], abs=0.006)


@pytest.mark.parametrize("ensemble", [f"{NPT}, mcbarint=1", f"{NPT}, ntp=0"], ids=["NPT", "NVT"])
def test_the_references_follow_the_partners_image(water, ensemble):
    positions, velocities, cell = water.settle(PME)
    for number in range(2):
        water.write_inpcrd(positions, velocities, cell, f"start00{number}")
        positions[water.molecules()[0], 0] += cell[0]
    cntrl = f"{ensemble}, ntr=1, restraintmask='@CA,O', restraint_wt=1., nstlim=1, ntpr=1"

    def run(attempts, flags):
        members = [f"{cntrl}, numexchg={attempts}, ig={seed}" for seed in (1, 2)]
        water.run(None, write_group(water, members, f"-ref start000 {flags}") + " -rem 3")

    run(3, "-c start{n} -r whole{n}")
    assert read_log(water)[0, :, OFFERED] == pytest.approx(read_log(water)[0, :, OWN], abs=0.011)
    assert read_log(water)[0, :, TRADES].all() and water.records("mdout.000")[-1]["RESTRAINT"] < 5
    run(1, "-c start{n} -r first{n}")
    run(2, "-c first{n} -r second{n}")
    assert np.array_equal(water.array("second000"), water.array("whole000"))


def test_cpptraj_reads_every_leg_of_an_appended_log(gb, amberhome):
    flags = write_windows(gb, SHORT, (8, 9, 10), "-A")
    for _ in range(2):
        gb.run(None, flags)
    assert re.findall(r"# exchange +(\d+)", gb.text("rem.log")) == [str(n) for n in range(1, 17)]
    script = "readdata rem.log name log\nrunanalysis remlog log crdidx out holders.dat\n"
    gb.amber(amberhome, "cpptraj", script=script)
    assert (np.loadtxt(gb / "holders.dat")[:, 1:] == holders(read_log(gb)) + 1).all()


def test_a_traded_cell_brings_its_references_and_keeps_the_step_count(water):
    write_scaled_starts(water, PME, (1, 1.01))
    cntrl = f"{NPT}, ntr=1, restraintmask='@CA,O', restraint_wt=1., nstlim=1, numexchg=1, ntpr=1"
    members = [f"{cntrl}, pres0={pressure}" for pressure in (-1e4, 1e4)]
    water.run(None, write_group(water, members, "-c start{n} -ref start{n}") + " -rem 3")
    assert read_log(water)[0, :, TRADES].all()
    cells = [water.array(f"restrt.00{n}", "cell_lengths") for n in range(2)]
    np.testing.assert_allclose(cells[0] / cells[1], 1.01)
    assert [water.records(f"mdout.00{n}")[0]["RESTRAINT"] for n in range(2)] == [0, 0]
    assert [water.array(f"restrt.00{n}", "bornwald_step") for n in range(2)] == [1, 1]


@pytest.mark.parametrize("coupling", ["ntt=3", "ntt=1, gamma_ln=0., barostat=1"])
def test_a_rejected_trial_leaves_no_trace(water, coupling):
    """The partner's cell is so much larger that it needs another PME grid."""
    write_scaled_starts(water, PME, (1, 1.24))
    cntrl = f"{NPT}, {coupling}, mcbarint=1, ntr=1, restraintmask='@CA', restraint_wt=1., ntpr=1, nstlim=2"
    flags = write_windows(water, f"{cntrl}, numexchg=2", (8, 9), "-c start{n} -ref start{n}")
    for n, pressure in enumerate((2000, 1)):
        (water / f"mdin.{n}").write_text(water.text(f"mdin.{n}").replace("ig=", f"pres0={pressure}, ig="))
    (water / "mdin.1").write_text(water.text("mdin.1").replace("temp0=301", "temp0=400"))
    water.run(None, flags)
    assert not read_log(water)[:, :, TRADES].any()
    dump = water.text("dump.000")
    (water / "alone").write_text(water.text("mdin.0").replace("nstlim=2, numexchg=2", "nstlim=4"))
    water.run(None, "-O -i alone -c start000 -ref start000")
    assert water.text("dump.000") == dump
    for name in water.variables("restrt"):
        if "spatial" not in name and "angular" not in name:
            assert np.array_equal(water.array("restrt", name), water.array("restrt.000", name)), name


def test_an_offer_whose_energy_overflows_is_rejected(on_device):
    folder = on_device("peptide_gb")
    write_free_atoms(folder, 3)
    for n, size in enumerate((9000, 5)):
        folder.write_inpcrd(size * np.eye(3), name=f"start00{n}")
    members = [f"{HELD}, gamma_ln=1., dt=1e-7, nstlim=1, numexchg=2, restraint_wt={k}" for k in (1, 1e12)]
    folder.run(None, write_group(folder, members, "-c start{n} -ref start{n}") + " -rem 3")
    log = read_log(folder)
    assert not log[:, :, TRADES].any() and (log[:, 1, OFFERED] == 99999999).all()
    assert np.abs(folder.array("restrt.001") - 5 * np.eye(3)).max() < 0.1


@pytest.mark.parametrize(
    "thermostat",
    ["ntt=3", *(pytest.param(f"ntt={n}, gamma_ln=0.", marks=pytest.mark.large) for n in (1, 11))],
)
def test_two_legs_give_the_bits_of_one(on_device, thermostat):
    assert_two_legs_are_one(on_device("peptide_gb"), f"{LANGEVIN}, {thermostat}, {GO_ON}", "", (8, 9, 10, 11))


@pytest.mark.large
def test_two_legs_give_the_bits_of_one_under_a_barostat(on_device):
    folder = on_device("peptide_water")
    write_scaled_starts(folder, PME, (1, 1.001))
    cntrl = f"{NPT}, temp0=300., mcbarint=2, ntr=1, restraintmask='@CA', restraint_wt=1., iwrap=1"
    assert_two_legs_are_one(folder, cntrl, "-ref inpcrd -c start{n}", (8, 9))


def assert_two_legs_are_one(folder, cntrl, flags, lengths):
    cntrl = f"{cntrl}, nstlim=2, ntwr=6"
    folder.run(None, write_windows(folder, f"{cntrl}, numexchg=5", lengths, flags))
    whole, log = outputs(folder, "restrt"), read_log(folder)
    assert log[1:3, :, TRADES].any() and log[3:, :, TRADES].any()
    folder.run(None, write_windows(folder, f"{cntrl}, numexchg=3", lengths, flags + " -r leg{n}"))
    flags = flags.removesuffix("-c start{n}") + " -c leg{n}"
    folder.run(None, write_windows(folder, f"{cntrl}, numexchg=2", lengths, flags))
    assert outputs(folder, "restrt") == whole
    columns = [PARTNER, OWN, OFFERED, TRADES]
    assert (read_log(folder)[:, :, columns] == log[3:, :, columns]).all()


def test_the_middle_integrator_keeps_its_exact_distribution_through_trades(gb):
    write_free_atoms(gb, 2, 1.0)
    gb.write_inpcrd([[0, 0, 0], [10, 0, 0]], name="refc")
    cntrl = (
        f"{HELD}, ntt=0, ischeme=1, ithermostat=1, therm_par=100, dt=0.005, ntpr=0, nstlim=10, numexchg=2010"
    )
    members = [f"{cntrl}, restraint_wt={k}, ig={k}" for k in (40, 70)]
    gb.run(None, write_group(gb, members, "-c refc -ref refc") + " -rem 3")
    log = read_log(gb)[10:]
    assert log[:, 0, TRADES].mean() > 0.3
    for replica in range(2):
        assert_gamma(log[::2, replica, OWN] / (BOLTZMANN * 300), 3)


def test_an_odd_number_of_replicas_has_two_ends(gb):
    gb.run(None, write_windows(gb, SHORT, (8, 9, 10)))
    log = read_log(gb)
    assert log[:, :, PARTNER].tolist() == [[-1, 3, 2], [2, 1, -1]] * 4
    assert not log[log[:, :, PARTNER] < 0][:, [OFFERED, TRADES]].any()
    assert not log[:, 0, LEFT_FE].any() and not log[:, 2, [RIGHT_FE, RATE_UP]].any()


def test_gremd_acyc_keeps_the_ends_apart(gb):
    flags = write_windows(gb, f"{SHORT}, gremd_acyc=1", (8, 9, 10, 11))
    assert "gremd_acyc=1 is for -rem 3" in gb.refuse(None, flags.replace("-rem 3", "-rem 1"))
    gb.run(None, flags)
    assert read_log(gb)[:, :, PARTNER].tolist() == [[-1, 3, 2, -1], [2, 1, 4, 3]] * 4


@pytest.mark.parametrize("count, ioutfm, acyclic", [(4, 1, 0), (4, 1, 1), (3, 0, 0)])
def test_cpptraj_reads_the_log_and_follows_the_coordinates(gb, amberhome, count, ioutfm, acyclic):
    cntrl = f"{SHORT}, temp0=300., ioutfm={ioutfm}, gremd_acyc={acyclic}"
    gb.run(None, write_windows(gb, cntrl, range(8, 8 + count)))
    holder = holders(read_log(gb))
    assert len(set(holder[:, 0])) > 2

    def cpptraj(script):
        assert "Error" not in gb.amber(amberhome, "cpptraj", "-p", "prmtop", script=f"{script}\nrun\n")

    cpptraj("readdata rem.log name log\nrunanalysis remlog log crdidx out holders.dat stats")
    assert (np.loadtxt(gb / "holders.dat")[:, 1:] == holder + 1).all()

    for number in range(count):
        cpptraj(f"trajin mdcrd.{number:03d}\ntrajout plain{number}.nc")
    cpptraj("ensemble mdcrd.000 remlog rem.log nstlim 5 ntwx 5\ntrajout sorted.nc")
    expected = [gb.array(f"plain{replica}.nc")[frame] for frame, replica in enumerate(holder.argmin(axis=1))]
    assert np.array_equal(gb.array("sorted.nc.0"), expected)


def test_a_replica_that_blows_up_stops_the_others_with_restarts(gb):
    write_blowing_start(gb, "fast")
    flags = write_windows(gb, SHORT, (8, 9, 10))
    (gb / "groupfile").write_text(gb.text("groupfile").replace("mdin.0", "mdin.0 -c fast"))
    done = gb.attempt(None, flags)
    assert done.returncode == 3 and done.stderr.count("the failure of another run") == 2
    assert [gb.array(f"restrt.00{n}", "bornwald_step") for n in (1, 2)] == [5] * 2


def test_a_cell_that_is_too_small_for_the_partner_stops_the_run_with_its_own_state(gb):
    write_free_atoms(gb, 3)
    for n, edge in enumerate((20, 12)):
        gb.write_inpcrd(edge / 4 * np.eye(3), cell=[edge] * 3 + [90] * 3, name=f"start00{n}")
    members = [f"cut={cut}, ntt=3, gamma_ln=1., numexchg=2" for cut in (8, 4)]
    done = gb.attempt(None, write_group(gb, members, "-c start{n}") + " -rem 3")
    assert done.returncode == 1 and "line 1: its partner's configuration" in done.stderr
    assert done.stderr.count("a mixture of these volumes") == 1 and "mixture" in gb.text("mdout.001")
    assert [gb.array(f"restrt.00{n}", "cell_lengths")[0] for n in range(2)] == [20, 12]
    assert [gb.array(f"restrt.00{n}").max() for n in range(2)] == [5, 3]


def test_a_run_goes_on_after_a_signal(gb):
    flags = write_windows(gb, f"{SHORT}, nstlim=1, numexchg=100000000", (8, 9, 10, 11), "-r leg{n}")
    process = gb.start("", flags)
    wait_for(lambda: (gb / "rem.log").exists() and gb.text("rem.log").count("# exchange") > 3, process)
    process.terminate()
    process.communicate(timeout=300)
    assert process.returncode == 128 + signal.SIGTERM
    assert len({gb.array(f"leg00{n}").tobytes() for n in range(4)}) == 4
    assert gb.run(None, write_windows(gb, SHORT, (8, 9, 10, 11), "-c leg{n}")).stderr == ""


@pytest.mark.parametrize(
    "change, message",
    [
        ("nstlim=6", "must agree"),
        ("ntt=0, gamma_ln=0.", "needs a thermostat"),
        ("ntc=1, ntf=1, dt=0.001", "must constrain the same bonds"),
        ("ntp=0", "the cell travels with the coordinates"),
        ("gremd_acyc=1", "must agree on it"),
        ("ibelly=1, bellymask=':1'", "would move the frozen atoms"),
        ("nrespa=2", "cut into the slow forces"),
        ("iamd=2, alphad=1", "does not weigh the bias of iamd"),
        ("plumed=1", "does not weigh the bias of plumed=1"),
        ("efz=1", "cannot weigh an electric field"),
        ("jar=1", "does not go with -rem 3"),
    ],
)
def test_replicas_that_cannot_trade_are_refused(water, change, message):
    cntrl = f"{NPT}, nmropt=1, nstlim=5, numexchg=2"
    flags = write_group(water, [cntrl, f"{cntrl}, {change}"], after=" &rst iat=2,40, r2=8., r3=8., r4=9. /\n")
    assert message in water.refuse(None, f"{flags} -rem 3")
    assert message in water.refuse(None, f"{flags} -rem 3 --check")


@pytest.mark.parametrize("section", ["BOND_EQUIL_VALUE", "MASS"])
def test_topologies_may_differ_except_in_what_is_constrained(gb, section):
    def change(match):
        return re.sub(r"\d\.\d{8}E.\d\d", lambda number: f"{1.01 * float(number[0]):.8E}", match[0])

    (gb / "top000").write_text(gb.text("prmtop"))
    (gb / "top001").write_text(re.sub(rf"%FLAG {section}\s*\n(?:%.*\n)+[^%]*", change, gb.text("prmtop")))
    flags = write_windows(gb, SHORT, (8, 9), "-p top{n}")
    assert "lines 1 and 2 differ in a constrained bond" in gb.refuse(None, flags)
    gb.run(None, write_windows(gb, f"{SHORT}, ntc=1, ntf=1, dt=0.0005", (8, 9), "-p top{n}"))
    assert read_log(gb)[:, :, TRADES].any()


def test_replicas_must_free_the_same_bonds(gb):
    freed = f"{SHORT}, dt=0.001, noshakemask="
    flags = write_group(gb, [f"{freed}':2'", f"{freed}':3'"])
    assert "lines 1 and 2 differ in a constrained bond" in gb.refuse(None, f"{flags} -rem 3")


def test_replicas_of_different_sizes_are_refused(gb):
    write_free_atoms(gb, 3, name="top000")
    (gb / "inpcrd").rename(gb / "start000")
    write_free_atoms(gb, 4, name="top001")
    (gb / "inpcrd").rename(gb / "start001")
    flags = write_group(gb, ["ntb=0, cut=99., ntt=3, gamma_ln=1., numexchg=2"] * 2, "-p top{n} -c start{n}")
    assert "line 1 has 3 atoms and line 2 has 4" in gb.refuse(None, f"{flags} -rem 3")
