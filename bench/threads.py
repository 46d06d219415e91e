"""Times the step of step.py on one thread and on two, in turns, and prints JSON.

Two cores seldom do twice the work of one: they share caches and power, and on a virtual machine they may be shared with
others. So it also times two separate runs of one thread at once, which gives the most that two threads could gain.
"""

import argparse
import json
import math
import statistics
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from processes import BUILD, measure
from step import NETWORK, Job


def compare(fempinn: Path, cells: Sequence[int], batch: int) -> dict[str, Any]:
    nodes = math.prod(side + 1 for side in cells)
    steps, rounds = max(3, 500_000 // (nodes * batch)), 3 if nodes > 500_000 else 9
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        case = Path(folder) / "case.h5"
        Job(fempinn, cells, batch, 1).write_case(case)

        def step_ms(threads: int, copy: int = 0) -> float:
            flags = ["--batch", batch, "--steps", steps, "--threads", threads, "--device", "cpu", "--json", "--quiet"]
            output = case.with_name(f"{copy}.h5")
            return measure(fempinn, "run", case, *NETWORK, *flags, "--output", output, threads=2).summary()["step_ms"]

        times = [
            (step_ms(1), step_ms(2), statistics.harmonic_mean(list(pool.map(step_ms, (1, 1), (0, 1)))))
            for _ in range(rounds)
        ]
    one, two, side_by_side = (statistics.median(column) for column in zip(*times, strict=True))
    return {"cells": cells, "batch": batch, "nodes": nodes, "step_ms": [one, two], "most_gain": 2 * one / side_by_side}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fempinn", type=Path, default=BUILD / "bin/fempinn")
    parser.add_argument("--cells", type=int, nargs=3, default=[32, 16, 16])
    parser.add_argument("--batch", type=int, default=4)
    print(json.dumps(compare(**vars(parser.parse_args()))))
