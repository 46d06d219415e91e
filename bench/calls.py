"""What a program that calls fempinn in a loop pays, on one core.

- topology: a design of examples/topology_optimisation.py, beside `solve` of another build on the same moduli.
- adjoint: fempinn.torch.solve, forward and backward, beside torch-fem.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from processes import BENCH, BUILD, measure

import fempinn


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def topology(folder: Path, other: str) -> None:
    sys.path.append(str(BENCH.parent / "examples"))
    from topology_optimisation import cantilever, designs

    case = cantilever(cells := (64, 16, 32))
    solver = fempinn.Solver(case, fields=["displacement", "element_energy"], device="cpu", threads=1)
    times = []
    for number, (young, _, seconds) in zip(range(40), designs(case, cells, solver), strict=False):
        if number % 8 == 7:
            fempinn.write_case(replace(case, young=young), path := folder / f"design{number}.h5")
            options = ["--tolerance", 1e-3, "--element", "incompatible", "--device", "cpu", "--threads", 1, "--json"]
            times.append([seconds, measure(other, "solve", path, *options, threads=1).summary()["seconds"]])
            print(
                f"design {number + 1}, contrast {young.max() / young.min():.0e}: {seconds:.3f} s, {times[-1][1]:.3f} s"
            )
    print(f"ratio {np.sum(times, axis=0)[1] / np.sum(times, axis=0)[0]:.1f}")


def adjoint(peer_samples: int) -> None:
    import torch
    from torchfem.materials import IsotropicElasticity3D
    from torchfem.solid import Solid

    import fempinn.torch

    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    case = fempinn.example("cantilever", cells=(24, 24, 24), samples=16)
    case.settings["element"] = "full"
    young, forces = torch.tensor(case.young, requires_grad=True), torch.tensor(case.forces)

    def theirs(sample: int) -> Any:
        material = IsotropicElasticity3D(young[sample], torch.tensor(case.poisson))
        solid = Solid(torch.tensor(case.mesh.nodes), torch.tensor(case.mesh.elements).long(), material)
        solid.constraints, solid.forces = torch.tensor(case.fixed), forces[sample]
        u = solid.solve(method="cg", preconditioner="amg", stol=1e-8, rtol=1e-7, differentiable_parameters=young)[0]
        return torch.autograd.grad(u.square().sum(), young)[0][sample]

    def ours() -> Any:
        return torch.autograd.grad(fempinn.torch.solve(case, young=young, forces=forces).square().sum(), young)[0]

    found, expected = ours()[0], theirs(0)
    own, peer = seconds_of(ours), 16 / peer_samples * sum(seconds_of(partial(theirs, k)) for k in range(peer_samples))
    gap = (found - expected).norm() / expected.norm()
    print(
        f"a batch of 16: {own:.2f} s, torch-fem {peer:.1f} s, ratio {peer / own:.1f}; the gradients differ by {gap:.0e}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["topology", "adjoint"])
    parser.add_argument("--other", default=str(BUILD / "bin/fempinn"), help="the command that topology is set beside")
    parser.add_argument("--peer-samples", type=int, default=16, help="torch-fem's time for these is scaled to 16")
    options = parser.parse_args()
    if options.part == "adjoint":
        return adjoint(options.peer_samples)
    with tempfile.TemporaryDirectory() as folder:
        topology(Path(folder), options.other)


if __name__ == "__main__":
    main()
