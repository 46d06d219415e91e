"""Writes and reads the files of the comparisons in solve.py and tetrahedra.py.

python solve_files.py materials CASE          rounds the moduli to a few values, as a deck has them
python solve_files.py distort CASE            moves the nodes of a block at random
python solve_files.py deck CASE DECK SOLVER   writes the case for CalculiX
python solve_files.py error RESULT EXACT      prints the relative error of a displacement, from .dat or .h5
"""

import sys
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

MATERIALS = 16


def round_moduli(path: str) -> None:
    with h5py.File(path, "r+") as case:
        logarithm = np.log(case["material/young"][()])
        step = np.ptp(logarithm) / (MATERIALS - 1)
        case["material/young"][...] = np.exp(logarithm.min() + step * np.round((logarithm - logarithm.min()) / step))


def distort(path: str) -> None:
    """Moves each node of a block by up to a fifth of the least edge."""
    with h5py.File(path, "r+") as case:
        nodes = case["mesh/nodes"][()]
        edge = min(np.diff(np.unique(axis)).min() for axis in nodes.T)
        case["mesh/nodes"][...] = nodes + 0.2 * edge * np.random.default_rng(0).uniform(-1, 1, nodes.shape)


def write_deck(path: str, deck: str, solver: str) -> None:
    # CalculiX reads 20 characters of a number.
    with h5py.File(path) as case:
        elements, young = case["mesh/elements"][()] + 1, np.ravel(case["material/young"][()])
        forces = case["loads/forces"][()].reshape(-1, 3)
        materials = np.stack(np.broadcast_arrays(young, case["material/poisson"][()]), axis=1)
        lines = ["*NODE, NSET=ALL"]
        lines += [f"{k}, {x:.12e}, {y:.12e}, {z:.12e}" for k, (x, y, z) in enumerate(case["mesh/nodes"][()], 1)]
        for number, material in enumerate(np.unique(materials, axis=0)):
            lines.append(f"*ELEMENT, TYPE=C3D{elements.shape[1]}, ELSET=E{number}")
            lines += [
                ", ".join(map(str, [k + 1, *elements[k]])) for k in np.flatnonzero((materials == material).all(1))
            ]
            lines += [f"*MATERIAL, NAME=M{number}", "*ELASTIC", f"{material[0]:.12e}, {material[1]}"]
            lines.append(f"*SOLID SECTION, ELSET=E{number}, MATERIAL=M{number}")
        lines += ["*BOUNDARY", *(f"{node}, {axis}" for node, axis in np.argwhere(case["supports/fixed"][()]) + 1)]
    lines += ["*STEP", f"*STATIC, SOLVER={solver}", "*CLOAD"]
    lines += [f"{node + 1}, {axis + 1}, {forces[node, axis]:.12e}" for node, axis in np.argwhere(forces)]
    Path(deck).write_text("\n".join([*lines, "*NODE PRINT, NSET=ALL", "U", "*END STEP", ""]))


def read_displacement(path: str) -> NDArray[np.float64]:
    if path.endswith(".dat"):
        return np.loadtxt(path, skiprows=2)[:, 1:]
    with h5py.File(path) as results:
        return np.asarray(results["displacement"][0])


def print_error(result: str, exact: str) -> None:
    expected = read_displacement(exact)
    print(np.linalg.norm(read_displacement(result) - expected) / np.linalg.norm(expected))


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {
        "materials": round_moduli,
        "distort": distort,
        "deck": write_deck,
        "error": print_error,
    }
    commands[sys.argv[1]](*sys.argv[2:])
