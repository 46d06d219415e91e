"""The jobs of physics.py, as a deck and for torch-fem.

python physics_peers.py deck JOB CELLS DECK
python physics_peers.py torch-fem JOB CELLS RESULT    stores the answer, and prints the time as JSON
python physics_peers.py difference RESULT OURS        from .dat or .h5
"""

import json
import re
import sys
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

CORNERS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
BALL = 4.0  # The factor on the ball's conductivity or stiffness.
C10, D1 = 0.5, 0.2
YOUNG, POISSON, YIELD, HARDENING = 70e3, 0.3, 200.0, 2000.0
END_VALUE = {"heat": 100.0, "rubber": 0.5, "plasticity": 0.01}  # The temperature, or the pull, at x = 1.
INCREMENTS = {"heat": 1, "rubber": 5, "plasticity": 10}


def cube(cells: int) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.float64]]:
    """The nodes, the elements, and each element's factor."""
    nodes = np.indices([cells + 1] * 3).reshape(3, -1).T / cells
    numbers = np.arange(len(nodes)).reshape([cells + 1] * 3)
    elements = np.stack([numbers[i : i + cells, j : j + cells, k : k + cells].ravel() for i, j, k in CORNERS], 1)
    return nodes, elements, np.where(np.linalg.norm(nodes[elements].mean(axis=1) - 0.5, axis=1) < 0.3, BALL, 1.0)


def write_deck(job: str, cells: int, path: str) -> None:
    nodes, elements, factors = cube(cells)
    lines = ["*NODE, NSET=ALL", *(f"{k}, {x:.12f}, {y:.12f}, {z:.12f}" for k, (x, y, z) in enumerate(nodes, 1))]
    for name, factor in (("MATRIX", 1.0), ("BALL", BALL)):
        lines.append(f"*ELEMENT, TYPE=C3D8, ELSET={name}")
        lines += [", ".join(map(str, [k + 1, *elements[k] + 1])) for k in np.flatnonzero(factors == factor)]
        law = {
            "heat": f"*CONDUCTIVITY\n{factor}",
            "rubber": f"*HYPERELASTIC, NEO HOOKE\n{C10 * factor}, {D1 / factor}",
            "plasticity": f"*ELASTIC\n{YOUNG * factor}, {POISSON}\n*PLASTIC\n{YIELD}, 0.\n{YIELD + HARDENING}, 1.",
        }
        lines += [f"*MATERIAL, NAME={name}", law[job], f"*SOLID SECTION, ELSET={name}, MATERIAL={name}"]
    for end in (0, 1):
        lines += [f"*NSET, NSET=X{end}", *map(str, np.flatnonzero(nodes[:, 0] == end) + 1)]
    if job == "heat":
        lines += ["*INITIAL CONDITIONS, TYPE=TEMPERATURE", "ALL, 0.", "*STEP"]
        lines += ["*HEAT TRANSFER, STEADY STATE, SOLVER=ITERATIVE CHOLESKY", "*BOUNDARY", "X0, 11, 11, 0."]
        lines += [f"X1, 11, 11, {END_VALUE[job]}", "*NODE PRINT, NSET=ALL", "NT"]
    else:
        lines += ["*STEP, NLGEOM" if job == "rubber" else "*STEP"]
        lines += ["*STATIC, DIRECT, SOLVER=ITERATIVE CHOLESKY", f"{1 / INCREMENTS[job]}, 1."]
        lines += ["*BOUNDARY", "X0, 1, 3", "X1, 2, 3", f"X1, 1, 1, {END_VALUE[job]}"]
        lines += ["*NODE PRINT, NSET=ALL, FREQUENCY=100", "U"]
    Path(path).write_text("\n".join([*lines, "*END STEP", ""]))


def with_torch_fem(job: str, cells: int) -> Any:
    import torch
    from torchfem import Solid, SolidHeat, materials

    def energy(gradient: torch.Tensor, constants: torch.Tensor) -> torch.Tensor:
        volume = torch.exp(torch.logdet(gradient.T @ gradient) / 2)
        return constants[0] * (C10 * ((gradient**2).sum() * volume ** (-2 / 3) - 3) + (volume - 1) ** 2 / D1)

    nodes, elements, factors = map(torch.tensor, cube(cells))
    if job == "heat":
        body = SolidHeat(nodes, elements, materials.IsotropicConductivity3D(factors))
    elif job == "rubber":
        body = Solid(nodes, elements, materials.Hyperelastic3D(energy, factors[:, None]))
    else:
        curve = (lambda strain: YIELD + HARDENING * strain), (lambda _: HARDENING)
        body = Solid(nodes, elements, materials.IsotropicPlasticity3D(YOUNG * factors, POISSON + 0 * factors, *curve))
    body.constraints[(nodes[:, 0] == 0) | (nodes[:, 0] == 1)] = True
    (body.temperatures if job == "heat" else body.displacements)[nodes[:, 0] == 1, 0] = END_VALUE[job]
    increments = torch.linspace(0, 1, INCREMENTS[job] + 1)
    return body.solve(increments=increments, method="cg", rtol=1e-6, stol=1e-7, max_iter=20)[0].numpy()


def time_torch_fem(job: str, cells: int, path: str) -> None:
    import torch

    torch.set_default_dtype(torch.float64)
    torch.set_grad_enabled(False)
    with_torch_fem(job, 3)  # A first solve imports much of PyTorch.
    start = time.perf_counter()
    with h5py.File(path, "w") as results:
        results["displacement"] = with_torch_fem(job, cells)[None]
    print(json.dumps({"seconds": time.perf_counter() - start}))


def read_answer(path: str) -> NDArray[np.float64]:
    if path.endswith(".dat"):
        return np.ravel(np.loadtxt(re.split("for set .*", Path(path).read_text())[-1].splitlines())[:, 1:])
    with h5py.File(path) as results:
        return np.ravel(results["displacement" if "displacement" in results else "temperature"])


if __name__ == "__main__":
    if sys.argv[1] == "difference":
        theirs, ours = map(read_answer, sys.argv[2:])
        print(np.abs(theirs - ours).max() / np.abs(ours).max())
    else:
        (write_deck if sys.argv[1] == "deck" else time_torch_fem)(sys.argv[2], int(sys.argv[3]), sys.argv[4])
