"""The plain solid decks of Debian's calculix-ccx-test, and one from FreeCAD, must give what CalculiX gives."""

import gzip
import re
from pathlib import Path

import pytest
from peers import SHARED_MESHES, compare_with_calculix, needs

pytestmark = needs("ccx")

EXAMPLES = Path("/usr/share/doc/calculix-ccx-test/examples/test")
NAMES = (
    "achteld achtelg achtelp beam8p beam10p beam20p beamd beamidset beamp beamp2stage beampic beampis beampset c3d15"
)


def text_of(path):
    if path.exists():
        return path.read_text()
    if not (packed := path.with_suffix(".inp.gz")).exists():
        pytest.skip(f"{path} is absent")
    return gzip.decompress(packed.read_bytes()).decode()


@pytest.mark.parametrize(
    "path",
    [*(EXAMPLES / f"{name}.inp" for name in NAMES.split()), SHARED_MESHES / "freecad-tet4.inp"],
    ids=lambda path: path.stem,
)
def test_example(path, tmp_path):
    deck = text_of(path)
    # CalculiX's iterative solvers stop early, so it takes its direct one. It prints all displacements and nothing else.
    theirs = re.sub(r"(?i),\s*SOLVER=[^,\n]*", "", deck)
    theirs = re.sub(r"(?im)^\*(NODE|EL) (PRINT|FILE)[^*]*", "", theirs)
    theirs = re.sub(r"(?im)^\*STEP", "*NSET, NSET=EVERY, GENERATE\n1, 99999\n*STEP", theirs)
    theirs = re.sub(r"(?im)^\*END STEP", "*NODE PRINT, NSET=EVERY\nU\n*END STEP", theirs)
    compare_with_calculix(deck, theirs, tmp_path)
