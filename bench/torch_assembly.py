"""Times fempinn.torch.internal_force beside a stored sparse matrix, forward and backward under a Huber loss.

Each side is torch_step.py --part assembly in a process of its own, in turns on the same cores. It prints JSON.
"""

import argparse
import json
import os
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from processes import BENCH, BUILD, measure


def compare(
    build: Path = BUILD, cells: Sequence[int] = (32, 16, 16), batch: int = 4, threads: int = 1, rounds: int = 3
) -> dict[str, Any]:
    path = os.pathsep.join(filter(None, [str(build / "python"), os.environ.get("PYTHONPATH")]))
    step = ["env", f"PYTHONPATH={path}", sys.executable, "-W", "ignore", BENCH / "torch_step.py", "--part", "assembly"]
    job = [*step, "--size", *cells, "--batch", batch, "--threads", threads, "--steps", 100]
    runs: dict[str, list[dict[str, Any]]] = {"fempinn": [], "sparse": []}
    for _ in range(rounds):
        for name, summaries in runs.items():
            summaries.append(measure(*job, "--assembly", name, threads=threads).summary())

    ours, theirs = (summaries[0] for summaries in runs.values())
    if abs(ours["loss"] - theirs["loss"]) > 1e-5 * theirs["loss"]:
        sys.exit(f"The losses differ: {ours['loss']} and {theirs['loss']}")
    medians = {name: statistics.median(run["ms_per_step"] for run in summaries) for name, summaries in runs.items()}
    return {
        "step_ms": medians,
        "mib_above_import": {name: run[0]["peak_rss_mb"] - run[0]["rss_after_import_mb"] for name, run in runs.items()},
        "speed_ratio": round(medians["sparse"] / medians["fempinn"], 2),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("--build", type=Path)
    parser.add_argument("--cells", type=int, nargs=3)
    for flag in ("--batch", "--threads", "--rounds"):
        parser.add_argument(flag, type=int)
    print(json.dumps(compare(**vars(parser.parse_args()))))
