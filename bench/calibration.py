"""Checks a reduced model of the soft beam against the solver, in its derivatives and in a calibration, and prints JSON.

Eight markers on the beam's top give three displacements each. The solver makes their measurements under three loads,
and each gets a noise of 0.5% of its value. Errors of derivatives are over each output's largest, by share of a range.
"""

import argparse
import json
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

import fempinn

MODULI = ["e1", "e2", "e3", "e4"]
LOADS: dict[str, Any] = {
    "fx": [0.003, 0, -0.001],
    "fy": [0, 0.004, 0],
    "fz": [0, 0, -0.003],
    "x0": 2.0,
    "y0": 0.5,
    "p": [0, 0, 0.02],
}
MARKERS = [
    {"name": f"{value}{k}", "value": value, "at": [0.366 * (k + 1), 0.3 + 0.4 * (k % 2), 0.97]}
    for k in range(8)
    for value in ("ux", "uy", "uz")
]


def derivative_error(model: fempinn.Predictor, solver: fempinn.Predictor, ranges: Any, point: Any) -> float:
    names, found = [str(marker["name"]) for marker in MARKERS], model.derivatives(**point)
    ours, theirs = [], []
    for parameter, (low, high) in ranges.items():
        step = 1e-3 * (high - low)
        sides = solver(**point | {parameter: point[parameter] + np.array([-step, step])})
        theirs.append([np.diff(sides[name])[0] / 2e-3 for name in names])
        ours.append([float(found[name][parameter]) * (high - low) for name in names])
    return float((np.abs(np.subtract(ours, theirs)).max(axis=0) / np.abs(theirs).max(axis=0)).max())


def calibration_error(model: fempinn.Predictor, solver: fempinn.Predictor, table: Path, seed: int) -> float:
    random = np.random.default_rng(seed)
    truth = dict(zip(MODULI, 0.4 * 6.25 ** random.random(4), strict=True))
    measured = solver(**truth, **LOADS)
    columns = {name: np.broadcast_to(values, 3) for name, values in LOADS.items()}
    for name in (str(marker["name"]) for marker in MARKERS):
        columns[name] = measured[name] * (1 + 0.005 * random.standard_normal(3))
    np.savetxt(table, np.column_stack(list(columns.values())), delimiter=",", header=",".join(columns), comments="")
    found = model.calibrate(table)["parameters"]
    return float(max(abs(found[name]["value"] / truth[name] - 1) for name in MODULI))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", type=Path)
    parser.add_argument("--trials", type=int, default=10)
    args = parser.parse_args()
    tables = tomllib.loads(args.problem.read_text())
    tables["output"] = MARKERS
    problem = fempinn.Problem(args.problem.parent / tables.pop("mesh"), **tables)
    ranges = {name: rule["range"] if isinstance(rule, dict) else rule for name, rule in tables["parameters"].items()}
    model, solver = fempinn.Predictor(fempinn.run(problem, tolerance=0.05)), fempinn.Predictor(problem)
    random, trials = np.random.default_rng(0), range(args.trials)
    points = [{name: random.uniform(*ends) for name, ends in ranges.items()} for _ in trials]
    with tempfile.TemporaryDirectory() as folder:
        report = {
            "derivative_errors": [derivative_error(model, solver, ranges, point) for point in points],
            "modulus_errors": [calibration_error(model, solver, Path(folder, "table.csv"), seed) for seed in trials],
        }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
