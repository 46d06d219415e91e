"""Times `fempinn solve` on heat, rubber and plasticity beside torch-fem and CalculiX, and prints JSON.

The body is a unit cube of fully integrated hexahedra with a ball in its middle, between two held faces. fempinn and
CalculiX read the same deck, and their times run from launch to exit. That of torch-fem leaves out its imports. CalculiX
uses its iterative solver. torch-fem is stopped once it is the slower, and its memory is then the peak so far.
Differences are the largest from fempinn's answer, over the largest value of that.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from processes import BENCH, BUILD, measure

PEERS = [sys.executable, BENCH / "physics_peers.py"]
IMPORT_SECONDS = 30


def compare(job: str, fempinn: Path, cells: int, threads: int, has_peers: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        deck, ours, theirs = folder / "job.inp", folder / "ours.h5", folder / "theirs.h5"
        measure(*PEERS, "deck", job, cells, deck)
        done = measure(fempinn, "solve", deck, "-o", ours, "--device", "cpu", "--threads", threads, threads=threads)
        rows: dict[str, Any] = {"fempinn": {"seconds": done.seconds, "peak_resident_mib": done.peak_mib}}
        if not has_peers:
            return rows

        done = measure("ccx", "job", threads=threads, folder=folder)
        difference = float(measure(*PEERS, "difference", folder / "job.dat", ours).output)
        rows["CalculiX"] = {"seconds": done.seconds, "peak_resident_mib": done.peak_mib, "difference": difference}

        limit = done.seconds + IMPORT_SECONDS
        done = measure(*PEERS, "torch-fem", job, cells, theirs, threads=threads, limit=limit)
        rows["torch-fem"] = {"peak_resident_mib": done.peak_mib}
        if done.seconds >= limit:
            rows["torch-fem"]["stopped_after_seconds"] = done.seconds
        else:
            rows["torch-fem"]["seconds"] = done.summary()["seconds"]
            rows["torch-fem"]["difference"] = float(measure(*PEERS, "difference", theirs, ours).output)
    faster = min(rows["CalculiX"]["seconds"], rows["torch-fem"].get("seconds", limit))
    rows["faster_peer_over_fempinn"] = faster / rows["fempinn"]["seconds"]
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
