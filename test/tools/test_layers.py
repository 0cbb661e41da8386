"""tools/layers.py, on small trees that are really compiled."""

import os
import shlex
import subprocess
import sys

import pytest

CC = shlex.split(os.environ.get("CC") or "cc")


def function(name, *callees):
    calls = "".join(f"void {callee}(void); {callee}(); " for callee in callees)
    return f"void {name}(void) {{ {calls}}}\n"


@pytest.fixture
def check(source, tmp_path):
    """Builds the files under src/ and returns the problems."""

    def run(files, removed=()):
        (tmp_path / "include").mkdir()
        (tmp_path / "include/bornwald.h").write_text("BW_API int\nbw_run(void); /* not bw_hidden() */\n")
        for name, text in {"core/base.c": function("base"), **files}.items():
            (tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "src" / name).write_text(text)
            if name.endswith((".c", ".cu")):
                objects = tmp_path / ("build/obj/mpi/src" if "/mpi/" in name else "build/obj/src")
                built = objects / f"{name.removesuffix('.c')}.o"
                built.parent.mkdir(parents=True, exist_ok=True)
                subprocess.run([*CC, "-xc", "-c", tmp_path / "src" / name, "-o", built], check=True)
        for name in removed:
            (tmp_path / "src" / name).unlink()
        command = [sys.executable, source / "tools/layers.py", "build", "--source", "."]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        problems = result.stdout.splitlines()[:-1]
        assert (result.returncode, result.stderr) == (1 if problems else 0, "")
        return problems

    return run


def test_a_tree_in_order_passes(check):
    files = {
        "device/memory.cu": function("memory", "base"),
        "pme/direct/pairs_cuda.cu": function("pairs", "memory", "abort"),
        "domdec/halo.c": function("halo", "pairs"),
        "md/step.c": function("step", "halo", "pairs"),
        "bridge/run.c": function("bw_run", "step"),
        "cli/common/job.c": function("job", "bw_run", "base"),
        "cli/main.c": function("start", "job"),
        "cli/mpi/main.c": function("start_ranks", "start"),
    }
    assert check(files) == []


@pytest.mark.parametrize(
    "user, used",
    [
        ("core", "device"),
        ("gb", "pme"),
        ("gb", "comm"),
        ("pme", "domdec"),
        ("io", "md"),
        ("cli/setup", "cli/run"),
    ],
)
def test_a_call_or_an_include_upwards_is_found(check, user, used):
    files = {
        f"{user}/a.c": function("a", "b"),
        f"{user}/a.h": f'#include "{used}/b.h"\n',
        f"{used}/b.c": function("b"),
        f"{used}/b.h": "",
    }
    assert check(files) == [
        f"src/{user}/a.h includes src/{used}/b.h: {user} may not use {used}",
        f"src/{user}/a.c uses b of src/{used}/b.c: {user} may not use {used}",
    ]


def test_the_command_line_keeps_to_the_public_header(check):
    files = {
        "bridge/run.c": function("bw_run") + function("bw_hidden"),
        "md/engine.h": "",
        "cli/run/run.h": '#include "../../md/engine.h"\n',
        "cli/mpi/main.c": function("start", "bw_run", "bw_hidden"),
    }
    rule = "the command line must go through the public header"
    assert check(files) == [
        f"src/cli/run/run.h includes src/md/engine.h: {rule}",
        f"src/cli/mpi/main.c uses bw_hidden of src/bridge/run.c: {rule}",
    ]


def test_the_library_may_not_call_its_own_interface_from_below(check):
    files = {"bridge/run.c": function("bw_run"), "md/a.c": function("a", "bw_run")}
    assert check(files) == ["src/md/a.c uses bw_run of src/bridge/run.c: md may not use bridge"]


def test_each_cycle_is_named_once(check):
    files = {
        "md/a.c": function("a", "b"),
        "md/b.c": function("b", "c", "base"),
        "md/c.c": function("c", "a"),
        "md/outside.c": function("outside", "a"),
        "md/x.h": '#include "md/y.h"\n',
        "md/y.h": '#include "x.h"\n',
    }
    assert check(files) == [
        "a cycle:",
        "    src/md/a.c uses b of src/md/b.c",
        "    src/md/b.c uses c of src/md/c.c",
        "    src/md/c.c uses a of src/md/a.c",
        "a cycle:",
        "    src/md/x.h includes src/md/y.h",
        "    src/md/y.h includes src/md/x.h",
    ]


def test_the_object_of_a_removed_source_does_not_count(check):
    assert check({"md/a.c": function("a", "b"), "md/b.c": function("b", "a")}, removed=["md/b.c"]) == []


def test_back_ends_and_folders_are_named(check):
    files = {
        "gb/rows.cuh": "",
        "gb/a_cuda.cu": function("a", "b"),
        "gb/b_cpu.c": function("b"),
        "new/c.h": "",
    }
    assert check(files) == [
        "src/new has no row in MAY_USE of tools/layers.py",
        "src/gb/rows.cuh is CUDA outside src/device, so its name must end in _cuda",
        "src/gb/a_cuda.cu uses b of src/gb/b_cpu.c: one back end may not use the other",
    ]


def test_an_empty_build_is_an_error(source, tmp_path):
    result = subprocess.run(
        [sys.executable, source / "tools/layers.py", tmp_path], capture_output=True, text=True
    )
    assert result.returncode == 2
    assert "holds no objects" in result.stderr
