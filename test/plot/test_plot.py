"""bornwald-plot: what it reads from an mdout, what it draws, and what it refuses."""

import importlib.machinery
import importlib.util
import math
import subprocess
import sys
from pathlib import Path

import pytest
from systems import copy_system

PROGRAM = Path(__file__).resolve().parents[2] / "src" / "plot" / "bornwald-plot"
AVERAGES = "\n      A V E R A G E S   O V E R       2 S T E P S\n\n"
FLUCTUATIONS = "\n      R M S  F L U C T U A T I O N S\n\n"


@pytest.fixture(scope="module")
def plot():
    loader = importlib.machinery.SourceFileLoader("bornwald_plot", str(PROGRAM))
    module = importlib.util.module_from_spec(importlib.util.spec_from_loader(loader.name, loader))
    sys.modules[loader.name] = module
    loader.exec_module(module)
    return module


def record(time, temperature="300.00", pressure="0.0", density=None):
    return (
        f" NSTEP =       10   TIME(PS) ={time:12.3f}  TEMP(K) ={temperature:>9}  PRESS ={pressure:>8}\n"
        " Etot   =     -3000.0523  EKtot   =       708.6544  EPtot      =     -3708.7068\n"
        + (f"{'':52}Density    ={density:15.4f}\n" if density else "")
        + f" {'-' * 78}\n\n"
    )


def cycle(number, energy):
    return (
        "   NSTEP       ENERGY          RMS            GMAX         NAME    NUMBER\n"
        f"{number:7d}    {energy:13.4E}     1.0000E+01     2.0000E+02     HG2       235\n\n"
    )


def parse(plot, text, name="mdout"):
    return plot.parse(name, text.splitlines(keepends=True))


def curves(figure):
    return {
        axes.get_ylabel(): [line for line in axes.lines if line.get_linestyle() == "-"]
        for axes in figure.axes
    }


def run_program(*arguments, cwd):
    command = [sys.executable, PROGRAM, *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def test_averages_are_left_out_even_in_the_middle_of_a_run(plot):
    summary = AVERAGES + record(2, "305.00", density=2) + FLUCTUATIONS + record(2, "5.00")
    run = parse(plot, record(1) + record(2, "310.00") + summary + record(3, "320.00") + summary)
    assert run.column("TIME(PS)") == [1, 2, 3]
    assert run.column("TEMP(K)") == [300, 310, 320]
    assert run.column("Etot") == [-3000.0523] * 3
    assert all(map(math.isnan, run.column("Density")))


def test_a_file_cut_anywhere_gives_no_wrong_number(plot):
    text = record(1, pressure="-12.5", density=0.9876)
    whole = parse(plot, text).records[0]
    assert len(whole) == 6
    for size in range(len(text)):
        for part in parse(plot, text[:size]).records:
            assert part.items() <= whole.items()


@pytest.mark.parametrize("text", ["*********", "NaN", "Infinity"])
def test_a_field_that_is_no_number_is_a_gap(plot, text):
    first, second = parse(plot, record(1, text) + record(2)).column("TEMP(K)")
    assert math.isnan(first)
    assert second == 300


def test_runs_follow_each_other_whether_or_not_the_clock_starts_again(plot):
    runs = [parse(plot, record(a) + record(b)) for a, b in [(0, 10), (15, 20), (0, 5), (6, 7)]]
    assert plot.timeline(runs) == [[0, 10], [15, 20], [20, 25], [26, 27]]


def test_only_panels_with_data_are_drawn(plot):
    constant_volume = parse(plot, record(1) + record(2))
    assert list(curves(plot.draw([constant_volume]))) == ["Energy (kcal/mol)", "Temperature (K)"]

    barostat = parse(plot, record(3, pressure="-80.5", density=0.9) + record(4, density=1.0))
    drawn = curves(plot.draw([constant_volume, barostat]))
    assert all(map(math.isnan, drawn["Pressure (bar)"][0].get_ydata()))
    assert drawn["Pressure (bar)"][1].get_xydata().tolist() == [[3, -80.5], [4, 0]]
    assert drawn["Density (g/cm³)"][1].get_xydata().tolist() == [[3, 0.9], [4, 1.0]]


def test_a_clash_does_not_flatten_the_minimisation(plot):
    text = cycle(1, 1e9) + cycle(50, -3000) + cycle(100, -3500) + "FINAL RESULTS\n" + cycle(100, -3500)
    (axes,) = plot.draw([parse(plot, text)]).axes
    assert axes.lines[0].get_xydata().tolist() == [[1, 1e9], [50, -3000], [100, -3500]]
    low, high = axes.get_ylim()
    assert low < -3500 < -3000 < high < 1e4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "absent: No such file"),
        (["."], "Is a directory"),
        (["mdout", "binary"], "binary: has no energy records"),
        (["mdout", "-o", "mdout"], "must end in .png"),
        (["mdout", "-o", "absent/run.png"], "absent/run.png: No such file"),
    ],
)
def test_bad_input_is_named_and_changes_no_file(plot, tmp_path, monkeypatch, capsys, arguments, message):
    files = {"mdout": record(1).encode(), "binary": bytes(range(256)), "run.png": b"earlier"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    assert plot.main(arguments) == 1
    assert message in capsys.readouterr().err
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


def test_the_program_draws_what_bornwald_writes(plot, bornwald, tmp_path):
    copy_system("peptide_water", tmp_path)
    (tmp_path / "mdin").write_text("NPT\n&cntrl irest=1, ntx=5, nstlim=4, ntpr=2, ntp=1, ntc=2, ntf=2 /\n")
    subprocess.run([bornwald, "--device", "cpu"], cwd=tmp_path, check=True, capture_output=True)
    run = plot.read(tmp_path / "mdout")
    assert len(run.records) >= 2
    assert all(len(each) == 6 and 0.9 < each["Density"] < 1.1 for each in run.records)
    assert run_program("mdout", "-o", "run.svg", cwd=tmp_path).returncode == 0
    assert "Pressure (bar)" in (tmp_path / "run.svg").read_text(encoding="utf-8")
