"""A folder with one of dat/'s systems, in which a test runs the program and reads what it wrote."""

import os
import re
import subprocess
import time

import numpy as np
from scipy.io import netcdf_file
from systems import copy_system

GB = "igb=5, ntc=2, ntf=2, dt=0.002"
PME = "ntc=2, ntf=2, dt=0.002"
GO_ON = "irest=1, ntx=5"
FIELD = re.compile(r"((?:1-4 )?[A-Za-z][\w()]*)\s*=\s*(-?\d+\.?\d*)")


class Folder:
    def __init__(self, program, path, system, device="cpu"):
        self.program, self.device = program, device
        self.path = copy_system(system, path)

    def __truediv__(self, name):
        return self.path / name

    def mdin(self, cntrl, after=""):
        (self / "mdin").write_text(f"a test\n &cntrl\n  {cntrl}\n /\n{after}")

    def command(self, flags):
        return [self.program, "--device", self.device, "--threads", "1", *flags.split()]

    def attempt(self, cntrl=None, flags="-O", after="", **options):
        """Without `cntrl`, the mdin file stays as it is."""
        if cntrl is not None:
            self.mdin(cntrl, after)
        done = subprocess.run(
            self.command(flags), cwd=self.path, capture_output=True, text=True, timeout=600, **options
        )
        assert not re.search("Sanitizer|runtime error", done.stderr), done.stderr  # these exit with 1 too
        return done

    def run(self, *arguments, **options):
        done = self.attempt(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done

    def refuse(self, *arguments, **options):
        """Returns the message, having checked that no file but mdin changed."""
        before = self.contents()
        done = self.attempt(*arguments, **options)
        assert done.returncode == 1, done.stderr
        assert self.contents() == before
        return done.stderr

    def start(self, cntrl, flags="-O", **options):
        self.mdin(cntrl)
        options.setdefault("stderr", subprocess.PIPE)
        return subprocess.Popen(self.command(flags), cwd=self.path, text=True, **options)

    def sander(self, amberhome, cntrl, flags="-O", after=""):
        self.mdin(cntrl, after)
        self.amber(amberhome, "sander", *flags.split())

    def amber(self, amberhome, tool, *arguments, script=None):
        environment = {**os.environ, "AMBERHOME": str(amberhome)}
        command = [amberhome / "bin" / tool, *arguments]
        done = subprocess.run(
            command, cwd=self.path, env=environment, input=script, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def contents(self):
        return {p.name: p.read_bytes() for p in self.path.iterdir() if p.is_file() and p.name != "mdin"}

    def text(self, name="mdout"):
        return (self / name).read_text()

    def array(self, name, variable="coordinates"):
        with netcdf_file(self / name, mmap=False) as file:
            return np.array(file.variables[variable].data, float)

    def variables(self, name):
        with netcdf_file(self / name, mmap=False) as file:
            return set(file.variables)

    def records(self, name="mdout"):
        """The printed steps of dynamics, each as a dictionary."""
        return records_in(self.text(name).split("A V E R A G E S")[0])

    def cycles(self, name="mdout"):
        """(cycle, energy) of each record of a minimisation."""
        found = re.findall(r"NSTEP +ENERGY.*\n *(\d+) +(\S+)", self.text(name))
        return [(int(cycle), float(energy)) for cycle, energy in found]

    def section(self, flag):
        """The numbers of one section of the prmtop."""
        body = re.search(rf"%FLAG {flag}\s*\n(?:%.*\n)+([^%]*)", self.text("prmtop"))
        return np.array(body[1].split(), float)

    def molecules(self):
        ends = np.cumsum(self.section("ATOMS_PER_MOLECULE")).astype(int)
        return [slice(start, end) for start, end in zip([0, *ends], ends)]

    def write_inpcrd(self, positions, velocities=None, cell=None, name="inpcrd"):
        lines = ["made by a test", f"{len(positions):6d}"]
        for numbers in (np.ravel(each) for each in (positions, velocities, cell) if each is not None):
            lines += ["".join(f"{x:12.7f}" for x in numbers[i : i + 6]) for i in range(0, len(numbers), 6)]
        (self / name).write_text("\n".join(lines) + "\n")

    def settle(self, cntrl):
        """Takes a step, and returns the positions, velocities and cell (or None) that it leads to."""
        self.run(f"{cntrl}, {GO_ON}, nstlim=1", "-O -r settled")
        cell = None
        if "cell_lengths" in self.variables("settled"):
            cell = np.concatenate([self.array("settled", f"cell_{part}") for part in ("lengths", "angles")])
        return self.array("settled"), self.array("settled", "velocities"), cell


def records_in(text):
    blocks = re.findall(r"^ NSTEP =.*?^ -{20}", text, re.S | re.M)
    return [{name: float(value) for name, value in FIELD.findall(block)} for block in blocks]


def cell_vectors(cell):
    alpha, beta, gamma = np.radians(cell[3:])
    y = (np.cos(alpha) - np.cos(beta) * np.cos(gamma)) / np.sin(gamma)
    c = [np.cos(beta), y, np.sqrt(1 - np.cos(beta) ** 2 - y * y)]
    return np.array([[1, 0, 0], [np.cos(gamma), np.sin(gamma), 0], c]) * cell[:3, None]


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        if process.poll() is not None or time.monotonic() > deadline:
            process.kill()
            raise AssertionError("the program ended or hung first")
        time.sleep(0.01)
