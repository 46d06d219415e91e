"""How well the weights of the energy formulation serve a mesh that they were not trained on, on one core.

Each figure is the mean error bound of the network alone, over 16 samples of a new block that no model has seen.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from processes import BUILD, measure

TRAINED = {"beam": (24, 8, 8), "cube": (10, 10, 10), "plate": (16, 14, 6)}
NEW = (20, 12, 9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--few-steps", type=int, default=100)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:

        def fempinn(*words: object) -> dict[str, Any]:
            command = (BUILD / "bin/fempinn", *words, "--json", "--quiet")
            return measure(*command, threads=1, folder=Path(name)).summary()

        def report(title: str, steps: int, *start: str) -> None:
            run = fempinn("run", "new.h5", "--steps", steps, *start, "--device", "cpu")
            network, _, solve = run["methods"]
            print(
                f"{title:42}{network['error_bound']:8.2%} in {network['seconds_per_sample'] * 1e3:.1f} ms a sample, "
                f"and solve takes {solve['seconds_per_sample'] * 1e3:.1f} ms",
                flush=True,
            )

        for seed, (case, cells) in enumerate((TRAINED | {"new": NEW}).items()):
            fempinn("example", "cantilever", f"{case}.h5", "--cells", *cells, "--samples", 64, "--seed", seed)
        for model, cases in {"one.h5": ["beam"], "three.h5": list(TRAINED)}.items():
            fempinn("run", *(f"{case}.h5" for case in cases), "--steps", args.steps, "-o", model, "--device", "cpu")
        report("No training", 0)
        report("Trained on one other mesh", 0, "--start", "one.h5")
        report("Trained on three other meshes", 0, "--start", "three.h5")
        report(f"The same, and {args.few_steps} steps on this one", args.few_steps, "--start", "three.h5")
        report(f"{args.few_steps} steps on this one alone", args.few_steps)
        report(f"{args.steps} steps on this one alone", args.steps)


if __name__ == "__main__":
    main()
