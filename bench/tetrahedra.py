"""Times `fempinn solve` on quadratic tetrahedra beside NGSolve, PETSc's GAMG and CalculiX, and prints JSON.

The job is an HDF5 case of 10-node tetrahedra, with one sample, nodal forces and clamped faces, solved to 1e-8. The
times of fempinn and CalculiX run from the input file to the stored result. That of NGSolve leaves out its imports and
its mesh, and that of PETSc the assembly too. Errors are L2 norms against `fempinn solve --tolerance 1e-10`. NGSolve has
straight edges here, so on a curved mesh it solves a slightly different problem of the same size.
PETSc and CalculiX also take a case of 8-node hexahedra.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from processes import BENCH, BUILD, measure

PEERS = {
    "NGSolve, sparse Cholesky": "cholesky",
    "NGSolve, BDDC": "bddc",
    "PETSc, GAMG": "gamg",
    "CalculiX, direct": "SPOOLES",
}


def compare(fempinn: Path, case: Path, threads: int, peers: Sequence[str], petsc_python: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tight, solution = folder / "tight.h5", folder / "solution.h5"
        files = [sys.executable, BENCH / "solve_files.py"]
        solve = [fempinn, "solve", case, "--device", "cpu", "--element", "full", "--threads", threads, "--quiet"]
        measure(*solve, "--tolerance", 1e-10, "--output", tight)

        def run(solver: str) -> dict[str, float]:
            result = solution
            solution.unlink(missing_ok=True)
            if solver == "fempinn":
                done = measure(*solve, "--tolerance", 1e-8, "--output", solution, threads=threads)
            elif solver.startswith("CalculiX"):
                measure(*files, "deck", case, folder / "job.inp", PEERS[solver])
                done = measure("ccx", "job", threads=threads, folder=folder)
                result = folder / "job.dat"
            else:
                python = petsc_python if solver.startswith("PETSc") else sys.executable
                done = measure(python, BENCH / "tetrahedra_peers.py", PEERS[solver], case, solution, threads=threads)
                done.seconds = done.summary()["seconds"]
            error = float(measure(*files, "error", result, tight).output)
            return {"seconds": done.seconds, "peak_resident_mib": done.peak_mib, "displacement_error": error}

        runs = {solver: run(solver) for solver in ["fempinn", *peers]}
    for row in runs.values():
        row["time_over_fempinn"] = row["seconds"] / runs["fempinn"]["seconds"]
    return {solver: {key: float(f"{value:.3g}") for key, value in row.items()} for solver, row in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path)
    parser.add_argument("--fempinn", type=Path, default=BUILD / "bin/fempinn")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--peer", action="append", choices=PEERS, help="default: all")
    parser.add_argument("--petsc-python", default=sys.executable, help="a Python that has petsc4py, SciPy and h5py")
    args = parser.parse_args()
    print(json.dumps(compare(args.fempinn, args.case, args.threads, args.peer or list(PEERS), args.petsc_python)))


if __name__ == "__main__":
    main()
