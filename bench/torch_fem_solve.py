"""Solves the first sample of a case with torch-fem in float64, stores the displacement, and prints JSON."""

import argparse
import json
import time

import h5py
import torch
from torch import Tensor
from torchfem.materials import IsotropicElasticity3D
from torchfem.mesh import cube_hexa
from torchfem.solid import Solid


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case")
    parser.add_argument("output")
    parser.add_argument("--method", choices=["cg", "direct"], default="cg")
    parser.add_argument("--preconditioner", choices=["amg", "jacobi"])
    parser.add_argument("--residual", type=float, default=1e-8, help="relative, at which iterations stop")
    args = parser.parse_args()
    torch.set_default_dtype(torch.float64)
    torch.set_grad_enabled(False)

    def solve(nodes: Tensor, elements: Tensor, young: Tensor, poisson: Tensor, fixed: Tensor, forces: Tensor) -> Tensor:
        solid = Solid(nodes, elements, IsotropicElasticity3D(young[0], poisson.expand(len(elements))))
        solid.constraints, solid.forces = fixed.bool(), forces[0]
        # With Newton's tolerance above the linear solver's, it makes one linear solve.
        tolerances = {"stol": args.residual, "rtol": 10 * args.residual}
        return solid.solve(method=args.method, preconditioner=args.preconditioner, **tolerances)[0]

    # A first solve imports much of PyTorch, which is not timed.
    nodes, elements = cube_hexa(3, 3, 3)
    solve(nodes, elements, torch.ones(1, 8), torch.tensor(0.3), (nodes[:, :1] == 0).repeat(1, 3), nodes[None])

    start = time.perf_counter()
    with h5py.File(args.case) as case:
        names = ["mesh/nodes", "mesh/elements", "material/young", "material/poisson", "supports/fixed", "loads/forces"]
        displacement = solve(*(torch.tensor(case[name][()]) for name in names))
    with h5py.File(args.output, "w") as results:
        results["displacement"] = displacement[None].numpy()
    print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
