"""The systems that come with bornwald."""

import importlib.metadata
import lzma
import os
from pathlib import Path

from bornwald.errors import ArgumentError, FileError


def _data_folder() -> Path:
    """Where `bornwald bench` finds them too."""
    if chosen := os.environ.get("BORNWALD_DATA"):
        return Path(chosen)
    for distribution in importlib.metadata.distributions(name="bornwald"):
        for file in distribution.files or []:
            if file.match("share/bornwald/dat/README.md"):
                return Path(str(file.locate())).parent
    raise FileError("the package was not installed by pip; set BORNWALD_DATA to the folder dat")


def copy_example(name: str, folder: str | os.PathLike[str]) -> Path:
    """Puts the prmtop, inpcrd and mdin files of a system, such as "jac", into a folder, and returns that.

    A file that is there with other content is an error, and is left as it is.
    """
    data, target = _data_folder(), Path(folder)
    names = sorted({path.parent.name for path in data.glob("*/prmtop*")})
    if name not in names:
        raise ArgumentError(f"there is no system {name!r} in {data}; there are {', '.join(names)}")
    files = {
        target / path.name.removesuffix(".xz"): (
            lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        )
        for path in (data / name).iterdir()
        if path.name.startswith(("prmtop", "inpcrd", "mdin"))
    }
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise FileError(f"{path} exists, and is not that of {name}; choose another folder")
    target.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        path.write_bytes(content)
    return target
