"""The systems of dat/, unpacked for a test."""

import lzma
import shutil
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "dat"


def copy_system(name, folder):
    """Puts the prmtop, inpcrd and mdin files of dat/NAME into the folder, and returns the folder."""
    source, folder = DATA / name, Path(folder)
    if not source.is_dir():
        raise FileNotFoundError(f"there is no system {source}")
    folder.mkdir(parents=True, exist_ok=True)
    for pattern in ("prmtop*", "inpcrd*", "mdin*"):
        for path in source.glob(pattern):
            if path.suffix == ".xz":
                (folder / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
            else:
                shutil.copyfile(path, folder / path.name)
    return folder
