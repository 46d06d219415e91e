"""Sets this build beside another, such as an earlier release, on meshes of eight-node hexahedra and on one core.

The two take turns, and each figure is the best of the rounds. Further cases are solved to a bound of 1e-3.
"""

import argparse
import tempfile
from pathlib import Path

from processes import BUILD, Finished, measure

TRAINING = {
    "a step of equilibrium": (
        "equilibrium",
        "--cells 32 16 16 --samples 16",
        "--formulation equilibrium --network cnn --steps 30",
    ),
    "a step of energy": ("cantilever", "--samples 64", "--steps 40 --element full"),
    "a step at large deformation": ("rubber", "--samples 16", "--steps 20 --element full"),
}
COMMON = ("--device", "cpu", "--threads", 1, "--json", "--quiet")


def compare(name: str, commands: list[Path], rounds: int, words: list[object], folder: Path) -> None:
    def seconds(done: Finished) -> float:
        return done.summary()["step_ms"] / 1e3 if words[0] == "run" else done.seconds

    def once(command: Path) -> Finished:
        (folder / "out.h5").unlink(missing_ok=True)
        return measure(command, *words, *COMMON, "-o", folder / "out.h5", threads=1)

    turns = [[once(command) for command in commands] for _ in range(rounds)]
    ours, theirs = (min(own, key=seconds) for own in zip(*turns, strict=True))
    print(
        f"{name:32}{seconds(ours):8.4f} s {ours.peak_mib:5.0f} MiB, against {seconds(theirs):8.4f} s "
        f"{theirs.peak_mib:5.0f} MiB: {seconds(theirs) / seconds(ours):.2f} times as fast, in "
        f"{ours.peak_mib / theirs.peak_mib:.2f} of the memory",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other build's command")
    parser.add_argument("cases", type=Path, nargs="*", help="with these, nothing is trained")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    commands = [BUILD / "bin/fempinn", args.other]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for case in args.cases:
            compare(case.stem, commands, args.rounds, ["solve", case, "--tolerance", 1e-3, "--element", "full"], folder)
        for job, (example, size, options) in ({} if args.cases else TRAINING).items():
            measure(args.other, "example", example, case := folder / f"{example}.h5", *size.split())
            compare(job, commands, args.rounds, ["run", case, *options.split()], folder)


if __name__ == "__main__":
    main()
