"""Times a training step of the equilibrium job beside PyTorch's, in turns on the same cores, and prints JSON.

The job: four 3x3x3 convolutions of 16 channels and a 1x1x1 head, hex8 assembly, a Huber loss and Adam.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def measure(command: list[object]) -> tuple[dict[str, Any], float]:
    """The JSON object that a command prints last, and its peak resident memory in MiB."""
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return json.loads(output[output.index("{") :]), usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fempinn", type=Path, default=HERE.parent / "build/release/bin/fempinn")
    parser.add_argument("--cells", type=int, nargs=3, default=[32, 16, 16])
    for name, default in (("batch", 4), ("threads", 1), ("steps", 30), ("rounds", 3)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--peer",
        action="append",
        help="flags for torch_step.py, as --peer='--assembly einsum --compile'; the fastest of several counts",
    )
    args = parser.parse_args()
    shared = ["--batch", args.batch, "--threads", args.threads, "--steps", args.steps, "--device", args.device]
    peers = args.peer or ["--assembly sparse --channels-last"]
    times: dict[str, list[float]] = {name: [] for name in ["fempinn", *peers]}
    memory: dict[str, float] = {}

    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder) / "case.h5"
        example = [args.fempinn, "example", "equilibrium", case, "--cells", *args.cells, "--samples", 4 * args.batch]
        subprocess.run([str(word) for word in example], check=True, stdout=subprocess.DEVNULL)
        network = ["--network", "cnn", "--channels", 16, "--depth", 4, "--optimizer", "adam", "--held-out", 1]
        for _ in range(args.rounds):
            ours, memory["fempinn"] = measure([args.fempinn, "run", case, "--json", "--quiet", *network, *shared])
            times["fempinn"].append(ours["step_ms"])
            for peer in peers:
                torch_step = [sys.executable, HERE / "torch_step.py", "--size", *args.cells]
                theirs, memory[peer] = measure([*torch_step, *shared, *shlex.split(peer)])
                times[peer].append(theirs["ms_per_step"])

    medians = {name: statistics.median(values) for name, values in times.items()}
    best = min(peers, key=medians.__getitem__)
    summary = {
        "step_ms": {name: round(value, 3) for name, value in medians.items()},
        "peak_resident_mib": {name: round(value, 1) for name, value in memory.items()},
        "speed_ratio": round(medians[best] / medians["fempinn"], 2),
        "memory_ratio": round(memory["fempinn"] / memory[best], 3),
    }
    print(json.dumps(summary))


if __name__ == "__main__":
    main()
