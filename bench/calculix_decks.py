"""Counts the decks of CalculiX's own tests (Debian's calculix-ccx-test) that fempinn solves as ccx's factor does.

Each deck is either refused, or compared at the end of its last step. The status is 1 if any gives another answer.
"""

import argparse
import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np

EXAMPLES = Path("/usr/share/doc/calculix-ccx-test/examples/test")
AGREEMENT = 1e-4
REFUSED = 2


def for_calculix(deck: str, variable: str) -> str:
    """Its iterative solvers stop early, and so does its Newton's method. It prints one field, in global axes."""
    deck = re.sub(r"(?i),\s*SOLVER=[^,\n]*", "", deck)
    deck = re.sub(r"(?im)^\*(NODE|EL|FACE) ?(PRINT|FILE)[^*]*", "", deck)
    deck = re.sub(r"(?im)^\*STEP", "*NSET, NSET=EVERY, GENERATE\n1, 99999\n*STEP", deck, count=1)
    controls = "*CONTROLS, PARAMETERS=FIELD\n1e-7, 1e-7, , , 1e-7, 1e-5, 1e-7, 1e-8\n"
    return re.sub(r"(?im)^\*END ?STEP", f"{controls}*NODE PRINT, NSET=EVERY, GLOBAL=YES\n{variable}\n*END STEP", deck)


def difference(deck: Path, fempinn: str) -> float | None:
    """The largest difference from CalculiX, over its largest value. It is None if fempinn refuses the deck."""
    output = deck.with_suffix(".h5")
    done = subprocess.run([fempinn, "solve", deck, "-o", output, "--device", "cpu"], capture_output=True, text=True)
    if done.returncode == REFUSED:
        return None
    if done.returncode != 0:
        raise RuntimeError(f"{deck.name}: {done.stderr}")
    with h5py.File(output) as results:
        is_heat = "displacement" not in results
        used = np.setdiff1d(results["mesh/elements"][:], [-1])
        if re.search(r"(?im)^\*ELEMENT.*TYPE\s*=\s*(CP|DC2D)", deck.read_text()):
            # The deck's own nodes are the floor of the layer that is solved.
            heights = results["mesh/nodes"][:][used, 2]
            used = used[heights == heights.min()]
        ids = results["mesh/node_ids"][:][used]
        ours = results["temperature" if is_heat else "displacement"][0][used].reshape(len(used), -1)

    theirs = deck.with_stem(f"{deck.stem}-ccx")
    theirs.write_text(for_calculix(deck.read_text(), "NT" if is_heat else "U"))
    done = subprocess.run(["ccx", theirs.stem], cwd=deck.parent, capture_output=True, text=True)
    if "*ERROR" in done.stdout:
        raise RuntimeError(f"{deck.name}: {done.stdout}")
    last = re.split(r"for set EVERY.*", theirs.with_suffix(".dat").read_text())[-1]
    printed = {int(row[0]): row[1:] for row in np.loadtxt(last.splitlines())}
    expected = np.array([printed[node] for node in ids])
    return float(np.abs(ours - expected).max() / np.abs(expected).max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these decks")
    parser.add_argument("--examples", type=Path, default=EXAMPLES, help="the folder of decks")
    parser.add_argument("--fempinn", default=os.environ.get("FEMPINN", "fempinn"))
    options = parser.parse_args()
    counts = {"agree": 0, "differ": 0, "are refused": 0}
    with tempfile.TemporaryDirectory() as folder:
        for path in options.examples.iterdir():
            with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as source:
                with Path(folder, path.name.removesuffix(".gz")).open("wb") as copy:
                    shutil.copyfileobj(source, copy)
        for deck in [Path(folder, f"{name}.inp") for name in options.names] or sorted(Path(folder).glob("*.inp")):
            found = difference(deck, options.fempinn)
            counts["are refused" if found is None else "agree" if found <= AGREEMENT else "differ"] += 1
            if found is not None:
                print(f"{deck.stem:16}{found:.1e}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    return 1 if counts["differ"] else 0


if __name__ == "__main__":
    sys.exit(main())
