"""Compares an LSTM-to-linear training step with torch.nn.LSTM: values, gradients and time.

Exits with 1 if a value or a gradient differs by more than 1e-5.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from comparison import agree, read_tensors


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build/release"))
    sizes = {"threads": 1, "length": 50, "batch": 32, "inputs": 6, "hidden": 64, "outputs": 6}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)

    lstm = torch.nn.LSTM(options.inputs, options.hidden)
    linear = torch.nn.Linear(options.hidden, options.outputs)
    both = dict(lstm.named_parameters()) | dict(linear.named_parameters())
    # fempinn keeps the sum of PyTorch's two biases.
    weights = {name: weight for name, weight in both.items() if name != "bias_hh_l0"}
    weight_shapes = [tuple(weight.shape) for weight in weights.values()]
    x_shape = (options.length, options.batch, options.inputs)
    y_shape = (options.length, options.batch, options.outputs)

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tensors")
        command = [options.build / "bench/lstm", *(str(getattr(options, name)) for name in sizes), file]
        our_ms = float(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)
        tensors = iter(read_tensors(file, [x_shape, y_shape, *weight_shapes, y_shape, x_shape, *weight_shapes]))

    x, target = next(tensors).requires_grad_(), next(tensors)
    with torch.no_grad():
        both["bias_hh_l0"].zero_()
        for weight in weights.values():
            weight.copy_(next(tensors))
    prediction = linear(lstm(x)[0])
    gradients = torch.autograd.grad(torch.nn.functional.mse_loss(prediction, target), [x, *weights.values()])
    names = ["prediction", *(f"gradient of {name}" for name in ["x", *weights])]
    same = agree(dict(zip(names, zip(tensors, [prediction, *gradients], strict=True), strict=True)))

    optimizer = torch.optim.Adam(both.values(), fused=True)
    seconds = []
    for _ in range(201):
        start = time.perf_counter()
        optimizer.zero_grad()
        torch.autograd.backward(torch.nn.functional.mse_loss(linear(lstm(x.detach())[0]), target))
        optimizer.step()
        seconds.append(time.perf_counter() - start)
    their_ms = 1e3 * statistics.median(seconds)
    print(f"median step: fempinn {our_ms:.2f} ms, PyTorch {their_ms:.2f} ms, {their_ms / our_ms:.2f} times as fast")
    return 0 if same else 1


if __name__ == "__main__":
    sys.exit(main())
