"""Times one call in a program's loop through C++, C, Python and PyTorch, on the two sizes of features.py.

Each time is the median of seven calls on one core, after one that sets up. Every call of a solver or a predictor has
other moduli and loads, and gives every field. The call from PyTorch gives the displacement alone. It prints a table.
"""

import contextlib
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from features import CELLS, cell_text, example, problem
from processes import BUILD, measure

import fempinn
import fempinn.torch


def median_seconds(call: Callable[[int], object]) -> float:
    def seconds(sample: int) -> float:
        start = time.perf_counter()
        call(sample)
        return time.perf_counter() - start

    return float(np.median([seconds(sample) for sample in range(8)][1:]))


def in_cpp_and_c(*words: str) -> list[float]:
    return [float(line) for line in measure(BUILD / "bench/interfaces", *words, threads=1).output.split()]


def solver(scale: int) -> list[float]:
    case = fempinn.read_case(path := example("cantilever", 8)(scale))
    kept = fempinn.Solver(case, device="cpu", threads=1)
    mechanics = fempinn.torch.Mechanics(case, threads=1)
    young, forces = torch.tensor(np.asarray(case.young)), torch.tensor(np.asarray(case.forces))
    return [
        *in_cpp_and_c("solver", path),
        median_seconds(lambda k: kept.solve(young=young[k].numpy(), forces=forces[k].numpy())),
        median_seconds(lambda k: mechanics.solve(young[k : k + 1], forces[k : k + 1])),
    ]


def predictor(scale: int) -> list[float]:
    case = fempinn.read_case(path := example("cantilever", 8)(scale))
    fempinn.run(path, "model.h5", steps=10, held_out=1, device="cpu")
    kept = fempinn.Predictor("model.h5", device="cpu", threads=1)
    young, forces = np.asarray(case.young), np.asarray(case.forces)
    in_python = median_seconds(lambda k: kept.predict(young=young[k], forces=forces[k]))
    return [*in_cpp_and_c("predictor", "model.h5", path), in_python, np.nan]


def point(scale: int) -> list[float]:
    fempinn.run(problem("0.3")(scale), "model.h5", device="cpu")
    kept = fempinn.Predictor("model.h5", device="cpu", threads=1)
    return [*in_cpp_and_c("point", "model.h5"), median_seconds(lambda _: kept(soft=5.5, pull=0.5)), np.nan]


def main() -> None:
    torch.set_num_threads(1)
    print("| A call, in ms | C++ | C | Python | PyTorch |\n|---|--:|--:|--:|--:|")
    for name, row in {"A solver": solver, "A predictor": predictor, "A point of a reduced model": point}.items():
        times = []
        for scale in CELLS:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(Path(folder)):
                times.append(1e3 * np.array(row(scale)))
        print(f"| {name} | {' | '.join(map(cell_text, *times))} |", flush=True)


if __name__ == "__main__":
    main()
