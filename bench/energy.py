"""Times `energy` to a held-out stress error of 2% on the cantilever, beside torch_energy.py, and prints JSON.

Times are of the whole process. fempinn's steps are doubled until it gets there. The peer takes the 2,400 steps that it
needs, in the middle of fempinn's three runs of that length.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from processes import BENCH, BUILD, measure

TARGET = 0.02
REFERENCE = BENCH / "reference"


def compare(fempinn: Path, threads: int, peer_steps: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        case, results = Path(folder) / "case.h5", Path(folder) / "results.h5"
        measure(sys.executable, REFERENCE / "cases.py", "cantilever", case)

        def stress_error() -> float:
            return measure(sys.executable, REFERENCE / "score.py", case, results).summary()["stress_error"]

        def train(steps: int) -> float:
            flags = ["--stages", 2, "--steps", steps, "--threads", threads, "--device", "cpu", "--quiet"]
            flags += ["--tolerance", "inf"]  # The network's own error is scored, with no iterations after it.
            return measure(fempinn, "run", case, "--output", results, *flags, threads=threads).seconds

        train(0)
        network_off = stress_error()
        for steps in (25 << doublings for doublings in range(8)):
            seconds = [train(steps)]
            if (error := stress_error()) <= TARGET:
                break
        flags = ["--steps", peer_steps, "--threads", threads]
        peer = measure(sys.executable, REFERENCE / "torch_energy.py", case, results, *flags, threads=threads)
        peer_error = stress_error()
        results.unlink()
        seconds += [train(steps), train(steps)]
    return {
        "steps": {"fempinn": steps, "PyTorch": peer_steps},
        "seconds": {"fempinn": statistics.median(seconds), "PyTorch": peer.seconds},
        "stress_error": {"fempinn": error, "PyTorch": peer_error, "network off": network_off},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fempinn", type=Path, default=BUILD / "bin/fempinn")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--peer-steps", type=int, default=2400)
    args = parser.parse_args()
    print(json.dumps(compare(args.fempinn, args.threads, args.peer_steps)))


if __name__ == "__main__":
    main()
