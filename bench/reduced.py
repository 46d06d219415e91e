"""Trains a reduced model of a problem file, and sets it beside `solve` at fresh points. It prints JSON.

Times are from launch to exit. `solve` is stopped at the median of the model's bounds or estimates, and shares its
set-up among the points. Errors are against `solve` at 1e-8: of the displacement in the energy norm and the L2 norm, and
of each output over its largest value. The mesh must not be one of linear tetrahedra, whose results lack some nodes.
"""

import argparse
import json
import shutil
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from processes import BUILD, Finished, measure

Reals = NDArray[np.float64]


def write_points(problem: Path, count: int, path: Path) -> Path:
    random, columns = np.random.default_rng(count), {}
    for name, given in tomllib.loads(problem.read_text())["parameters"].items():
        rule = given if isinstance(given, dict) else {"range": given}
        (low, high), share = rule["range"], random.random(count)
        columns[name] = low * (high / low) ** share if rule.get("scale") == "log" else low + share * (high - low)
    np.savetxt(path, np.column_stack(list(columns.values())), delimiter=",", header=",".join(columns), comments="")
    return path


def true_errors(fields: Path, exact: Path) -> tuple[Reals, Reals]:
    """In the energy norm, which at large deformation is that of the secant stiffness, and in the L2 norm."""
    with h5py.File(fields) as ours, h5py.File(exact) as theirs:
        u, f = theirs["displacement"][()], theirs["internal_force"][()]
        miss, excess = ours["displacement"][()] - u, ours["internal_force"][()] - f
    energy, square, miss_energy, miss_square = (np.sum(x, axis=(1, 2)) for x in (u * f, u * u, miss * excess, miss**2))
    return np.sqrt(np.abs(miss_energy) / energy), np.sqrt(miss_square / square)


def stated_errors(table: Path) -> Reals:
    return np.loadtxt(table, delimiter=",", skiprows=1)[:, -2]


@dataclass
class Trial:
    """The files of one comparison, and the command with its usual flags."""

    fempinn: Path
    folder: Path
    threads: int
    sweep: int

    def __call__(self, *words: object) -> Finished:
        return measure(self.fempinn, *words, "--threads", self.threads, "--quiet", "--json")

    def score(self, model: Path, *flags: str) -> dict[str, Any]:
        points, many, table, fields, exact = (
            self.folder / name for name in ("points.csv", "many.csv", "table.csv", "fields.h5", "exact.h5")
        )
        sweep = self("predict", model, many, "-o", table, *flags)
        short = self("predict", model, points, "-o", table, *flags)
        self("predict", model, points, "-o", fields, "--fields", "displacement,internal_force", *flags)
        answers = np.genfromtxt(table, delimiter=",", names=True)
        energy, displacement = true_errors(fields, exact)
        ratios = (stated_errors(table) / energy)[answers["solved"] == 0]
        with h5py.File(exact) as file:
            outputs = {name: (answers[name], values[()]) for name, values in file["outputs"].items()}
        return {
            "seconds_a_point_in_the_sweep": sweep.seconds / self.sweep,
            "solved_in_the_sweep": sweep.summary()["solved_samples"],
            "seconds_a_point_once_loaded": short.summary()["seconds"] / len(answers),
            "solved": short.summary()["solved_samples"],
            "stated_error_median": np.median(stated_errors(table)),
            "energy_error_mean_and_worst": [energy.mean(), energy.max()],
            "displacement_error_mean_and_worst": [displacement.mean(), displacement.max()],
            "stated_over_true_error": [ratios.min(), ratios.max()],
            "share_within_a_factor_of_3": np.mean((ratios > 1 / 3) & (ratios < 3)),
            "output_errors": {name: np.abs(a - b).max() / np.abs(b).max() for name, (a, b) in outputs.items()},
        }


def compare(trial: Trial, problem: Path, count: int, tolerance: float) -> dict[str, Any]:
    model, plain = trial.folder / "model.h5", trial.folder / "plain.h5"
    points = write_points(problem, count, trial.folder / "points.csv")
    write_points(problem, trial.sweep, trial.folder / "many.csv")
    training = trial("run", problem, "-o", model, "--tolerance", tolerance)
    solve = ["solve", problem, "--points", points, "-o"]
    trial(*solve, trial.folder / "exact.h5", "--fields", "displacement,internal_force")
    scores = {"model": trial.score(model)}
    with h5py.File(shutil.copy(model, plain), "r+") as file:
        has_network = file.pop("model/sampled_basis/network", None) is not None
    if has_network:
        scores |= {"network_alone": trial.score(model, "--tolerance", "inf"), "no_network": trial.score(plain)}
    solving = trial(*solve, trial.folder / "table.csv", "--tolerance", scores["model"]["stated_error_median"])
    ours, theirs = scores["model"]["seconds_a_point_in_the_sweep"], solving.seconds / count
    return {
        "unknowns": training.summary()["unknowns"],
        "modes": training.summary()["modes"],
        "training_seconds": training.seconds,
        "training_mib": training.peak_mib,
        "solve_seconds_a_point": theirs,
        "speed_ratio": theirs / ours,
        "break_even_points": training.seconds / (theirs - ours),
    } | scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", type=Path)
    parser.add_argument("--fempinn", type=Path, default=BUILD / "bin/fempinn")
    parser.add_argument("--points", type=int, default=200)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--sweep", type=int, default=100_000, help="the points of the table that is timed")
    parser.add_argument("--tolerance", type=float, default=0.01)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(args.fempinn, Path(folder), args.threads, args.sweep)
        print(json.dumps(compare(trial, args.problem, args.points, args.tolerance)))


if __name__ == "__main__":
    main()
