import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cell_meshes import bar, table
from installed import call

import fempinn

pytestmark = pytest.mark.filterwarnings("ignore::fempinn.FempinnWarning")


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6 * np.abs(expected).max())


def test_a_solver_follows_new_voids_and_any_contrast(beam):
    beam.settings = {}
    solver, young = fempinn.Solver(replace(beam, forces=None)), beam.young[0].copy()
    inner = np.ptp(beam.mesh.nodes[beam.mesh.elements, 0], axis=1).argmin()
    forces = np.where(beam.mesh.nodes[:, :1] == beam.mesh.nodes[:, 0].max(), [0, 1.0, 2.0], 0)
    for factor in (1.1, 1e-3, 1e-8, 0, 1):
        young[5] = factor * beam.young[0, inner]
        expected, found = (
            fempinn.solve(replace(beam, young=young, forces=forces)),
            solver.solve(young=young, forces=forces),
        )
        assert found.error_bound <= 1e-8
        assert_close(found.stress, expected.stress[0])
        assert_close(found.reaction, expected.reaction[0])


def test_a_guess_is_bounded_as_it_is_or_improved(beam):
    solver = fempinn.Solver(beam, fields=["displacement"])
    exact = solver.solve()
    assert exact.stress is None
    judged = solver.solve(guess=1.25 * exact.displacement, tolerance=np.inf)
    assert_close(judged.displacement, 1.25 * exact.displacement)
    assert 0.25 <= judged.error_bound < 0.26
    assert_close(solver.solve(guess=judged.displacement).displacement, exact.displacement)
    with pytest.raises(fempinn.InputError, match=r"forces has the shape \[3, 45\]; expected \[45, 3\]"):
        solver.solve(forces=np.zeros((3, 45)))


def test_a_solver_of_linear_tetrahedra_raises_them_as_solve_does():
    nodes, cells = bar("tetra")
    mesh, x = fempinn.Mesh(nodes, table(cells), index_base=0), nodes[:, :1]
    case = fempinn.Case(mesh, young=10, poisson=0.3, fixed=np.repeat(x == 0, 3, 1), forces=(x == x.max()) * [0, 0, 1])
    solver, expected = fempinn.Solver(case), fempinn.solve(case, device="cpu").displacement[0]
    assert_close(solver.solve(young=20, guess=expected).displacement, expected / 2)


def test_a_solver_takes_conduction_and_plane_meshes_in_their_own_shapes():
    corners = np.array([[0, 0], [2, 0], [2, 1], [0, 1]])
    sheet, far = fempinn.Mesh(corners, [[0, 1, 2, 3]]), corners[:, 0] == 2
    heat = fempinn.Solver(fempinn.Case(sheet, conductivity=1, fixed=~far))
    assert_close(heat.solve(young=4, forces=far * 0.5, prescribed=~far * 10).temperature[:4], 10 + far / 2)
    solid = fempinn.Solver(fempinn.Case(sheet, plane="stress", young=1, poisson=0.3, fixed=corners == 0))
    assert_close(solid.solve(young=4, forces=far[:, None] * [0.5, 0]).displacement[:4, 0], far / 2)


def test_a_predictor_gives_what_predict_does(beam):
    trained = fempinn.run(beam, "model.h5")
    expected = fempinn.predict(trained, beam, tolerance=1e-8)
    for model in (trained, "model.h5"):
        predictor = fempinn.Predictor(model)
        found = predictor.predict(young=beam.young[2], forces=beam.forces[2], tolerance=1e-8)
        assert_close(found.stress, expected.stress[2])
    with pytest.raises(fempinn.InputError, match="has no parameters"):
        predictor(load=1)


def test_the_topology_optimisation_stiffens_its_cantilever(tmp_path):
    script = Path(__file__).parents[2] / "examples/topology_optimisation.py"
    lines = call(sys.executable, script, "--cells", 12, 4, 6, "--designs", 15, "--picture", tmp_path / "design.png")
    compliances = [float(value) for value in re.findall(r"compliance ([^,]+)", lines)]
    assert len(compliances) == 15 and compliances[-1] < compliances[0] / 2
    assert (tmp_path / "design.png").stat().st_size > 10_000
