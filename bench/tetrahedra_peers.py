"""The peers of tetrahedra.py that are libraries.

python tetrahedra_peers.py cholesky|bddc|gamg CASE RESULT    stores the displacement, and prints the time as JSON
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

import h5py
import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
EDGES = np.array([[0, 1], [1, 2], [2, 0], [0, 3], [1, 3], [2, 3]])
CORNERS = np.array([(x, y, z) for z in (-1, 1) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))])


@dataclass
class Job:
    nodes: Reals
    elements: NDArray[np.int64]
    lame: Reals  # [E, 2]: lambda and mu.
    fixed: NDArray[np.bool_]
    forces: Reals


def read_job(path: str) -> Job:
    with h5py.File(path) as case:
        young, poisson = np.ravel(case["material/young"][()]), case["material/poisson"][()]
        mu = young / (2 + 2 * poisson)
        return Job(
            case["mesh/nodes"][()],
            case["mesh/elements"][()].astype(np.int64),
            np.stack([2 * mu * poisson / (1 - 2 * poisson), mu], axis=1),
            case["supports/fixed"][()].astype(bool),
            case["loads/forces"][()].reshape(-1, 3),
        )


def with_ngsolve(job: Job, method: str) -> tuple[Reals, float]:
    import netgen.meshing
    import ngsolve as ng

    vertices, tetrahedra = np.unique(job.elements[:, :4], return_inverse=True)
    source = netgen.meshing.Mesh(dim=3)
    source.AddPoints(job.nodes[vertices])
    source.AddElements(dim=3, index=source.AddRegion("all", dim=3), data=tetrahedra.reshape(-1, 4), base=0)
    mesh = ng.Mesh(source)
    ends = np.sort(job.elements[:, EDGES].reshape(-1, 2), axis=1)
    middle_of = dict(zip(map(tuple, ends), job.elements[:, 4:].ravel(), strict=True))
    edges = np.array([[vertex.nr for vertex in edge.vertices] for edge in mesh.edges])
    middles = np.array([middle_of[tuple(pair)] for pair in np.sort(vertices[edges], axis=1)])

    # NGSolve's basis is hierarchical: linear at the vertices, and -1/8 in the middle of each edge.
    bubble = -1 / 8
    vertex_forces = job.forces[vertices]
    for side in (0, 1):
        np.add.at(vertex_forces, edges[:, side], job.forces[middles] / 2)

    ng.SetNumThreads(int(os.environ.get("OMP_NUM_THREADS", "1")))
    start = time.perf_counter()
    with ng.TaskManager():
        space = ng.VectorH1(mesh, order=2)
        for dof in np.flatnonzero(job.fixed[np.concatenate([vertices, middles])].T).tolist():
            space.FreeDofs()[dof] = space.FreeDofs(True)[dof] = False
        lam, mu = ng.GridFunction(ng.L2(mesh)), ng.GridFunction(ng.L2(mesh))
        lam.vec.FV().NumPy()[:], mu.vec.FV().NumPy()[:] = job.lame.T
        u, v = space.TnT()
        energy = 2 * mu * ng.InnerProduct(ng.Sym(ng.Grad(u)), ng.Sym(ng.Grad(v))) + lam * ng.div(u) * ng.div(v)
        form = ng.BilinearForm(energy * ng.dx, symmetric=True)
        bddc = ng.Preconditioner(form, "bddc", inverse="sparsecholesky") if method == "bddc" else None
        form.Assemble()
        forces, solution = form.mat.CreateColVector(), form.mat.CreateRowVector()
        forces.FV().NumPy()[:] = np.concatenate([vertex_forces, bubble * job.forces[middles]]).T.ravel()
        if bddc is None:
            solution.data = form.mat.Inverse(space.FreeDofs(), inverse="sparsecholesky") * forces
        else:
            solution.data = ng.CGSolver(form.mat, bddc.mat, precision=1e-8, maxsteps=2000, printrates=False) * forces
    seconds = time.perf_counter() - start

    values = solution.FV().NumPy().reshape(3, -1).T
    displacement = np.zeros_like(job.nodes)
    displacement[vertices] = values[: len(vertices)]
    displacement[middles] = values[edges].mean(axis=1) + bubble * values[len(vertices) :]
    return displacement, seconds


def gauss_points(nodes: int) -> Iterator[tuple[float, Reals]]:
    """The weight and the shape functions' slopes [nodes, 3], of a 10-node tetrahedron or an 8-node hexahedron."""
    if nodes == 8:
        for at in CORNERS / np.sqrt(3):
            factors = (1 + CORNERS * at) / 2
            yield 1, factors.prod(1, keepdims=True) / factors * CORNERS / 2
        return
    slopes, (a, b) = np.vstack([-np.ones(3), np.eye(3)]), EDGES.T
    for at in (5 - np.sqrt(5)) / 20 + np.eye(4)[:, :, None] / np.sqrt(5):
        yield 1 / 24, np.vstack([(4 * at - 1) * slopes, 4 * (at[a] * slopes[b] + at[b] * slopes[a])])


def element_matrices(job: Job) -> Reals:
    """[E, nodes, nodes, 3, 3]"""
    (lam, mu), nodes = job.lame.T, job.elements.shape[1]
    matrices = np.zeros((len(job.elements), nodes, nodes, 3, 3))
    for weight, natural in gauss_points(nodes):
        jacobian = np.einsum("eai,aj->eij", job.nodes[job.elements], natural)
        gradient = natural @ np.linalg.inv(jacobian)
        outer = np.einsum("e,eai,ebj->eabij", weight * np.linalg.det(jacobian), gradient, gradient)
        shear = outer.swapaxes(3, 4) + np.einsum("eabkk,ij->eabij", outer, np.eye(3))
        matrices += lam.reshape(-1, 1, 1, 1, 1) * outer + mu.reshape(-1, 1, 1, 1, 1) * shear
    return matrices


def with_gamg(job: Job) -> tuple[Reals, float]:
    from petsc4py import PETSc
    from scipy import sparse

    dofs = 3 * job.elements[:, :, None] + np.arange(3)
    rows, columns = np.broadcast_arrays(dofs[:, :, None, :, None], dofs[:, None, :, None, :])
    stiffness = sparse.csr_matrix((element_matrices(job).ravel(), (rows.ravel(), columns.ravel())))
    matrix = PETSc.Mat().createAIJ(stiffness.shape, bsize=3, csr=(stiffness.indptr, stiffness.indices, stiffness.data))
    matrix.zeroRowsColumns(np.flatnonzero(job.fixed).astype(PETSc.IntType), stiffness.diagonal().mean())
    matrix.setOption(PETSc.Mat.Option.SPD, True)
    matrix.setNearNullSpace(PETSc.NullSpace().createRigidBody(PETSc.Vec().createWithArray(job.nodes, bsize=3)))
    solution, forces = matrix.createVecs()
    forces.array[:] = np.where(job.fixed, 0, job.forces).ravel()

    start = time.perf_counter()
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType("cg")
    solver.getPC().setType("gamg")
    solver.setNormType(PETSc.KSP.NormType.NATURAL)
    solver.setTolerances(rtol=1e-8)
    solver.solve(forces, solution)
    return solution.array.reshape(-1, 3).copy(), time.perf_counter() - start


def main(method: str, case: str, result: str) -> None:
    job = read_job(case)
    displacement, seconds = with_gamg(job) if method == "gamg" else with_ngsolve(job, method)
    with h5py.File(result, "w") as file:
        file["displacement"] = displacement[None]
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
