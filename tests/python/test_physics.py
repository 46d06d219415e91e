"""Heat, anisotropy, plane meshes and load steps, from arrays."""

import dataclasses
import pickle

import meshio
import numpy as np
import pytest
from cell_meshes import bar, stretch, table
from numpy.testing import assert_allclose
from solid_blocks import solid_block

import fempinn

SQUARES = np.array([[0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 1.0]])
CELLS = [[0, 1, 4, 3], [1, 2, 5, -1], [1, 4, 5, -1]]


@pytest.fixture
def rod():
    points, blocks = bar("hexahedron")
    return fempinn.Mesh(points, table(blocks))


def test_heat(rod, tmp_path):
    x = rod.nodes[:, 0]
    case = fempinn.Case(rod, conductivity=[[1, 3], [2, 2]], fixed=x != 1, temperature=50 * x)
    fempinn.write_case(case, tmp_path / "heat.h5")
    for results in (fempinn.solve(case), fempinn.solve(fempinn.read_case(tmp_path / "heat.h5"))):
        assert_allclose(results.temperature[:, x == 1], [[75] * 4, [50] * 4])
        assert_allclose(results.heat_flux[..., 0].mean(axis=1), [-75, -100])
        assert results.displacement is None
    with pytest.raises(fempinn.InputError, match="forces does not go with conductivity"):
        fempinn.solve(dataclasses.replace(case, forces=rod.nodes))


def test_a_case_that_is_read_keeps_its_laws(rod, tmp_path):
    fixed, displacement = stretch(rod.nodes)
    case = fempinn.Case(rod, elasticity=np.diag([7.0, 2, 3, 1, 1, 1]), fixed=fixed, displacement=displacement)
    assert_allclose(fempinn.solve(case).stress[0, :, 0], 0.014)
    fempinn.write_case(case, tmp_path / "case.h5")
    again = pickle.loads(pickle.dumps(fempinn.read_case(tmp_path / "case.h5")))
    assert_allclose(fempinn.solve(dataclasses.replace(again, young=2 * again.young)).stress[0, :, 0], 0.028)
    with pytest.raises(fempinn.InputError, match="not both"):
        fempinn.solve(dataclasses.replace(again, poisson=0.3))


@pytest.mark.parametrize(("plane", "strain"), [("stress", 0.04), ("strain", 0.04 * 0.91)])
def test_plane_arrays(plane, strain):
    mesh = pickle.loads(pickle.dumps(fempinn.Mesh(SQUARES, CELLS, thickness=0.5)))
    forces = (SQUARES[:, :1] == 2) * [1, 0]
    case = fempinn.Case(mesh, young=100, poisson=0.3, fixed=SQUARES == 0, forces=forces, settings={"element": "full"})
    with pytest.raises(fempinn.InputError, match='plane="stress"'):
        fempinn.solve(case)
    assert_allclose(
        fempinn.solve(dataclasses.replace(case, plane=plane)).displacement[0, :6, 0], strain * SQUARES[:, 0], atol=1e-9
    )


def test_a_problem_on_a_plane_meshio_mesh_takes_load_steps():
    cells = [("quad", [CELLS[0], [1, 2, 5, 4]]), ("line", [[2, 5]])]
    mesh = fempinn.Mesh(meshio.Mesh(SQUARES, cells, cell_sets={"end": [[], [0]]}))
    problem = fempinn.Problem(
        mesh,
        plane="stress",
        material=[{"young": 100, "poisson": 0.3, "yield_stress": 1, "hardening": 10}],
        support=[{"on": {axis: 0}, "components": axis} for axis in "xy"],
        load=[{"on": "end", "traction": [1.5, 0]}],
    )
    results = fempinn.solve(problem, load_factors=[1, 0])
    assert_allclose(results.plastic_strain, 0.05, rtol=1e-6)
    assert_allclose([results.steps[0].displacement[0, 2, 0], results.displacement[0, 2, 0]], [0.13, 0.1], rtol=1e-6)


@pytest.mark.parametrize("is_heat", [True, False])
def test_inverse_finds_an_inclusion(is_heat):
    nodes, rows = solid_block((8,), (4, 3, 3))
    mesh, random = fempinn.Mesh(nodes, rows), np.random.default_rng(0)
    moduli = np.where(nodes[rows].mean(axis=1)[:, 0] > 2, 3.0, 1.0)
    if is_heat:
        case = fempinn.Case(mesh, conductivity=moduli, fixed=nodes[:, 0] == 0, heat=random.normal(size=(4, len(nodes))))
        blind = {"conductivity": 2, "observed_temperature": fempinn.solve(case).temperature}
    else:
        held, forces = np.repeat(nodes[:, :1] == 0, 3, 1), random.normal(size=(4, *nodes.shape))
        case = fempinn.Case(mesh, young=moduli, elasticity=np.diag([7.0, 2, 3, 1, 1, 1]), fixed=held, forces=forces)
        blind = {"young": 2, "observed_displacement": fempinn.solve(case).displacement}
    found = fempinn.run(dataclasses.replace(case, **blind), formulation="inverse", device="cpu").young
    assert_allclose(found, fempinn.solve(case).modulus[0], rtol=0.03)


def test_a_total_load_on_a_meshio_group_is_shared_by_area():
    points = np.array([[x, y] for x in (0, 1) for y in (0, 0.2, 1)])
    cells = [("quad", [[0, 3, 4, 1], [1, 4, 5, 2]]), ("line", [[3, 4], [4, 5]])]
    mesh = fempinn.Mesh(meshio.Mesh(points, cells, cell_sets={"end": [[], [0, 1]]}))
    tables = {"support": [{"on": {"x": 0}, "temperature": 0}], "load": [{"on": "end", "heat": 4}]}
    assert_allclose(
        fempinn.solve(fempinn.Problem(mesh, material=[{"conductivity": 1}], **tables)).temperature[0, 3:6], 4
    )
