"""Times every feature through the command and through Python, on a small input and on one of ten times the work.

The inputs are seeded, and no setting was tuned on them. Each job has a process of its own, on one core. The command's
time is from launch to exit, and Python's leaves out the imports. The command is a thin caller of the C++ interface.
Beside the large input stands a peer where one can do the job, and otherwise a floor: the time that h5py takes to read
the job's HDF5 files and write them again. It prints a table, and interfaces.py prints one for calls in a loop.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import physics_peers
from processes import BENCH, BUILD, measure

import fempinn

CELLS = {1: (21, 14, 13), 10: (45, 30, 28)}
PARAMETERS = """[parameters]
soft = [1, 10]
pull = [0, 1]
[[material]]
young = 10
poisson = 0.3
[[material]]
region = { x = [0.3, 0.6] }
young = "soft"
poisson = POISSON
[[support]]
on = { x = "min" }
[[load]]
on = { x = "max" }
force = ["pull", 0, 0.1]
[[output]]
name = "peak"
value = "von_mises"
on = { x = [0.2, 0.3], y = "min" }
reduce = "max"
"""


def example(name: str, samples: int = 1, *, is_distorted: bool = False) -> Callable[[int], str]:
    def write(scale: int) -> str:
        case = fempinn.example(name, cells=CELLS[scale], samples=samples, seed=7)
        size, nodes = np.ptp(case.mesh.nodes, axis=0), case.mesh.nodes
        if is_distorted:
            nodes = nodes + 0.2 * size / CELLS[scale] * np.random.default_rng(7).uniform(-1, 1, nodes.shape)
        fempinn.write_case(replace(case, mesh=fempinn.Mesh(nodes, case.mesh.elements, index_base=0)), "case.h5")
        return "case.h5"

    return write


def deck(job: str) -> Callable[[int], str]:
    def write(scale: int) -> str:
        physics_peers.write_deck(job, round(13 * scale ** (1 / 3)), "job.inp")
        return "job.inp"

    return write


def problem(poisson: str) -> Callable[[int], str]:
    def write(scale: int) -> str:
        Path("study.toml").write_text(f'mesh = "{deck("heat")(scale)}"\n' + PARAMETERS.replace("POISSON", poisson))
        return "study.toml"

    return write


def tetrahedra(scale: int) -> str:
    size = {1: 6.5, 10: 1.92}[scale]
    geometry = Path(__file__).resolve().parents[1] / "examples/bracket/bracket.geo"
    measure("gmsh", "-3", "-order", 2, geometry, "-setnumber", "size", size, "-o", "part.msh")
    rules = '[[material]]\nyoung = 2e5\npoisson = 0.3\n[[support]]\non = "bolts"\n[[load]]\non = "bore"\npressure = 1\n'
    Path("part.toml").write_text('mesh = "part.msh"\n' + rules)
    return "part.toml"


def image(scale: int) -> str:
    axes = np.meshgrid(*(np.linspace(0, 2 * np.pi, 2 * n, endpoint=False) for n in CELLS[scale]), indexing="ij")
    np.save("cell.npy", np.uint8(sum(np.sin(2 * axes[k]) * np.cos(axes[k - 1]) for k in range(3)) > 0.3))
    materials = "[[material]]\nyoung = 1\npoisson = 0.35\n[[material]]\nregion = 1\nyoung = 12\npoisson = 0.2\n"
    Path("cell.toml").write_text('[image]\nfile = "cell.npy"\n' + materials)
    return "cell.toml"


def after(write: Callable[[int], str], command: str, **settings: Any) -> Callable[[int], str]:
    """Leaves what a command has made of the input in earlier.h5."""

    def both(scale: int) -> str:
        getattr(fempinn, command)(path := write(scale), "earlier.h5", **settings)
        return path

    return both


def many_samples(scale: int) -> str:
    fempinn.solve(fempinn.example("cantilever", cells=(2, 1, 1), samples=1000 * scale), "earlier.h5")
    return "earlier.h5"


def calculix(folder: Path) -> str:
    """Its iterative solver, on the same deck or on one that is written from the case."""
    if not (folder / "job.inp").exists():
        measure(
            sys.executable, BENCH / "solve_files.py", "deck", "case.h5", "job.inp", "ITERATIVE CHOLESKY", folder=folder
        )
    return f"CalculiX: {measure('ccx', 'job', threads=1, folder=folder).seconds:.3g}"


def own_solve(folder: Path) -> str:
    words = ["solve", "case.h5", "--tolerance", 0.05, "--device", "cpu", "--threads", 1]
    return f"`solve`: {measure(BUILD / 'bin/fempinn', *words, threads=1, folder=folder).seconds:.3g}"


@dataclass
class Feature:
    name: str
    write: Callable[[int], str]
    words: str
    """The command, and its operands. The input stands in the place of {}."""
    settings: dict[str, Any] = field(default_factory=dict)
    peer: Callable[[Path], str] | None = None


FAMILY, SOLVE, RUN = example("cantilever", 20), "solve {} -o out.h5", "run {} -o out.h5"
FEATURES = [
    Feature("solve: equal boxes", example("cantilever"), SOLVE, peer=calculix),
    Feature("solve: distorted hexahedra", example("cantilever", is_distorted=True), SOLVE, peer=calculix),
    Feature("solve: quadratic tetrahedra, from Gmsh", tetrahedra, SOLVE),
    Feature("solve: heat, from a deck", deck("heat"), SOLVE, peer=calculix),
    Feature("solve: rubber, from a deck", deck("rubber"), SOLVE, peer=calculix),
    Feature("solve: plasticity, from a deck", deck("plasticity"), SOLVE, peer=calculix),
    Feature("solve: a bent rubber beam", example("rubber"), SOLVE),
    Feature("homogenize", image, "homogenize {} -o out.h5"),
    Feature("plan", FAMILY, "plan {}"),
    Feature("run: 10 steps of energy", FAMILY, RUN, {"steps": 10, "held_out": 1, "tolerance": "inf"}),
    Feature("run: 10 steps of equilibrium", example("equilibrium", 5), RUN, {"steps": 10, "held_out": 1}),
    Feature("run: 20 steps of inverse", example("inclusion", 3), RUN, {"steps": 20}),
    Feature("run: an affine reduced model", problem("0.3"), RUN),
    Feature("run: a sampled reduced model", problem('"0.2 + soft / 50"'), RUN),
    Feature(
        "predict: 20 fields",
        after(FAMILY, "run", steps=10, held_out=1, tolerance="inf"),
        "predict earlier.h5 {} -o out.h5",
        peer=own_solve,
    ),
    Feature("export: one field", after(example("cantilever"), "solve"), "export earlier.h5 out.vtu"),
    Feature("export: tiny samples", many_samples, "export {} out.pvd"),
]


def seconds_in_python(words: list[str], settings: dict[str, Any]) -> float:
    command, *operands = (word for word in words if word != "-o")
    if command == "export":  # Python converts results to meshio and PyVista instead.
        return np.nan
    start = time.perf_counter()
    getattr(fempinn, command)(*operands, **settings)
    return time.perf_counter() - start


def floor_seconds() -> float:
    start = time.perf_counter()
    for path in list(Path().glob("*.h5")):
        with h5py.File(path) as source, h5py.File("floor.tmp", "w") as copy:
            for name in source:
                source.copy(name, copy)
    return time.perf_counter() - start


def cell_text(small: float, large: float) -> str:
    return "" if np.isnan(small) else f"{small:.3g}, {large:.3g} ({large / small:.1f})"


def row_of(feature: Feature, command: Path, device: str, has_peers: bool) -> str:
    times: dict[int, list[float]] = {}
    for scale in CELLS:
        with tempfile.TemporaryDirectory() as name:
            written = subprocess.check_output([sys.executable, __file__, "--write", feature.name, str(scale)], cwd=name)
            words = feature.words.format(written.decode().strip()).split()
            settings = {} if words[0] == "export" else feature.settings | {"device": device, "threads": 1}
            flags = [word for key, value in settings.items() for word in (f"--{key.replace('_', '-')}", value)]
            call = [sys.executable, __file__, "--call", json.dumps([words, settings])]
            by_command = measure(command, *words, *flags, "--quiet", threads=1, folder=Path(name)).seconds
            times[scale] = [by_command, *json.loads(measure(*call, threads=1, folder=Path(name)).output)]

            if scale == max(CELLS):
                beside = feature.peer(Path(name)) if feature.peer and has_peers else f"Floor: {times[scale][2]:.2f}"
    of_command, of_python, _ = map(cell_text, *times.values())
    return f"| {feature.name} | {of_command} | {of_python} | {beside} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="words, one of which a feature's name must have")
    parser.add_argument("--fempinn", type=Path, default=BUILD / "bin/fempinn")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--no-peers", action="store_true", help="sets the floor beside every job")
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--call", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.write:
        return print(next(own for own in FEATURES if own.name == args.write[0]).write(int(args.write[1])))
    if args.call:
        return print(json.dumps([seconds_in_python(*args.call), floor_seconds()]))
    print("| Feature, in seconds | The command | Python | Beside the large one |\n|---|--:|--:|---|")
    for feature in FEATURES:
        if any(word in feature.name for word in args.only or [""]):
            print(row_of(feature, args.fempinn, args.device, not args.no_peers), flush=True)


if __name__ == "__main__":
    main()
