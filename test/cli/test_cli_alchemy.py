"""icfe=1: mdin's keys, mdout, restarts and exchange."""

import re
import runpy

import numpy as np
import pytest
from cli_support import GO_ON, PME, Folder, records_in
from group_support import OFFERED, OWN, read_log, write_group
from mutation import MUTATION, TI

RUN = f"{TI}, {PME}, {GO_ON}, ig=3"
MBAR = "ifmbar=1, mbar_states=3, mbar_lambda=0.0, 0.4, 1.0"


@pytest.fixture
def ti(bornwald, tmp_path):
    return Folder(bornwald, tmp_path, MUTATION)


@pytest.fixture
def anywhere(bornwald, tmp_path, device):
    """As `ti`, on each back end."""
    return Folder(bornwald, tmp_path, MUTATION, device)


def numbers(text, label):
    return [float(value) for value in re.findall(rf"(?<![\w/]){re.escape(label)} *= *([^\s,]+)", text)]


def results(folder, name="mdout"):
    return folder.text(name).split("4.  RESULTS")[1].split("A V E R A G E S")[0]


def states(text):
    blocks = re.findall(r"^MBAR Energy analysis:\n(.*?)^ ---", text, re.S | re.M)
    return [dict(np.array(re.findall(r"Energy at (\S+) = +(\S+)", block), float)) for block in blocks]


def test_the_records(anywhere):
    ti = anywhere
    ti.run(f"{TI}, {PME}, ntx=5, clambda=0.4, nstlim=4, ntpr=2, logdvdl=1, {MBAR}")
    text = results(ti)
    records = records_in(text)
    assert [record["NSTEP"] for record in records] == [0, 0, 2, 2, 4, 4]
    order = re.findall(r"^(MBAR|\| TI region  \d| NSTEP)", text, re.M)
    record = ["| TI region  1", " NSTEP", "| TI region  2", " NSTEP"]
    assert order == [*record, "MBAR", *record, "MBAR", *record, record[0]]
    assert [block[0.4] for block in states(text)] == pytest.approx(
        [r["EPtot"] for r in records[2::2]], abs=1e-4
    )

    first, second = records[-2:]
    terms = "BOND", "ANGLE", "DIHED", "1-4 NB", "1-4 EEL", "VDWAALS", "EELEC", "CMAP"
    assert sum(first[term] for term in terms) == pytest.approx(first["EPtot"], abs=5e-4)
    terms = "BOND", "ANGLE", "DIHED", "14NB", "14EEL", "VDW", "EEL"
    soft = sum(np.array(numbers(text, f"SC_{term}")) for term in terms)
    assert soft == pytest.approx(numbers(text, "SC_EPtot"), abs=5e-4)
    kinetic = numbers(text, "SC_EKtot")
    assert first["EKtot"] - second["EKtot"] == pytest.approx(kinetic[-2] - kinetic[-1], abs=3e-4)
    mass, velocities = (
        ti.section("MASS"),
        np.loadtxt((ti / "inpcrd").read_text().splitlines()[2:-1][478:-1]).reshape(-1, 3),
    )
    assert kinetic[0] == pytest.approx(0.5 * mass[17:21] @ np.sum(velocities[17:21] ** 2, axis=1), abs=1e-4)

    logged = re.search(r"dvdl values over +4 steps:\n(.*)End of dvdl summary", ti.text(), re.S)[1].split()
    assert [float(value) for value in logged[1::2]] == numbers(text, "DV/DL")[2::2]
    assert numbers(ti.text().split("DV/DL, AVERAGES OVER")[1], "DV/DL") == pytest.approx(
        [np.mean(numbers(text, "DV/DL")[2:])], abs=1e-4
    )


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("mbar_states=3", [0, 0.5, 1]),
        ("bar_l_min=0.1, bar_l_max=0.7, bar_l_incr=0.2", [0.1, 0.3, 0.5, 0.7]),
        ("mbar_lambda(2)=0.5, 1, mbar_lambda(1)=.25", [0.25, 0.5, 1]),
        ("mbar_states=2, MBAR_LAMBDA = 0.5d0 ! mine\n 0.75,", [0.5, 0.75]),
    ],
)
def test_the_ways_to_give_states(ti, keys, expected):
    ti.run(f"{RUN}, clambda=0.5, ntpr=1, ifmbar=1, {keys}")
    assert list(states(ti.text())[0]) == expected


def test_the_plot_takes_each_step_once(ti, source):
    ti.run(f"{RUN}, clambda=0.4, nstlim=2, ntpr=1")
    plotted = runpy.run_path(str(source / "src/plot/bornwald-plot"))["read"](ti / "mdout")
    assert plotted.column("Etot") == numbers(results(ti), "Etot")[::2]


def test_crgmask_and_the_smoothstep_defaults(anywhere):
    ti = anywhere
    ti.run(f"{RUN}, clambda=0.5, nstlim=0, gti_lam_sch=1, crgmask=':1-6'")
    assert (numbers(ti.text(), "scalpha"), numbers(ti.text(), "scbeta")) == ([0.2], [50])
    text = results(ti)
    assert numbers(text, "1-4 EEL") + numbers(text, "SC_EEL_DER") + numbers(text, "SC_EEL") == [0] * 6


@pytest.mark.parametrize(
    "method", ["ntt=3, gamma_ln=2, ntp=1, barostat=2, mcbarint=2", "ntt=1, ntp=1, iwrap=1"]
)
def test_a_restart_goes_on_exactly(anywhere, method):
    ti = anywhere
    cntrl = f"{RUN}, {method}, clambda=0.4, ntpr=3, ntwr=3, {MBAR}"
    ti.run(f"{cntrl}, nstlim=6", "-O -r whole -o whole.out")
    ti.run(f"{cntrl}, nstlim=3", "-O -r half")
    ti.run(f"{cntrl}, nstlim=3", "-O -c half --threads 2")
    for variable in ("coordinates", "velocities", "cell_lengths"):
        assert np.array_equal(ti.array("restrt", variable), ti.array("whole", variable))
    assert states(ti.text()) == states(ti.text("whole.out"))[1:]


def test_a_minimisation_and_a_trajectory_are_scored(anywhere):
    ti = anywhere
    ti.run(f"{TI}, clambda=0.4, imin=1, ntmin=2, maxcyc=5, ntpr=5")
    cycles = ti.cycles()
    assert cycles[-1][1] < cycles[0][1] and len(numbers(results(ti), "DV/DL")) == len(cycles)
    ti.run(f"{RUN}, clambda=0.4, nstlim=3, ntpr=1, ntwx=1, {MBAR}")
    stepped = states(ti.text())
    ti.run(f"{TI}, ntf=2, clambda=1, imin=5, ntpr=1, {MBAR}", "-O -y mdcrd")
    scored = states(ti.text())
    assert len(scored) == 3 and scored[0] == pytest.approx(stepped[1], abs=0.01)


def test_mden_has_dvdl(ti):
    ti.run(f"{RUN}, clambda=0.4, nstlim=1, ntpr=1, ntwe=1")
    assert float(ti.text("mden").split()[-1]) == pytest.approx(numbers(ti.text(), "DV/DL")[0], abs=1e-4)


def test_references_follow_wrapped_frames_but_not_parted_twins(anywhere):
    ti = anywhere
    positions, velocities, cell = ti.settle(f"{TI}, {PME}")
    held = f"{TI}, clambda=0.4, ntr=1, restraintmask=':2,5@CA', restraint_wt=5, ntpr=1"
    positions[29:63, 0] += cell[0]
    ti.write_inpcrd(positions, velocities, cell)
    assert "in another periodic image" in ti.refuse(f"{RUN}, {held}", "-O -ref inpcrd")
    positions[:29, 0] += cell[0]
    ti.write_inpcrd(positions, velocities, cell)
    ti.run(f"{RUN}, {held}, nstlim=2, ntwx=1, iwrap=1", "-O -ref inpcrd")
    assert np.linalg.norm(ti.array("mdcrd")[0, 0] - positions[0]) > 10
    second = numbers(results(ti), "DV/DL")[2]
    ti.run(f"{held}, ntf=2, imin=5", "-O -ref inpcrd -y mdcrd")
    assert numbers(ti.text(), "DV/DL")[0] == pytest.approx(second, abs=0.01)


def test_windows_exchange_by_the_whole_potential(anywhere):
    ti = anywhere
    members = [
        f"{RUN}, ig={n + 1}, ntt=3, gamma_ln=2, nstlim=2, numexchg=3, ntpr=1, clambda={value}, {MBAR}"
        for n, value in enumerate((0.4, 1.0))
    ]
    ti.run(flags=write_group(ti, members) + " -rem 3")
    log = read_log(ti)
    assert np.all(log[0, :, OWN] == log[0, :, OFFERED])
    # The first attempt trades equal coordinates, so step 1 reports those of the log's first row.
    text = results(ti, "mdout.000")
    unmixed = sum(numbers(text, "SC_EPtot")[:2])
    assert unmixed > 1 and log[0, :, OWN] == pytest.approx(
        [states(text)[0][k] + unmixed for k in (0.4, 1)], abs=0.006
    )


def test_windows_do_not_trade_temperatures(ti):
    members = [f"{RUN}, ig={n + 1}, ntt=3, gamma_ln=2, numexchg=1, temp0=30{n}, clambda={n}" for n in (0, 1)]
    assert "differ in clambda need -rem 3" in ti.refuse(flags=write_group(ti, members) + " -rem 1")


def test_windows_must_free_the_same_bonds(ti):
    members = [f"{RUN}, ig={n + 1}, ntt=3, gamma_ln=2, numexchg=1, tishake={n}" for n in (0, 1)]
    assert "differ in a constrained bond" in ti.refuse(flags=write_group(ti, members) + " -rem 3")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("timask2=':3-6'", r"line 3: timask2: atom 24 \(N of NME 3\) is in timask1 too"),
        ("scmask1=':5@NZ'", r"scmask1: atom \d+ \(NZ of LYS 5\) is not in timask1"),
        ("scmask2=':5@XX'", r"scmask2: \":5@XX\" matches no atom"),
        ("timask1=':1-3 &'", "timask1"),
        (
            "ifsc=0",
            r"has 29 atoms that are not soft, and region 2 \(timask2\) has 34.* \(H of NME 6\) is the first",
        ),
        (
            "scmask1=':2@HA,HE1,HE2,HE3', ntc=1, ntf=1",
            r"\(CB of MET 2\) and atom \d+ \(HA of LYS 5\) are twins, but lie",
        ),
        ("timask1=':7', scmask1=':7', timask2='', scmask2=''", r"\(EPW of WAT 7\) is an extra point"),
        ("timask1='', timask2=''", "icfe=1 needs timask1 or timask2"),
        ("icfe=0", "ifsc=1 is for thermodynamic integration"),
        ("clambda=1.1", "clambda=1.1 must be at most 1"),
        ("ifmbar=1", "ifmbar=1 needs its states"),
        ("ifmbar=1, mbar_lambda=0,,1", "mbar_lambda has an empty value"),
        (f"{MBAR}, mbar_states=4", "mbar_states=4, but mbar_lambda has 3 values"),
        ("ifmbar=1, mbar_lambda=0, 2", "mbar_lambda has the value 2"),
        ("ifmbar=1, mbar_lambda(2)=0", r"mbar_lambda\(1\) has no value"),
        ("ifmbar=1, mbar_lambda(256)=0, 1", "places from 1 to 256"),
        ("ifmbar=1, mbar_lambda=0, 0.00001", "must differ in four decimals"),
        ("ifmbar=1, bar_l_min=0, bar_l_max=1, bar_l_incr=0", "must give 1 to 256 states"),
        ("gti_lam_sch=1, gti_vdw_sc=0", "gti_vdw_sc=0 is not supported"),
    ],
)
@pytest.mark.parametrize("flags", ["-O", "--check"])
def test_bad_input(ti, keys, words, flags):
    assert re.search(words, ti.refuse(f"{RUN}, {keys}", flags))


def test_settings_of_unknown_rule_are_refused_by_name(ti):
    unknown = (
        "gti_add_sc=25 tishake=2 klambda=6 dynlmb=0.1 dvdl_norest=1 sceeorder=4 gti_ele_exp=6 gti_vdw_exp=2 "
        "gti_scale_beta=1 gti_cut_sc=2 gti_cut=0 gti_chg_keep=0 gti_bat_sc=1 gti_auto_alpha=1 aces26=1 "
        "ifmbar_net=1 scmask=':1'"
    ).split()
    message = ti.refuse(", ".join([RUN, MBAR, *unknown]))
    assert [key for key in unknown if key not in message] == []
    ti.run(f"{RUN}, gti_vdw_exp=6, gti_cut=1, gti_syn_mass=3, gti_output=1, gti_chg_keep=1, klambda=1")
    ti.run(", ".join(["mbar_lambda=7", *unknown]), "--check -i mdin")
