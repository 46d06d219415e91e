"""What a budget costs a `cnn` of depth 24 on 48^3 cells: half its arena at batch 1, and a quarter at batch 8."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np

MIB = 1 << 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fempinn", type=Path, default=Path("build/release/bin/fempinn"))
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()

    def fempinn(*words: object) -> dict[str, Any]:
        command = [str(word) for word in (args.fempinn, *words, "--json", "--quiet")]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    with tempfile.TemporaryDirectory() as folder:
        case, free_path, tight_path = (Path(folder) / f"{name}.h5" for name in ("case", "free", "tight"))
        fempinn("example", "equilibrium", case, "--cells", 48, 48, 48, "--samples", 9, "--held-out", 1)
        for batch, share, steps in (1, 1 / 2, 7), (8, 1 / 4, 2):
            flags = ["--network", "cnn", "--depth", 24, "--batch", batch, "--steps", steps]
            flags += ["--device", "cpu", "--threads", args.threads]
            free = fempinn("run", case, *flags, "--output", free_path)
            budget = int(free["predicted_peak_bytes"] - (1 - share) * free["arena_bytes"])
            tight = fempinn("run", case, *flags, "--output", tight_path, "--memory", budget)

            with h5py.File(free_path) as a, h5py.File(tight_path) as b:
                weights = [results["model/arrays/weights"] for results in (a, b)]
                same = sum(np.array_equal(weights[0][name], weights[1][name]) for name in weights[0])
                losses = np.abs(b["history/loss"][()] / a["history/loss"][()] - 1).max()
                print(f"batch {batch}: {same} of {len(weights[0])} weights are the same, losses {losses:.1e} apart")
            for name, run in ("free", free), ("budget", tight):
                arena = run["arena_bytes"]
                print(
                    f"  {name:<7}arena {arena / MIB:7.1f} MiB ({arena / free['arena_bytes']:.2f})"
                    f"  step {run['step_ms']:6.0f} ms ({run['step_ms'] / free['step_ms']:.2f})"
                    f"  peak {run['peak_resident_bytes'] / MIB:7.1f} of {run['predicted_peak_bytes'] / MIB:.1f} MiB"
                )


if __name__ == "__main__":
    main()
