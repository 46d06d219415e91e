"""Times a training step of the equilibrium job beside PyTorch's, in turns on the same cores, and prints JSON.

The job: four 3x3x3 convolutions of 16 channels and a 1x1x1 head, hex8 assembly, a Huber loss and Adam.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from processes import BENCH, BUILD, measure

NETWORK = "--network cnn --channels 16 --depth 4 --optimizer adam --held-out 1".split()
PEERS = [
    f"--assembly {assembly}{flags}"
    for assembly in ("sparse", "einsum")
    for flags in ("", " --channels-last", " --channels-last --compile")
]


@dataclass
class Job:
    fempinn: Path
    cells: Sequence[int]
    batch: int
    threads: int
    steps: int = 20
    device: str = "cpu"

    def write_case(self, case: Path) -> None:
        measure(self.fempinn, "example", "equilibrium", case, "--cells", *self.cells, "--samples", 2 * self.batch + 1)

    def time(self, case: Path, side: str) -> tuple[float, float]:
        """The median step in ms and the peak memory in MiB, of "fempinn" or of torch_step.py with these flags."""
        shared = ["--batch", self.batch, "--threads", self.threads, "--steps", self.steps, "--device", self.device]
        cores = self.threads if self.device == "cpu" else None
        if side == "fempinn":
            ours = measure(self.fempinn, "run", case, "--json", "--quiet", *NETWORK, *shared, threads=cores)
            return ours.summary()["step_ms"], ours.peak_mib
        peer = [sys.executable, BENCH / "torch_step.py", "--size", *self.cells, *side.split()]
        theirs = measure(*peer, *shared, threads=cores)
        return theirs.summary()["ms_per_step"], theirs.peak_mib


def compare(job: Job, peers: Sequence[str], rounds: int) -> dict[str, Any]:
    """Every peer runs in the first round, and after it only the fastest eager one and the fastest compiled one."""
    sides = ["fempinn", *peers]
    times: dict[str, list[float]] = {side: [] for side in sides}
    memory: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder) / "case.h5"
        job.write_case(case)
        for _ in range(rounds):
            for side in sides:
                milliseconds, memory[side] = job.time(case, side)
                times[side].append(milliseconds)
            ranked = sorted(sides[1:], key=lambda peer: times[peer][0])
            sides = ["fempinn", *{"--compile" in peer: peer for peer in reversed(ranked)}.values()]

    medians = {side: statistics.median(times[side]) for side in sides}
    best = min(sides[1:], key=medians.__getitem__)
    return {
        "step_ms": {side: round(medians[side], 3) for side in sides},
        "peak_resident_mib": {side: round(memory[side], 1) for side in sides},
        "fastest_peer": best,
        "speed_ratio": round(medians[best] / medians["fempinn"], 2),
        "memory_ratio": round(memory["fempinn"] / memory[best], 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fempinn", type=Path, default=BUILD / "bin/fempinn")
    parser.add_argument("--cells", type=int, nargs=3, default=[32, 16, 16])
    for name, default in (("batch", 4), ("threads", 1), ("steps", 20), ("rounds", 3)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--peer", action="append", help="flags for torch_step.py, as --peer='--assembly einsum'; by default, six sets"
    )
    args = parser.parse_args()
    job = Job(args.fempinn, args.cells, args.batch, args.threads, args.steps, args.device)
    print(json.dumps(compare(job, args.peer or PEERS, args.rounds)))


if __name__ == "__main__":
    main()
