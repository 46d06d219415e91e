"""Trains a reduced model of a problem file, and sets it beside `solve` at fresh points. It prints JSON.

Times are from launch to exit. `solve` is stopped at the median of the model's bounds, and shares its set-up among the
points. Errors are against `solve` at 1e-8: of the displacement in the energy norm, and of each output over its largest
value. The mesh must not be one of linear tetrahedra, whose results lack some nodes.
"""

import argparse
import json
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from processes import BUILD, measure


def write_points(problem: Path, count: int, path: Path) -> Path:
    random, columns = np.random.default_rng(count), {}
    for name, given in tomllib.loads(problem.read_text())["parameters"].items():
        rule = given if isinstance(given, dict) else {"range": given}
        (low, high), share = rule["range"], random.random(count)
        columns[name] = low * (high / low) ** share if rule.get("scale") == "log" else low + share * (high - low)
    np.savetxt(path, np.column_stack(list(columns.values())), delimiter=",", header=",".join(columns), comments="")
    return path


def energy_errors(fields: Path, exact: Path) -> list[float]:
    with h5py.File(fields) as ours, h5py.File(exact) as theirs:
        errors = []
        for k in range(len(ours["samples"])):
            u, f = theirs["displacement"][k], theirs["internal_force"][k]
            miss = np.vdot(ours["displacement"][k] - u, ours["internal_force"][k] - f)
            errors.append(float(np.sqrt(miss / np.vdot(u, f))))
        return errors


def compare(fempinn: Path, problem: Path, count: int, threads: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, table, fields, exact = (folder / file for file in ("model.h5", "table.csv", "fields.h5", "exact.h5"))
        points, many = (write_points(problem, size, folder / f"{size}.csv") for size in (count, 100_000))
        flags = ["--threads", threads, "--quiet", "--json"]
        training = measure(fempinn, "run", problem, "-o", model, *flags)
        sweep = measure(fempinn, "predict", model, many, "-o", table, *flags)
        measure(fempinn, "predict", model, points, "-o", table, *flags)
        answers = np.genfromtxt(table, delimiter=",", names=True)
        bound = np.median(answers["error_bound"])
        solving = measure(fempinn, "solve", problem, "--points", points, "-o", table, "--tolerance", bound, *flags)
        flags += ["--fields", "displacement,internal_force"]
        measure(fempinn, "predict", model, points, "-o", fields, *flags)
        measure(fempinn, "solve", problem, "--points", points, "-o", exact, *flags)
        ratios = answers["error_bound"] / energy_errors(fields, exact)
        with h5py.File(exact) as file:
            outputs = {
                key: np.abs(answers[key] - file["outputs"][key]).max() / np.abs(file["outputs"][key]).max()
                for key in file["outputs"]
            }
    ours, theirs = sweep.seconds / 100_000, solving.seconds / count
    return {
        "unknowns": training.summary()["unknowns"],
        "modes": training.summary()["modes"],
        "training_seconds": training.seconds,
        "training_mib": training.peak_mib,
        "seconds_for_100000_points": sweep.seconds,
        "solved_of_100000": sweep.summary()["solved_samples"],
        "solve_seconds_a_point": theirs,
        "speed_ratio": theirs / ours,
        "break_even_points": training.seconds / (theirs - ours),
        "bound_over_true_error": [ratios.min(), ratios.max()],
        "output_errors": outputs,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", type=Path)
    parser.add_argument("--fempinn", type=Path, default=BUILD / "bin/fempinn")
    parser.add_argument("--points", type=int, default=200)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    print(json.dumps(compare(args.fempinn, args.problem, args.points, args.threads)))


if __name__ == "__main__":
    main()
