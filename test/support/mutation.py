"""The system of peptide_ti/, in which a methionine becomes a lysine."""

from pathlib import Path

MUTATION = Path(__file__).resolve().parent / "peptide_ti"  # copy_system takes it in place of a name
REGION = ":1-3", ":4-6"
SOFT = ":2@CE,HE1,HE2,HE3", ":5@HD2,HD3,CE,HE2,HE3,NZ,HZ1,HZ2,HZ3"
TI = (
    f"cut=7, icfe=1, ifsc=1, timask1='{REGION[0]}', timask2='{REGION[1]}', "
    f"scmask1='{SOFT[0]}', scmask2='{SOFT[1]}'"
)
