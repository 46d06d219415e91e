"""A mesh of voxels is solved on its grid. The same mesh, turned in space, takes the general path."""

from dataclasses import replace

import numpy as np
import pytest

import fempinn

pytestmark = pytest.mark.filterwarnings("ignore::fempinn.FempinnWarning")
CELLS = (23, 17, 13)
TURN = np.array([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]])
"""About z, so that rollers along z stay rollers."""


def voxel_case(kind, contrast, has_voids):
    random = np.random.default_rng(5)
    block = fempinn.example("cantilever", cells=CELLS, samples=1).mesh
    order = random.permutation(len(block.nodes))
    nodes = np.rint(block.nodes / np.ptp(block.nodes, axis=0) * CELLS)[order] * [1, 1.25, 0.75]
    mesh = fempinn.Mesh(nodes, random.permutation(order.argsort()[block.elements]), index_base=0)
    centres = nodes[mesh.elements].mean(axis=1)
    moduli = np.where(np.sin(centres / 2).sum(axis=1) > 0.5, contrast, 1.0) * random.uniform(1, 2, len(centres))
    moduli *= ~(has_voids & (np.linalg.norm(centres - [11, 10, 5], axis=1) < 3.5))
    held, far = nodes[:, 0] == 0, nodes[:, 0] == CELLS[0]
    if kind == "heat":
        return fempinn.Case(mesh, conductivity=moduli, fixed=held, temperature=held * nodes[:, 1], heat=far * 1.0)
    fixed = held[:, None] | np.outer(nodes[:, 2] == 0, [False, False, True])
    loads = {"forces": far[:, None] * [1.0, 2, 3], "displacement": held[:, None] * nodes[:, 1:2] * [0.1, 0, 0]}
    return fempinn.Case(mesh, young=moduli, poisson=0.3, fixed=fixed, settings={"element": kind}, **loads)


@pytest.mark.parametrize(
    ("kind", "contrast", "has_voids"),
    [
        ("full", 1, False),
        ("enhanced", 1000, False),
        ("bbar", 100, True),
        ("enhanced", 1e6, False),
        ("incompatible", 10, True),
        ("heat", 1e4, True),
    ],
)
def test_the_grid_gives_the_fields_of_the_general_path_within_its_bound(kind, contrast, has_voids):
    case = voxel_case(kind, contrast, has_voids)
    turned = replace(case, mesh=fempinn.Mesh(case.mesh.nodes @ TURN.T, case.mesh.elements, index_base=0))
    if kind != "heat":
        turned.forces, turned.displacement = case.forces @ TURN.T, case.displacement @ TURN.T
    found, expected = (fempinn.solve(own, tolerance=1e-6) for own in (case, turned))
    if contrast < 1e6:
        assert found.summary["arena_bytes"] < expected.summary["arena_bytes"] / 2
    assert found.error_bound[0] <= 1e-6
    for name in ("temperature", "heat_reaction") if kind == "heat" else ("von_mises", "element_energy"):
        wanted = getattr(expected, name)
        np.testing.assert_allclose(getattr(found, name), wanted, rtol=0, atol=1e-4 * np.abs(wanted).max())

    rough = fempinn.solve(case, tolerance=0.5)
    guess = (rough.temperature if kind == "heat" else rough.displacement)[0]
    tight = fempinn.Solver(case).solve(guess=guess, tolerance=np.inf)
    assert tight.error_bound <= rough.error_bound[0] <= 0.5


def test_on_a_large_mesh_the_solver_answers_for_a_model_unless_its_own_fields_are_asked_for(tmp_path):
    case = fempinn.example("cantilever", cells=(41, 20, 20), samples=3)
    trained = fempinn.run(case, model := tmp_path / "model.h5", steps=2, batch=1, held_out=1, tolerance=np.inf)
    assert any("never pay" in note for note in trained.summary["notes"])
    exact = fempinn.solve(case).displacement

    def error(results):
        return np.abs(results.displacement - exact).max() / np.abs(exact).max()

    answered, own = fempinn.predict(model, case), fempinn.predict(model, case, tolerance=np.inf)
    assert any("the solver is faster" in note for note in answered.summary["notes"])
    assert error(answered) < 1e-4 < error(own) < 0.3 and answered.error_bound.max() <= 0.05
    np.testing.assert_array_equal(own.displacement[-1], trained.displacement[0])


def test_on_a_large_mesh_nothing_is_trained_unless_asked_for_and_the_model_serves_other_sizes():
    trained = fempinn.run(fempinn.example("cantilever", cells=(41, 20, 20), samples=2), batch=1)
    assert trained.summary["steps"] == 0 and any("left untrained" in line for line in trained.summary["warnings"])
    assert fempinn.predict(trained, fempinn.example("cantilever", cells=(9, 4, 4), samples=2)).error_bound.max() <= 0.05
