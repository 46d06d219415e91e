"""A training step of three networks written in PyTorch: there, and translated to fempinn's tape.

Each way runs in a process of its own. Its memory is the growth of that process's peak from before the network is made.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fempinn import tape
from fempinn.torch import Translated

RATE = 1e-4


class Unet(nn.Module):
    """Of the sizes that VoxelMorph has."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(nn.Conv3d(a, b, 3, 2, 1) for a, b in ((2, 16), (16, 32), (32, 32), (32, 32)))
        self.up = nn.ModuleList(nn.Conv3d(a, 32, 3, 1, 1) for a in (32, 64, 64, 48))
        self.last = nn.ModuleList(nn.Conv3d(a, b, 3, 1, 1) for a, b in ((34, 32), (32, 16), (16, 16)))
        self.head = nn.Conv3d(16, 3, 3, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for layer in self.down:
            skips.append(x)
            x = functional.leaky_relu(layer(x), 0.2)
        for layer in self.up:
            x = torch.cat(
                [functional.interpolate(functional.leaky_relu(layer(x), 0.2), scale_factor=2), skips.pop()], 1
            )
        for layer in self.last:
            x = functional.leaky_relu(layer(x), 0.2)
        return self.head(x)


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(6, 64, batch_first=True), nn.Linear(64, 6)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x)[0])


def on_nodes() -> nn.Module:
    sizes = ((6, 32), (32, 32), (32, 32))
    return nn.Sequential(
        *(own for a, b in sizes for own in (nn.Conv2d(a, b, 3, padding=1), nn.SiLU())), nn.Conv2d(32, 6, 1)
    )


NETWORKS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...], tuple[int, ...]]] = {
    "U-Net": (Unet, (1, 2, 48, 48, 48), (1, 3, 48, 48, 48)),
    "CNN": (on_nodes, (4, 6, 1, 20_000), (4, 6, 1, 20_000)),
    "LSTM": (Recurrent, (64, 200, 6), (64, 200, 6)),
}
WAYS = ("eager", "channels last", "compiled", "fempinn", "fempinn, recomputing")


def mebibytes(name: str) -> float:
    found = re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) / 1024


def step_of(way: str, module: nn.Module, x: Tensor, y: Tensor, threads: int) -> Callable[[], float]:
    if way.startswith("fempinn"):
        engine = tape.Engine(device="cpu", threads=threads)
        layer, given, wanted = Translated(module, engine), engine.variable("x", x.shape), engine.variable("y", y.shape)
        train = engine.training_step(lambda: ((layer(given) - wanted) ** 2).mean())
        if "recomputing" in way:
            engine.fit_smallest()

        def own_step() -> float:
            given.write(x.numpy())
            wanted.write(y.numpy())
            return train(RATE)

        return own_step
    if way == "channels last" and x.dim() > 3:
        layout = torch.channels_last if x.dim() == 4 else torch.channels_last_3d
        module, x, y = (own.to(memory_format=layout) for own in (module, x, y))
    adam = torch.optim.Adam(module.parameters(), RATE, fused=True)
    forward = torch.compile(module) if way == "compiled" else module

    def step() -> float:
        adam.zero_grad()
        (loss := functional.mse_loss(forward(x), y)).backward()
        adam.step()
        return loss.item()

    return step


def measure(name: str, way: str, threads: int, steps: int) -> dict[str, float]:
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    torch.optim.Adam([torch.zeros(1, requires_grad=True)])  # What that imports is no memory of the step.
    before = mebibytes("VmRSS")
    make, inputs, outputs = NETWORKS[name]
    step = step_of(way, make(), torch.randn(inputs), torch.randn(outputs), threads)
    loss = [step(), step()][1]
    resident, fastest = mebibytes("VmRSS"), float("inf")
    for _ in range(steps):
        start = time.perf_counter()
        step()
        fastest = min(fastest, time.perf_counter() - start)
    return {
        "ms": 1e3 * fastest,
        "MiB": mebibytes("VmHWM") - before,
        "growth": mebibytes("VmRSS") - resident,
        "loss": loss,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        return print(json.dumps(measure(options.networks[0], options.ways[0], options.threads, options.steps)))
    for name in options.networks:
        for way in options.ways:
            words = [f"--threads={options.threads}", f"--steps={options.steps}", "--networks", name, "--ways", way]
            done = subprocess.run([sys.executable, __file__, "--here", *words], capture_output=True, text=True)
            line = "{ms:8.1f} ms {MiB:7.1f} MiB, {growth:+.1f} MiB over the steps, second loss {loss:.6f}"
            result = done.stderr.splitlines()[-1] if done.returncode else line.format(**json.loads(done.stdout))
            print(f"{name:6}{way:24}{result}", flush=True)


if __name__ == "__main__":
    main()
