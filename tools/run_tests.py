"""Runs cmocka programs and pytest files side by side, and ends with "N passed, N failed, N skipped"."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

HANG_SECONDS = 1800


@dataclass
class Result:
    name: str
    counts: Counter[str]
    skip_reasons: Counter[str]
    output: str
    seconds: float


def summary(counts: Counter[str]) -> str:
    return f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped"


def count_cmocka(output: str) -> tuple[Counter[str], Counter[str]]:
    counts: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    # Each test's verdict follows its RUN line; the lists at the end of a group repeat some.
    for case in output.split("[ RUN      ] ")[1:]:
        name = case.partition("\n")[0]
        verdict = re.search(r"\[ +(OK|SKIPPED|FAILED|ERROR) +\] " + re.escape(name) + "$", case, re.MULTILINE)
        outcome = {"OK": "passed", "SKIPPED": "skipped"}.get(verdict[1] if verdict else "", "failed")
        counts[outcome] += 1
        if outcome == "skipped":
            reasons["C tests for a GPU" if name.endswith("[gpu]") else name] += 1
    return counts, reasons


def count_pytest(report: Path) -> tuple[Counter[str], Counter[str]]:
    counts: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        skipped = case.find("skipped")
        if case.find("failure") is not None or case.find("error") is not None:
            counts["failed"] += 1
        elif skipped is not None:
            counts["skipped"] += 1
            reasons[skipped.get("message", "no reason given")] += 1
        else:
            counts["passed"] += 1
    return counts, reasons


def execute(command: list[str], folder: str) -> tuple[int, str]:
    """The exit status and the output. A file takes the output, since a stray child would hold a pipe open."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as child:
            try:
                child.wait(HANG_SECONDS)
            except subprocess.TimeoutExpired:
                child.send_signal(signal.SIGKILL)
        log.seek(0)
        return child.returncode, log.read()


def run(test: Path) -> Result:
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="bornwald-") as folder:
        if test.suffix == ".py":
            report = Path(folder, "report.xml")
            options = ["-q", "--tb=short", f"--junitxml={report}", f"--basetemp={folder}/tmp"]
            status, output = execute([sys.executable, "-B", "-m", "pytest", *options, str(test)], folder)
            counts, reasons = count_pytest(report)
            if status == 5 and counts["skipped"]:  # pytest's status for a file that skips itself whole
                status = 0
        else:
            status, output = execute([str(test)], folder)
            counts, reasons = count_cmocka(output)
    if not counts["failed"] and (status != 0 or not counts):
        output += f"\nended with status {status} after {counts.total()} tests\n"
        counts["failed"] = 1
    return Result("/".join(test.parts[-3:]), counts, reasons, output, time.monotonic() - start)


def main(names: list[str]) -> int:
    if not names:
        sys.exit("run_tests.py: no test matches")
    cores = len(os.sched_getaffinity(0))
    jobs = int(os.environ.get("BORNWALD_TEST_JOBS") or min(cores, 8))
    os.environ.setdefault("OMP_NUM_THREADS", str(min(max(cores // jobs, 1), 8)))
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("UBSAN_OPTIONS", "print_stacktrace=1")
    for variable in ("CMOCKA_MESSAGE_OUTPUT", "MAKEFLAGS", "MFLAGS", "MAKELEVEL"):
        os.environ.pop(variable, None)

    totals: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    failures = []
    pool = ThreadPoolExecutor(jobs)
    try:
        for future in as_completed([pool.submit(run, Path(name).resolve()) for name in names]):
            result = future.result()
            totals += result.counts
            reasons += result.skip_reasons
            verdict = "FAIL" if result.counts["failed"] else "ok" if result.counts["passed"] else "skip"
            if verdict == "FAIL":
                failures.append(result.name)
                print(result.output)
            skipped = result.counts["skipped"]
            ran = f"{result.counts.total() - skipped:4} run" + (f", {skipped} not" if skipped else "")
            print(f"{verdict:4} {result.name:48} {result.seconds:6.1f} s {ran}", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)

    for reason, count in reasons.most_common():
        print(f"skipped: {reason} ({count})")
    for name in sorted(failures):
        print(f"failed: {name}")
    print(summary(totals))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
