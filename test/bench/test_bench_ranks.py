"""bench with ranks in one process: projections, and slices."""

import json
import subprocess

import pytest


def bench(bornwald, device, flags):
    return subprocess.check_output(
        [bornwald, "bench", "water", "--device", device, *flags.split()], text=True
    )


def test_the_table_of_a_projection(bornwald, device):
    output = bench(bornwald, device, "--ranks 1 --ranks 3 --link 100 --link 0.001 --steps 2")
    assert "PROJECTION" in output
    alone, fast, slow = ([float(word) for word in line.split()] for line in output.splitlines()[-3:])
    assert (alone[0], fast[:2], slow[:2]) == (1, [3, 100], [3, 0.001])


def test_a_slow_link_holds_up_the_projected_step(bornwald, device):
    (row,) = json.loads(bench(bornwald, device, "--ranks 3 --link 0.001 --steps 2 --json"))["projections"]
    assert (row["name"], row["ranks"], row["link_gb_per_second"]) == ("water", 3, 0.001)
    assert 0 < 0.5 * row["sent_bytes"] <= row["microseconds"]  # a microsecond a byte


def test_slices_report_like_any_run(bornwald, device):
    alone, sliced = (
        json.loads(bench(bornwald, device, f"--steps 2 --warm-up 1 --json {flags}"))["systems"][0]
        for flags in ("", "--ranks 2 --slices")
    )
    assert sliced["ns_per_day"]["mean"] > 0
    assert alone.keys() <= sliced.keys()


@pytest.mark.parametrize("flags", ["--slices", "--slices --ranks 2 --link 50"])
def test_slices_need_ranks_and_no_link(bornwald, flags):
    done = subprocess.run([bornwald, "bench", "water", *flags.split()], capture_output=True, text=True)
    assert done.returncode != 0
    assert "--slices" in done.stderr
