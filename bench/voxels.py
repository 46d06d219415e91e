"""Times `fempinn homogenize` on a raw image of two phases beside FANS, on one core, and prints JSON.

Times are from launch to exit. FANS solves its six loads to a relative residual of 1e-6, and then one load for as few
iterations as give that load's own stiffness to 1e-4. With --sizes, it also times fempinn on the image tiled to cubes.
"""

import argparse
import json
import os
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from processes import BUILD, Finished, measure


def convert(problem: str, size: str, output: str) -> None:
    """Writes each voxel's material, tiled to a size unless that is 0. It runs in a process of its own."""
    import h5py
    import numpy as np

    tables = tomllib.loads(Path(problem).read_text())
    image = tables["image"]
    values = np.fromfile(Path(problem).parent / image["file"], image["type"]).reshape(image["shape"][::-1])
    phases = (values == tables["material"][1]["region"]).astype(np.uint8)
    if count := int(size):
        phases = np.pad(phases, [(0, max(count - own, 0)) for own in phases.shape], "wrap")[:count, :count, :count]
    with h5py.File(output, "w") as file:
        file["phases"] = phases


def with_fans(fans: str, folder: Path, tables: dict[str, Any], loads: list[int], iterations: int) -> Finished:
    pairs = [(material["young"], material["poisson"]) for material in tables["material"]]
    moduli = {
        "bulk_modulus": [e / (3 - 6 * nu) for e, nu in pairs],
        "shear_modulus": [e / (2 + 2 * nu) for e, nu in pairs],
    }
    job = {
        "microstructure": {"filepath": "image.h5", "datasetname": "/phases", "L": tables["image"]["shape"]},
        "problem_type": "mechanical",
        "strain_type": "small",
        "materials": [{"phases": [0, 1], "matmodel": "LinearElasticIsotropic", "material_properties": moduli}],
        "FE_type": "HEX8",
        "method": "cg",
        "error_parameters": {"measure": "Linfinity", "type": "relative", "tolerance": 1e-6},
        "n_it": iterations,
        "macroscale_loading": [[[0.01 * (k == load) for k in range(6)]] for load in loads],
        "results": ["stress_average"],
    }
    (folder / "job.json").write_text(json.dumps(job))
    return measure(fans, "job.json", "fans.h5", threads=1, folder=folder)


def stiffness_along_y(path: str) -> None:
    import h5py

    with h5py.File(path) as file:
        print(file.visititems(lambda name, item: 100 * item[1] if name.endswith("stress_average") else None))


def with_fempinn(fempinn: Path, folder: Path, tables: dict[str, Any]) -> Finished:
    materials = (
        f"[[material]]\nregion = {k}\nyoung = {m['young']}\npoisson = {m['poisson']}\n"
        for k, m in enumerate(tables["material"])
    )
    (folder / "cell.toml").write_text('[image]\nfile = "image.h5"\n' + "".join(materials))
    return measure(fempinn, "homogenize", folder / "cell.toml", "--threads", 1, "--json", threads=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", type=Path)
    parser.add_argument("--fempinn", type=Path, default=BUILD / "bin/fempinn")
    parser.add_argument("--fans", default="FANS", help="conda-forge's package is fans")
    parser.add_argument("--sizes", type=int, nargs="*", default=[])
    args = parser.parse_args()
    tables, this = tomllib.loads(args.problem.read_text()), [sys.executable, os.path.abspath(__file__)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure(*this, "convert", args.problem, 0, folder / "image.h5")
        ours, theirs = (
            with_fempinn(args.fempinn, folder, tables),
            with_fans(args.fans, folder, tables, [*range(6)], 200),
        )
        for iterations in range(1, 200):
            one = with_fans(args.fans, folder, tables, [1], iterations)
            if (
                abs(float(measure(*this, "read", folder / "fans.h5").output) / ours.summary()["stiffness"][1][1] - 1)
                < 1e-4
            ):
                break
        report: dict[str, Any] = {
            "fempinn": {"seconds": ours.seconds, "mib": ours.peak_mib, "gap": ours.summary()["gap"]},
            "FANS": {"seconds": theirs.seconds, "mib": theirs.peak_mib},
            "FANS, one load to 1e-4": {"seconds": one.seconds, "mib": one.peak_mib, "iterations": iterations},
            "whole_tensor_ratio": theirs.seconds / ours.seconds,
            "one_load_ratio": one.seconds / (ours.seconds / 6),
        }
        print(json.dumps(report), flush=True)
        for size in args.sizes:
            measure(*this, "convert", args.problem, size, folder / "image.h5")
            done = with_fempinn(args.fempinn, folder, tables)
            row = {"microseconds_a_voxel": 1e6 * done.seconds / size**3, "iterations": done.summary()["iterations"]}
            row |= {"mib": done.peak_mib, "planned_mib": done.summary()["predicted_peak_bytes"] / 2**20}
            print(json.dumps({size: row}), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["convert"]:
        convert(*sys.argv[2:])
    elif sys.argv[1:2] == ["read"]:
        stiffness_along_y(sys.argv[2])
    else:
        main()
