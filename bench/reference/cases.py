"""Writes the benchmark cases.

python cases.py cantilever case.h5            random stiffness and loads on a 24 x 8 x 8 beam
python cases.py part case.h5 --mesh FILE      the same family on a real hex mesh
python cases.py bent case.h5                  the beam with its tip displaced, and no forces
python cases.py rubber case.h5                the beam at large deformation, neo-Hookean
python cases.py equilibrium case.h5           nodal stress against applied forces, MATLAB-style tables
python cases.py inclusion case.h5             measured displacements, unknown stiffness
"""

import argparse
from pathlib import Path

import h5py
import hex8
import meshio
import numpy as np
from hex8 import Array
from numpy.random import Generator

POISSON = 0.3
HELD_OUT = 16


def smooth_fields(rng: Generator, points: Array, count: int, wavelength: float) -> Array:
    """Random fields of unit variance, [count, points]."""
    fields = np.empty((count, len(points)))
    for field in fields:
        waves = rng.normal(0, 2 * np.pi / wavelength / np.sqrt(3), (3, 16))
        field[:] = np.cos(points @ waves + rng.uniform(0, 2 * np.pi, 16)).sum(1) / np.sqrt(8)
    return fields


def family(rng: Generator, mesh: hex8.Mesh, samples: int, contrast: float, young: float) -> dict[str, Array]:
    """Clamps the low end of the longest axis; every sample has its own stiffness field and loads."""
    extent = np.ptp(mesh.nodes, axis=0)
    along = (mesh.nodes[:, extent.argmax()] - mesh.nodes[:, extent.argmax()].min()) / extent.max()
    reach = 0.02
    while np.linalg.matrix_rank(np.diff(mesh.nodes[along < reach], axis=0), 1e-4 * extent.min()) < 2:
        reach += 0.02  # A clamp on one line would be a hinge.
    fixed = np.repeat((along < reach)[:, None], 3, 1)
    phase = np.tanh(2 * smooth_fields(rng, mesh.nodes[mesh.elements].mean(1), samples, extent.max() / 3))
    volume = np.bincount(mesh.elements.ravel(), (mesh.weights @ mesh.shapes).ravel())
    density = smooth_fields(rng, mesh.nodes, 3 * samples, extent.max()).reshape(samples, 3, -1).transpose(0, 2, 1)
    return {
        "material/young": young * contrast ** (phase / 2),
        "material/poisson": np.array(POISSON),
        "supports/fixed": fixed.astype(np.uint8),
        "loads/forces": 1e-5 * young / extent.max() * density * (volume * (along > 0.5))[:, None],
    }


def equilibrium(rng: Generator, mesh: hex8.Mesh, samples: int) -> dict[str, Array]:
    """Four input channels, and the forces of a stress that is a fixed nonlinear function of them."""
    inputs = smooth_fields(rng, mesh.nodes, 4 * samples, np.ptp(mesh.nodes, axis=0).max()).reshape(samples, 4, -1)
    mixing = 1e8 * rng.normal(size=(4, 6))
    return {
        "mesh/elements": np.column_stack([np.arange(len(mesh.elements)), mesh.elements]) + 1.0,
        "inputs": inputs,
        "loads/forces": np.stack([mesh.internal_force(np.tanh(x.T) @ mixing) for x in inputs]),
    }


def read_hexes(path: Path) -> hex8.Mesh:
    source = meshio.read(path)
    used, elements = np.unique(source.get_cells_type("hexahedron"), return_inverse=True)
    return hex8.Mesh(source.points[used].astype(float), elements.reshape(-1, 8))


def inclusion(rng: Generator, mesh: hex8.Mesh, noise: float) -> dict[str, Array]:
    """Three load cases on a body with a hidden sphere five times as stiff; `truth` is for scoring only."""
    extent = np.ptp(mesh.nodes, axis=0)
    distance = np.linalg.norm(mesh.nodes[mesh.elements].mean(1) - extent * rng.uniform(0.4, 0.6, 3), axis=1)
    young = np.where(distance < 0.25 * extent.min(), 5e4, 1e4)
    fixed = np.repeat((mesh.nodes[:, 2] == 0)[:, None], 3, 1)
    volume = np.bincount(mesh.elements.ravel(), (mesh.weights @ mesh.shapes).ravel())
    top = volume * np.isclose(mesh.nodes[:, 2], extent[2])
    forces = 50 * extent[0] * extent[1] * np.eye(3)[:, None] * (top / top.sum())[:, None]
    stiffness = mesh.scatter_matrix(young[:, None, None] * mesh.unit_stiffness(POISSON))
    exact = np.stack([hex8.solve_linear(stiffness, f, fixed, 0 * f) for f in forces])
    scale = np.sqrt((exact**2).mean((1, 2), keepdims=True))
    return {
        "material/young": np.array(2e4),
        "material/poisson": np.array(POISSON),
        "supports/fixed": fixed.astype(np.uint8),
        "loads/forces": forces,
        "observations/displacement": exact + noise * scale * rng.normal(size=exact.shape),
        "truth": young,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["cantilever", "part", "bent", "rubber", "equilibrium", "inclusion"])
    parser.add_argument("output", type=Path)
    parser.add_argument("--mesh", type=Path)
    parser.add_argument("--cells", type=int, nargs=3, default=[24, 8, 8])
    parser.add_argument("--samples", type=int, default=512 + HELD_OUT)
    parser.add_argument("--contrast", type=float, default=10, help="stiffest over softest")
    parser.add_argument("--young", type=float, default=210e9)
    parser.add_argument("--noise", type=float, default=0.01, help="of observations, relative")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    if args.mesh:
        mesh = read_hexes(args.mesh)
    else:
        nodes, elements = hex8.block(args.cells, np.array(args.cells) / min(args.cells))
        if args.kind == "equilibrium":
            nodes += rng.uniform(-0.15, 0.15, nodes.shape) / min(args.cells)
        mesh = hex8.Mesh(nodes, elements)

    data = {"mesh/nodes": mesh.nodes, "mesh/elements": mesh.elements}
    settings: dict[str, int | str] = {"held_out": min(HELD_OUT, args.samples // 4)}
    if args.kind == "inclusion":
        data |= inclusion(rng, mesh, args.noise)
        np.save(args.output.with_suffix(".truth.npy"), data.pop("truth"))
        settings = {"formulation": "inverse", "element": "full"}
    elif args.kind == "equilibrium":
        data |= equilibrium(rng, mesh, args.samples)
        settings["formulation"] = "equilibrium"
    else:
        data |= family(rng, mesh, args.samples, args.contrast, args.young)
        settings["element"] = "full"  # That of hex8.py, and of the peers.
    if args.kind == "bent":
        tip = (mesh.nodes[:, :1] == mesh.nodes[:, 0].max()).astype(np.uint8)
        data["supports/fixed"] = np.maximum(data["supports/fixed"], tip)
        data["supports/displacement"] = 1e-3 * rng.normal(size=(args.samples, 1, 3)) * tip
        data["loads/forces"] *= 0

    with h5py.File(args.output, "w") as case:
        for name, values in data.items():
            case[name] = values
        case.create_group("settings").attrs.update(settings)
        if args.kind == "rubber":
            case["loads/forces"][...] *= 1000
            case["material"].attrs["model"] = "neo-hookean"


if __name__ == "__main__":
    main()
