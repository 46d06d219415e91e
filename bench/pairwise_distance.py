"""Compares examples/pairwise_distance with the same expression under torch.compile: values, gradients and time.

Exits with 1 if a value or a gradient differs by more than 1e-5.
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from comparison import agree, read_tensors

FEATURES, CENTRES, ALPHA = 10, 20, 1.5
REPEATS = 3
# Values are compared on fewer points, where PyTorch can afford float64.
COMPARED_POINTS = 100_003


def soft_assignment(c: torch.Tensor, mu: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    s = torch.reciprocal(1 + ((c[:, None] - mu) ** 2).sum(2) / ALPHA) ** ((ALPHA + 1) / 2)
    s = s / s.sum(1, keepdim=True)
    return s, s.square().sum() / len(c)


def run_example(build: Path, threads: int, points: int, *more: str) -> dict[str, float]:
    flags = ["--device", "cpu", "--threads", str(threads), "--points", str(points), "--repeats", str(REPEATS), *more]
    command = [str(build / "examples/pairwise_distance"), *flags]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {name: float(value) for name, value in re.findall(r"^([a-z ]+?) +([\d.]+)", printed, re.MULTILINE)}


def values_agree(build: Path, threads: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tensors")
        run_example(build, threads, COMPARED_POINTS, "--save", str(file))
        inputs = [(COMPARED_POINTS, FEATURES), (CENTRES, FEATURES)]
        c, mu, *ours = read_tensors(file, [*inputs, (COMPARED_POINTS, CENTRES), *inputs])
    c, mu = c.double().requires_grad_(), mu.double().requires_grad_()
    s, loss = soft_assignment(c, mu)
    pairs = zip(ours, [s, *torch.autograd.grad(loss, [c, mu])], strict=True)
    return agree(dict(zip(["s", "gradient of c", "gradient of mu"], pairs, strict=True)))


def compiled_seconds(points: int) -> float:
    c = torch.empty(points, FEATURES).uniform_(-1, 1).requires_grad_()
    mu = torch.empty(CENTRES, FEATURES).uniform_(-1, 1).requires_grad_()
    compiled = torch.compile(soft_assignment)
    seconds = []
    for _ in range(1 + REPEATS):  # The first call compiles.
        start = time.perf_counter()
        torch.autograd.grad(compiled(c, mu)[1], [c, mu])
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build/release"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--points", type=int, default=3_997_696)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)

    ours = run_example(options.build, options.threads, options.points)
    theirs = compiled_seconds(options.points)
    their_peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    same = values_agree(options.build, options.threads)
    print(f"fempinn        {ours['time']:.3f} s, peak {ours['measured peak']:.0f} MB")
    print(f"torch.compile  {theirs:.3f} s, peak {their_peak:.0f} MB")
    print(f"{theirs / ours['time']:.2f} times as fast")
    return 0 if same else 1


if __name__ == "__main__":
    sys.exit(main())
