"""Times `fempinn solve` beside torch-fem and CalculiX, in turns on the same cores, and prints JSON.

The job: a clamped cube of 16 materials within a factor of 10, under a smooth load, from the input file to the stored
displacement, to a relative error of 1e-6. Errors are L2 norms against `fempinn solve --tolerance 1e-10`.

Each peer gets its ratios. The fastest is chosen among those that reach that accuracy, which CalculiX's iterative
solvers do not: they stop near 1e-5, and have no setting for it. torch-fem's time leaves out its imports.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from processes import BENCH, BUILD, measure

ACCURACY = 1e-6
PEERS: dict[str, list[object]] = {
    "torch-fem, multigrid": ["--method", "cg", "--preconditioner", "amg", "--residual", 1e-4],
    "torch-fem, Jacobi": ["--method", "cg", "--preconditioner", "jacobi", "--residual", 1e-5],
    "torch-fem, direct": ["--method", "direct"],
    "CalculiX, incomplete Cholesky": ["ITERATIVE CHOLESKY"],
    "CalculiX, Jacobi": ["ITERATIVE SCALING"],
    "CalculiX, direct": ["SPOOLES"],
}
FASTEST = ("torch-fem, multigrid", "CalculiX, incomplete Cholesky")


def compare(fempinn: Path, cells: int, threads: int, rounds: int, peers: Sequence[str] = FASTEST) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        case, tight, solution = folder / "case.h5", folder / "tight.h5", folder / "solution.h5"
        files = [sys.executable, BENCH / "solve_files.py"]
        solve = [fempinn, "solve", case, "--device", "cpu", "--element", "full", "--threads", threads, "--quiet"]
        family = ["cantilever", case, "--cells", cells, cells, cells, "--samples", 1]
        measure(sys.executable, BENCH / "reference/cases.py", *family)
        measure(*files, "materials", case)
        measure(*solve, "--tolerance", 1e-10, "--output", tight)

        def run(solver: str) -> dict[str, float]:
            result = solution
            solution.unlink(missing_ok=True)
            if solver == "fempinn":
                done = measure(*solve, "--tolerance", ACCURACY, "--output", solution, threads=threads)
            elif solver.startswith("torch-fem"):
                script = [sys.executable, BENCH / "torch_fem_solve.py", case, solution]
                done = measure(*script, *PEERS[solver], threads=threads)
                done.seconds = done.summary()["seconds"]
            else:
                measure(*files, "deck", case, folder / "job.inp", *PEERS[solver])
                done = measure("ccx", "job", threads=threads, folder=folder)
                result = folder / "job.dat"
            error = float(measure(*files, "error", result, tight).output)
            return {"seconds": done.seconds, "peak_resident_mib": done.peak_mib, "displacement_error": error}

        runs: dict[str, list[dict[str, float]]] = {solver: [] for solver in ["fempinn", *peers]}
        for _ in range(rounds):
            for peer in peers:
                runs["fempinn"].append(run("fempinn"))
                runs[peer].append(run(peer))

    summary: dict[str, Any] = {
        key: {solver: float(f"{statistics.median(row[key] for row in rows):.3g}") for solver, rows in runs.items()}
        for key in runs["fempinn"][0]
    }
    seconds, memory = summary["seconds"], summary["peak_resident_mib"]
    speed_ratios = {peer: round(seconds[peer] / seconds["fempinn"], 2) for peer in peers}
    memory_ratios = {peer: round(memory["fempinn"] / memory[peer], 3) for peer in peers}
    accurate = [peer for peer in peers if summary["displacement_error"][peer] <= ACCURACY]
    summary |= {"speed_ratios": speed_ratios, "memory_ratios": memory_ratios, "accurate_peers": accurate}
    if accurate:
        best = min(accurate, key=seconds.__getitem__)
        summary |= {"fastest_peer": best, "speed_ratio": speed_ratios[best], "memory_ratio": memory_ratios[best]}
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fempinn", type=Path, default=BUILD / "bin/fempinn")
    for name, default in (("cells", 40), ("threads", 2), ("rounds", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--peer", action="append", choices=PEERS, help="default: the fastest setting of each program")
    args = parser.parse_args()
    print(json.dumps(compare(args.fempinn, args.cells, args.threads, args.rounds, args.peer or FASTEST)))


if __name__ == "__main__":
    main()
