"""Times `fempinn solve` on heat, rubber and plasticity beside torch-fem and CalculiX, and prints JSON.

The body is a unit cube of fully integrated hexahedra with a ball in its middle, between two held faces. fempinn and
CalculiX read the same deck, and their times run from launch to exit. That of torch-fem leaves out its imports. CalculiX
uses its iterative solver, and is stopped once it is slower than torch-fem, or ten times as slow as fempinn. Differences
are the largest from fempinn's answer, over the largest value of that.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from processes import BENCH, BUILD, measure

PEERS = [sys.executable, BENCH / "physics_peers.py"]


def compare(job: str, fempinn: Path, cells: int, threads: int, has_peers: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        deck, ours, theirs = folder / "job.inp", folder / "ours.h5", folder / "theirs.h5"
        measure(*PEERS, "deck", job, cells, deck)
        done = measure(fempinn, "solve", deck, "-o", ours, "--device", "cpu", "--threads", threads, threads=threads)
        rows: dict[str, Any] = {"fempinn": {"seconds": done.seconds, "peak_resident_mib": done.peak_mib}}
        if not has_peers:
            return rows

        done = measure(*PEERS, "torch-fem", job, cells, theirs, threads=threads)
        limit, difference = done.summary()["seconds"], float(measure(*PEERS, "difference", theirs, ours).output)
        rows["torch-fem"] = {"seconds": limit, "peak_resident_mib": done.peak_mib, "difference": difference}

        limit = min(limit, 10 * rows["fempinn"]["seconds"])
        start, command = time.perf_counter(), ["env", f"OMP_NUM_THREADS={threads}", "ccx", "job"]
        try:
            subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, timeout=limit, check=True)
        except subprocess.TimeoutExpired:
            rows["CalculiX"] = {"stopped_after_seconds": limit}
        else:
            rows["CalculiX"] = {"seconds": time.perf_counter() - start}
            rows["CalculiX"]["difference"] = float(measure(*PEERS, "difference", folder / "job.dat", ours).output)
    rows["faster_peer_over_fempinn_at_least"] = rows["CalculiX"].get("seconds", limit) / rows["fempinn"]["seconds"]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["heat", "rubber", "plasticity"])
    parser.add_argument("--fempinn", type=Path, default=BUILD / "bin/fempinn")
    parser.add_argument("--cells", type=int, default=40)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    for job in args.jobs:
        print(json.dumps({job: compare(job, args.fempinn, args.cells, args.threads, not args.no_peers)}), flush=True)


if __name__ == "__main__":
    main()
