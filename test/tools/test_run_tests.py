"""The runner must count every way to fail."""

import subprocess
import sys

import pytest

PASS = "echo '[ RUN      ] a'; echo '[       OK ] a'"
SKIP = "echo '[ RUN      ] b'; echo '[  SKIPPED ] b'; echo '[  SKIPPED ] b'"
PYTEST = "import pytest\ndef test_a(): pass\ndef test_b(): pytest.skip('why')\ndef test_c(): assert 0\n"


@pytest.mark.parametrize(
    ("name", "text", "counts"),
    [
        ("sound", f"{PASS}; {SKIP}", (1, 0, 1)),
        ("crashes", f"{PASS}; echo '[ RUN      ] c'; kill -KILL $$", (1, 1, 0)),
        ("leaks", f"{PASS}; exit 23", (1, 1, 0)),
        ("silent", "true", (0, 1, 0)),
        ("test_mixed.py", PYTEST, (1, 1, 1)),
        ("test_broken.py", "import nothing_of_this_name", (0, 1, 0)),
    ],
)
def test_counts(source, tmp_path, name, text, counts):
    test = tmp_path / name
    test.write_text(f"#!/bin/sh\n{text}\n")
    test.chmod(0o755)
    result = subprocess.run(
        [sys.executable, source / "tools/run_tests.py", test], capture_output=True, text=True
    )
    assert result.stdout.splitlines()[-1] == "{} passed, {} failed, {} skipped".format(*counts)
    assert result.returncode == counts[1]
