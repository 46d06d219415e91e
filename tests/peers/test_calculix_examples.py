"""The decks of Debian's calculix-ccx-test, and one from FreeCAD, must be refused or give what CalculiX gives."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from peers import SHARED_MESHES, compare_with_calculix, needs

pytestmark = needs("ccx")


@pytest.mark.skipif(not Path("/usr/share/doc/calculix-ccx-test/examples/test").exists(), reason="the decks are absent")
def test_examples():
    script = Path(__file__).resolve().parents[2] / "bench/calculix_decks.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) agree, 0 differ", done.stdout)[1]) >= 58


def test_deck_from_freecad(tmp_path):
    if not (path := SHARED_MESHES / "freecad-tet4.inp").exists():
        pytest.skip(f"{path} is absent")
    deck = path.read_text()
    theirs = re.sub(r"(?im)^\*(NODE|EL) (PRINT|FILE)[^*]*", "", deck)
    theirs = re.sub(r"(?im)^\*STEP", "*NSET, NSET=EVERY, GENERATE\n1, 99999\n*STEP", theirs)
    theirs = re.sub(r"(?im)^\*END STEP", "*NODE PRINT, NSET=EVERY\nU\n*END STEP", theirs)
    compare_with_calculix(deck, theirs, tmp_path)
