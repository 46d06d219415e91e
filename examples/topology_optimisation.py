"""The stiffest cantilever of a given volume, by the SIMP method and optimality criteria.

One Solver serves every design.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

import fempinn

Array = NDArray[np.float64]
SOFTEST, PENALTY, VOLUME, MOVE = 1e-6, 3, 0.3, 0.2


def cantilever(cells: Sequence[int]) -> fempinn.Case:
    """Of unit cubes, clamped at x = 0 and pulled down along the lower edge of its far end."""
    numbers = np.arange(np.prod(np.add(cells, 1))).reshape(np.add(cells, 1))
    corners = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
    elements = [numbers[i : i + cells[0], j : j + cells[1], k : k + cells[2]].ravel() for i, j, k in corners]
    nodes = np.indices(numbers.shape).reshape(3, -1).T
    x, z = nodes[:, :1], nodes[:, 2:]
    forces = ((x == cells[0]) & (z == 0)) * [0, 0, -1.0]
    mesh = fempinn.Mesh(nodes, np.stack(elements, axis=1))
    return fempinn.Case(mesh, young=1, poisson=0.3, fixed=np.repeat(x == 0, 3, axis=1), forces=forces)


def smoothed(field: Array) -> Array:
    """A filter over the neighbours, which keeps the design from breaking up into a chequerboard."""
    for axis in range(3):
        wider = np.moveaxis(np.pad(field, [(int(k == axis),) * 2 for k in range(3)], "edge"), axis, 0)
        field = np.moveaxis((wider[:-2] + 2 * wider[1:-1] + wider[2:]) / 4, 0, axis)
    return field


def improved(density: Array, gain: Array) -> Array:
    """Moves material to where it lowers the compliance most, and keeps the volume."""
    low, high = 0.0, float(gain.max()) / MOVE**2
    wanted, least, most = density * np.sqrt(gain), np.maximum(density - MOVE, 1e-3), np.minimum(density + MOVE, 1)
    while True:
        price = (low + high) / 2
        trial = np.clip(wanted / np.sqrt(price), least, most)
        low, high = (price, high) if trial.mean() > VOLUME else (low, price)
        if high - low < 1e-4 * high:
            return trial


def designs(case: fempinn.Case, cells: Sequence[int], solver: fempinn.Solver) -> Iterator[tuple[Array, float, float]]:
    """The moduli of each, its compliance, and the seconds that its solve took."""
    density, guess = np.full(cells, VOLUME), None
    while True:
        young = SOFTEST + (1 - SOFTEST) * density.ravel() ** PENALTY
        start = time.perf_counter()
        solved = solver.solve(young=young, guess=guess, tolerance=1e-3)
        guess = solved["displacement"]
        yield young, float(np.vdot(case.forces, guess)), time.perf_counter() - start
        gain = PENALTY * density**PENALTY * (solved["element_energy"] / young).reshape(cells)
        density = improved(density, smoothed(gain) / density)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, nargs=3, default=[64, 16, 32])
    parser.add_argument("--designs", type=int, default=40)
    parser.add_argument("--picture", help="a file for a picture of the last design")
    options = parser.parse_args()
    case = cantilever(options.cells)
    solver = fempinn.Solver(case, fields=["displacement", "element_energy"])
    numbered = zip(range(options.designs), designs(case, options.cells, solver), strict=False)
    for number, (young, compliance, seconds) in numbered:
        print(f"design {number + 1}: compliance {compliance:.5g}, solved in {seconds:.3f} s")
        case.young = young
    if options.picture:
        solid = case.young * (case.young > VOLUME**PENALTY)
        replace(fempinn.solve(case, tolerance=1e-3), modulus=solid[None]).plot().figure.savefig(options.picture)


if __name__ == "__main__":
    main()
