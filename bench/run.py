"""Runs every benchmark beside its peers, and writes the first table and the chart of docs/theory/performance.md.

All parts take about ten minutes on two cores, which should be otherwise idle. `scaling` and `kernels` only print their
tables. What any other part measured is kept in build/release/bench, so that naming some parts repeats only those.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import report
import solve
import step
import threads
import torch_assembly
from processes import BENCH, BUILD, measure

FEMPINN = BUILD / "bin/fempinn"
STEP_JOBS = [((32, 16, 16), 4), ((64, 32, 32), 1)]  # cells, batch
ROUNDS = 3


def steps() -> list[dict[str, Any]]:
    return [
        {"cells": cells, "batch": batch, "threads": count}
        | step.compare(step.Job(FEMPINN, cells, batch, count), step.PEERS, ROUNDS)
        for cells, batch in STEP_JOBS
        for count in (1, 2)
    ]


def scaling() -> list[dict[str, Any]]:
    """The jobs above, and cubes of 10^4 to 10^6 nodes."""
    jobs = [*STEP_JOBS, *(((side,) * 3, 1) for side in (21, 45, 99))]
    return [threads.compare(FEMPINN, cells, batch) for cells, batch in jobs]


def launch() -> dict[str, float]:
    """Seconds from launch to the end of the first training step. The peer's include its short prediction."""
    times: dict[str, list[float]] = {"fempinn": [], "PyTorch": []}
    with tempfile.TemporaryDirectory() as folder:
        case, results, log = (Path(folder) / name for name in ("case.h5", "results.h5", "log"))
        measure(sys.executable, BENCH / "reference/cases.py", "cantilever", case)
        peer = [sys.executable, BENCH / "reference/torch_energy.py", case, results, "--threads", 2, "--steps", 1]
        for _ in range(ROUNDS):
            start = time.time()
            measure(FEMPINN, "run", case, "--quiet", "--device", "cpu", "--steps", 1, "--log", log, threads=2)
            times["fempinn"].append(log.stat().st_mtime - start)
            times["PyTorch"].append(measure(*peer, threads=2).seconds)
    return {side: statistics.median(seconds) for side, seconds in times.items()}


def kernels() -> list[dict[str, Any]]:
    outputs = (measure(BUILD / "bench" / name, threads=1).output for name in ("convolution", "elements"))
    return [json.loads(line) for output in outputs for line in output.splitlines()]


def machine() -> dict[str, str]:
    processor = next(line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name"))
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder) / "case.h5"
        measure(FEMPINN, "example", "cantilever", case, "--samples", 4)
        device = measure(FEMPINN, "plan", case, "--device", "cpu", "--json").summary()["device_description"]
    versions = {name: version(name) for name in ("torch", "torch-fem")}
    return {"processor": processor.partition(": ")[2], "device": device} | versions


PARTS: dict[str, Callable[[], Any]] = {
    "machine": machine,
    "steps": steps,
    "scaling": scaling,
    "assembly": torch_assembly.compare,
    "solve": lambda: solve.compare(FEMPINN, cells=40, threads=2, rounds=1),
    "launch": launch,
    "kernels": kernels,
}
PRINTED_TABLES = {"scaling": report.scaling_table, "kernels": report.kernel_table}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default, all")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")

    files = {name: BUILD / "bench" / f"{name}.json" for name in PARTS if name not in PRINTED_TABLES}
    for name in chosen:
        if name in PRINTED_TABLES:
            print(PRINTED_TABLES[name](PARTS[name]()), end="\n\n", flush=True)
            continue
        files[name].write_text(json.dumps(PARTS[name]()))
        print(name, files[name].read_text(), flush=True)
    if files.keys().isdisjoint(chosen):
        return
    if missing := [name for name, file in files.items() if not file.exists()]:
        sys.exit(f"The docs are unchanged, since these parts have yet to run: {' '.join(missing)}")
    report.write({name: json.loads(file.read_text()) for name, file in files.items()}, BENCH.parent / "docs")


if __name__ == "__main__":
    main()
