"""`bornwald bench` as a user runs it. No test depends on how fast anything is."""

import json
import lzma
import os
import re
import subprocess

import numpy as np
import pytest
from systems import copy_system

BRIEF = ["--steps", "6", "--laps", "3", "--warm-up", "2", "--stage-steps", "1"]


@pytest.fixture
def bench(bornwald, dat, tmp_path):
    def run(*arguments, device="cpu", status=0, data=dat):
        done = subprocess.run(
            [bornwald, "bench", "--device", device, *arguments],
            cwd=tmp_path,
            env={**os.environ, "BORNWALD_DATA": str(data), "TMPDIR": str(tmp_path)},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done

    return run


def systems_of(done):
    return json.loads(done.stdout)["systems"]


def test_the_list_has_every_mdin(bench):
    names = bench("--list").stdout.split()
    assert {"jac", "jac:npt", "jac:langevin", "jac_octahedron", "water"} <= set(names)


def test_the_list_follows_the_data_folder(bench, tmp_path):
    data = tmp_path / "my [data]"
    copy_system("peptide_gb", data / "gb" / "small")
    (data / "gb" / "small" / "mdin.long").touch()
    (data / "gb" / "mdin").touch()  # has no prmtop beside it
    assert bench("--list", data=data).stdout.split() == ["gb/small", "gb/small:long"]


def test_json_is_complete_and_consistent(bench, device, tmp_path):
    report = json.loads(bench("peptide_opc", "--json", *BRIEF, device=device).stdout)
    assert set(report["build"]) == {"version", "commit", "compiler", "cuda_toolkit"}
    assert report["machine"]["back_end"] == ("cpu" if device == "cpu" else "cuda")
    (system,) = report["systems"]
    assert system["work"] == {
        "atoms": 1848,
        "solvent": "PME",
        "cutoff": 8,
        "ensemble": "NVE",
        "time_step": 0.002,
        "grid": [30, 27, 27],
        "order": 4,
    }
    speed = system["ns_per_day"]
    assert (system["steps"], system["warm_up_steps"], speed["count"]) == (6, 3, 3)
    assert speed["mean"] * system["microseconds"]["mean"] == pytest.approx(2e-6 * 86400e6)
    assert system["kelvin"] == pytest.approx(300, abs=30)
    assert system["drift"] is None
    assert (system["device_bytes"] > 0) == (device != "cpu")
    assert len(system["stages"]) > 2
    assert not list(tmp_path.iterdir()), "an unpacked file was left behind"


def test_drift_is_that_of_the_same_run_in_mdout(bench, bornwald, tmp_path):
    copy_system("peptide_gb", tmp_path)
    keys = "irest=1, ntx=5, ntb=0, igb=0, cut=99, ntc=2, ntf=2, tol=1e-8, dt=0.002, ntpr=500, nstlim=12000"
    (tmp_path / "mdin").write_text(f"Vacuum\n&cntrl {keys} /\n")
    # With the step that ends start-up, the laps end on multiples of ntpr.
    (system,) = systems_of(
        bench("-i", "mdin", "--json", "--warm-up", "999", "--steps", "11000", "--laps", "2")
    )

    subprocess.run([bornwald, "--device", "cpu"], cwd=tmp_path, check=True, capture_output=True)
    steps = (tmp_path / "mdout").read_text().split("A V E R A G E S")[0]
    energies = [float(text) for text in re.findall(r"Etot\s*=\s*(\S+)", steps)][-5:]
    per_picosecond = np.polyfit(range(20, 25), energies, 1)[0]
    freedom = 3 * 118 - 58 - 6  # less bonds to hydrogen, net translation and rotation
    assert system["drift"]["picoseconds"] == pytest.approx(4)
    assert system["drift"]["rate"] == pytest.approx(per_picosecond * 1000 / (0.59616 * freedom), abs=1e-3)


def test_a_thermostat_has_no_drift_and_a_variant_is_found(bench, tmp_path):
    folder = copy_system("peptide_gb", tmp_path / "mine")
    (folder / "mdin.warm").write_text("Fresh start\n&cntrl igb=5, ntb=0, ntt=3, gamma_ln=1, tempi=300 /\n")
    (system,) = systems_of(bench("mine:warm", "--json", *BRIEF))
    assert (system["name"], system["work"]["ensemble"]) == ("mine:warm", "NVT")
    assert system["kelvin"] > 150
    assert "drift" not in system


def test_the_table_has_a_line_for_each_tiling(bench, device):
    table = bench("peptide_gb", "--replicate", "1x1x1", "--replicate", "2x1x3", *BRIEF, device=device).stdout
    assert "peptide_gb 2x1x3: 708 atoms, GB igb=5" in table
    assert re.search(r"^peptide_gb +118 .*\npeptide_gb 2x1x3 +708 ", table, flags=re.MULTILINE)
    assert "nan" not in table


def test_a_sustained_run_lists_its_laps(bench, device):
    options = ["--sustained", "0.002", "--laps", "4", "--stage-steps", "1"]
    (system,) = systems_of(bench("peptide_gb", "--json", *options, device=device))
    times = [lap["seconds"] for lap in system["sustained"]]
    assert len(times) == 4
    assert times == sorted(times)
    assert {"ns_per_day", "core_mhz", "memory_mhz", "watts", "celsius", "throttle"} < set(
        system["sustained"][0]
    )


def scaled(report, factor):
    """An earlier report in which everything took `factor` times as long."""
    (system,) = report["systems"]
    for entry in (system, *system["stages"]):
        entry["microseconds"].update(mean=entry["microseconds"]["mean"] * factor, deviation=0)
    return json.dumps(report)


def test_compare_passes_when_faster_and_fails_when_slower(bench, tmp_path):
    report = bench("peptide_gb", "--json", *BRIEF).stdout
    (tmp_path / "slow.json").write_text(scaled(json.loads(report), 1e6))
    assert "faster" in bench("peptide_gb", "--compare", "slow.json", *BRIEF).stdout

    # However uneven n positive times are, their standard error is below their mean; one stall among 400 laps
    # could still hide the whole step's slowdown, but not that of every stage too.
    (tmp_path / "fast.json").write_text(scaled(json.loads(report), 1e-6))
    options = ["--steps", "400", "--laps", "400", "--stage-steps", "5"]
    assert "has slowed" in bench("peptide_gb", "--compare", "fast.json", *options, status=4).stderr

    assert "nothing was compared" in bench("peptide_water", "--compare", "slow.json", *BRIEF, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--step", "5"], 2, "unknown argument --step. The nearest is --steps."),
        (["--steps"], 2, "--steps needs a value"),
        (["--steps", "2.5"], 2, "whole number"),
        (["--seconds", "nan"], 2, "--seconds takes a number"),
        (["--seconds", "1", "--sustained", "1"], 2, "only one of"),
        (["--replicate", "2x2"], 2, "three counts"),
        (["--replicate", "2x0x2"], 2, "three counts"),
        (["--tolerance", "5"], 2, "needs --compare"),
        (["water", "jack"], 1, 'no system or folder "jack"'),
        (["jac:nvt"], 1, "mdin.nvt: No such file"),
        (["peptide_gb", "--replicate", "1000x1000x1000"], 1, "copies"),
        (["water", "--compare", "absent.json"], 1, "absent.json"),
        (["water", "--compare", "minimise"], 1, "minimise: line 1"),
        (["water", "--compare", "other.json"], 1, "is not the output"),
        (["water", "-i", "minimise"], 1, "imin"),
        (["water", "-i", "biased"], 1, "has plumed=1"),
        (["water", "-p", "cut.xz"], 1, "cut.xz: is cut short"),
    ],
)
def test_bad_input_is_named(bench, tmp_path, arguments, status, message):
    files = {
        "minimise": b"Minimise\n&cntrl imin=1 /\n",
        "biased": b"Biased\n&cntrl plumed=1 /\n",
        "other.json": b'{"format": 1, "systems": [{"name": "water"}]}',
        "cut.xz": lzma.compress(bytes(range(256)))[:-20],
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert message in bench(*arguments, status=status).stderr
    assert {path.name for path in tmp_path.iterdir()} == set(files)
