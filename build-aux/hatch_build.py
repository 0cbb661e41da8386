"""What pip runs to make the wheel: configure and make, for the library and the program."""

import os
import shlex
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY, PROGRAM = "lib/libbornwald.so", "bin/bornwald"


class BuildHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("there is no editable install; docs/python.md says how to run from a checkout")
        self.scratch = tempfile.TemporaryDirectory(prefix="bornwald-")
        build = Path(self.root, os.environ.get("BORNWALD_BUILD") or self.scratch.name)
        if not os.environ.get("BORNWALD_BUILD"):
            options = [
                "--without-mpi",
                "--without-fortran",
                *shlex.split(os.environ.get("BORNWALD_CONFIGURE", "")),
            ]
            subprocess.run([Path(self.root, "configure"), *options], cwd=build, check=True)
        jobs = [] if "-j" in os.environ.get("MAKEFLAGS", "") else [f"-j{len(os.sched_getaffinity(0))}"]
        subprocess.run(["make", *jobs, LIBRARY, PROGRAM], cwd=build, check=True)

        # The library is loaded by ctypes, so one wheel serves every Python 3.
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
        build_data["force_include"][str((build / LIBRARY).resolve())] = "bornwald/libbornwald.so"
        build_data["shared_scripts"][str(build / PROGRAM)] = "bornwald"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
