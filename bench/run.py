"""Runs every benchmark beside its peers, and writes the tables and the chart of docs/performance.md.

All parts take about a quarter of an hour on two cores, which should be otherwise idle. What a part measured is kept in
build/release/bench, so that naming some parts repeats only those.
"""

import argparse
import json
import math
import statistics
import sys
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import energy
import report
import solve
import step
import torch_assembly
from processes import BENCH, BUILD, measure

FEMPINN = BUILD / "bin/fempinn"
STEP_JOBS = [((32, 16, 16), 4), ((64, 32, 32), 1)]  # cells, batch
ROUNDS = 3


def steps() -> list[dict[str, Any]]:
    return [
        {"cells": cells, "batch": batch, "threads": threads}
        | step.compare(step.Job(FEMPINN, cells, batch, threads), step.PEERS, ROUNDS)
        for cells, batch in STEP_JOBS
        for threads in (1, 2)
    ]


def scaling() -> list[dict[str, Any]]:
    """The step on one thread and on two, in turns: the jobs above, and cubes of 10^4 to 10^6 nodes."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for cells, batch in [*STEP_JOBS, *(((side,) * 3, 1) for side in (21, 45, 99))]:
            case, nodes = Path(folder) / "case.h5", math.prod(side + 1 for side in cells)
            jobs = [step.Job(FEMPINN, cells, batch, threads, max(3, 10**6 // (nodes * batch))) for threads in (1, 2)]
            jobs[0].write_case(case)
            rounds = [[job.time(case, "fempinn")[0] for job in jobs] for _ in range(ROUNDS)]
            medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
            rows.append({"cells": cells, "batch": batch, "nodes": nodes, "step_ms": medians})
    return rows


def launch() -> dict[str, float]:
    """Seconds from launch to exit for one step on a small case, which for fempinn includes writing its results."""
    with tempfile.TemporaryDirectory() as folder:
        case, results = Path(folder) / "case.h5", Path(folder) / "results.h5"
        measure(sys.executable, BENCH / "reference/cases.py", "cantilever", case)
        commands = {
            "fempinn": [FEMPINN, "run", case, "--quiet", "--stages", 2],
            "PyTorch": [sys.executable, BENCH / "reference/torch_energy.py", case, results, "--threads", 2],
        }
        rounds = [
            {side: measure(*command, "--steps", 1, threads=2).seconds for side, command in commands.items()}
            for _ in range(ROUNDS)
        ]
    return {side: statistics.median(times[side] for times in rounds) for side in commands}


def kernels() -> list[dict[str, Any]]:
    outputs = (measure(BUILD / "bench" / name, threads=1).output for name in ("convolution", "elements"))
    return [json.loads(line) for output in outputs for line in output.splitlines()]


def machine() -> dict[str, str]:
    processor = next(line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name"))
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder) / "case.h5"
        measure(FEMPINN, "example", "equilibrium", case, "--samples", 4)
        device = measure(FEMPINN, "plan", case, "--device", "cpu", "--json").summary()["device_description"]
    versions = {name: version(name) for name in ("torch", "torch-fem")}
    return {"processor": processor.partition(": ")[2], "device": device} | versions


PARTS: dict[str, Callable[[], Any]] = {
    "machine": machine,
    "steps": steps,
    "scaling": scaling,
    "energy": lambda: energy.compare(FEMPINN, threads=2, peer_steps=2400),
    "assembly": torch_assembly.compare,
    "solve": lambda: solve.compare(FEMPINN, cells=40, threads=2, rounds=1),
    "launch": launch,
    "kernels": kernels,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default, all")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")

    files = {name: BUILD / "bench" / f"{name}.json" for name in PARTS}
    for name in chosen:
        files[name].write_text(json.dumps(PARTS[name]()))
        print(name, files[name].read_text(), flush=True)
    if missing := [name for name, file in files.items() if not file.exists()]:
        sys.exit(f"The docs are unchanged, since these parts have yet to run: {' '.join(missing)}")
    report.write({name: json.loads(file.read_text()) for name, file in files.items()}, BENCH.parent / "docs")


if __name__ == "__main__":
    main()
