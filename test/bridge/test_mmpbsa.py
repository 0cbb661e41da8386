"""AmberTools' MMPBSA.py, with the installed folder as its AMBERHOME, against the same with sander."""

import csv
import os
import subprocess

# Two peptides, a few A apart.
BUILD = """source leaprc.protein.ff14SB
set default PBRadii mbondi2
receptor = sequence { ACE TYR GLU MET NME }
ligand = sequence { ACE LYS SER NME }
translate ligand { 1 0 7.5 }
complex = combine { receptor ligand }
saveAmberParm receptor receptor.top receptor.crd
saveAmberParm ligand ligand.top ligand.crd
saveAmberParm complex prmtop inpcrd
quit
"""
MINIMISE = "minimise\n&cntrl igb=5, imin=1, maxcyc=100 /\n"
SAMPLE = "sample\n&cntrl igb=5, nstlim=150, ntwx=50, tempi=300, ig=1 /\n"
MMPBSA = "decompose\n&general\n/\n&gb\n igb=5, saltcon=0.1,\n/\n&decomp\n idecomp=1, dec_verbose=2,\n/\n"


def test_the_table_by_residue_is_sanders(prefix, amberhome, tmp_path):
    stand_in = prefix / "lib/bornwald/amberhome"

    def run(home, *command):
        path = os.pathsep.join([str(stand_in / "bin"), str(amberhome / "bin"), os.environ["PATH"]])
        environment = {**os.environ, "AMBERHOME": str(home), "PATH": path, "OMP_NUM_THREADS": "1"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    for name, text in {"build": BUILD, "minimise": MINIMISE, "sample": SAMPLE, "mmpbsa": MMPBSA}.items():
        (tmp_path / name).write_text(text)
    run(amberhome, "tleap", "-f", "build")
    # The frames come from the CPU, so that every device scores the same ones.
    run(stand_in, "sander", "-O", "-i", "minimise", "-r", "minimum", "--device", "cpu")
    run(stand_in, "sander", "-O", "-i", "sample", "-c", "minimum", "-x", "frames.nc", "--device", "cpu")
    files = "-i mmpbsa -cp prmtop -rp receptor.top -lp ligand.top -y frames.nc".split()
    for name, home in (("theirs", amberhome), ("ours", stand_in)):
        run(home, "MMPBSA.py", "-O", *files, "-o", f"{name}.dat", "-do", f"{name}.csv")
        assert ("SANDER" in (tmp_path / "_MMPBSA_complex_gb.mdout.0").read_text()[:200]) == (name == "theirs")

    # The last printed digit for each term, and 2 A^2 for the surface term and the total.
    limits = [2e-3] * 12 + [2 * 0.0072] * 6
    ours, theirs = (
        [row for row in csv.reader((tmp_path / name).read_text().splitlines()) if len(row) >= 19]
        for name in ("ours.csv", "theirs.csv")
    )
    assert [row[:-18] for row in ours] == [row[:-18] for row in theirs]
    numbers = [(a[-18:], b[-18:]) for a, b in zip(ours, theirs) if a[0][-1:].isdigit()]
    assert len(numbers) == 9 + 5 + 4 + 9  # the complex, its two parts and the differences
    assert max(abs(float(b[6])) for _, b in numbers[-9:]) > 1  # the peptides do interact
    for a, b in numbers:
        assert all(abs(float(x) - float(y)) <= limit for x, y, limit in zip(a, b, limits)), (a, b)
