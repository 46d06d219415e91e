"""Runs fempinn and the programs that it is compared with."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

SHARED_MESHES = Path(__file__).resolve().parents[3] / "shared" / "meshes"
STEEL = "[[material]]\nyoung = 210e9\npoisson = 0.3\n"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def fempinn(*arguments):
    return subprocess.run([os.environ["FEMPINN"], *map(str, arguments)], capture_output=True, text=True)


def solve(source, folder, *flags):
    """The first sample's fields, with the mesh, and the ids of its nodes if it has any."""
    output = folder / "solution.h5"
    done = fempinn("solve", source, "--output", output, "--device", "cpu", "--threads", 1, *flags)
    assert done.returncode == 0, done.stderr
    with h5py.File(output) as results:
        fields = {
            name: results[name][0] for name in ("displacement", "reaction", "stress", "temperature") if name in results
        }
        mesh = {"nodes": "mesh/nodes", "elements": "mesh/elements", "ids": "mesh/node_ids"}
        return fields | {name: results[path][:] for name, path in mesh.items() if path in results}


def solve_problem(mesh, tables, folder):
    problem = folder / "problem.toml"
    problem.write_text(f"mesh = '{mesh}'\n{tables}")
    return solve(problem, folder)


def relative_error(values, expected):
    return np.abs(values - expected).max() / np.abs(expected).max()


def compare_with_calculix(ours, theirs, folder, *flags, within=1e-5):
    """Solves one deck with each program. CalculiX's must print the displacement or the temperature of every node."""
    (folder / "ours.inp").write_text(ours)
    (folder / "theirs.inp").write_text(theirs)
    done = subprocess.run(["ccx", "theirs"], cwd=folder, capture_output=True, text=True)
    assert "*ERROR" not in done.stdout, done.stdout[-400:]
    table = np.loadtxt(re.split("for set .*", (folder / "theirs.dat").read_text())[-1].splitlines())
    fields = solve(folder / "ours.inp", folder, *flags)
    printed = {int(row[0]): row[1:] for row in table}
    used = np.setdiff1d(fields["elements"], [-1])
    if "TYPE=CP" in ours:
        used = used[fields["nodes"][used, 2] == 0]
    expected = np.array([printed[node] for node in fields["ids"][used]])
    found = fields["displacement"] if "displacement" in fields else fields["temperature"][:, None]
    error = relative_error(found[used], expected)
    assert error < within, error
