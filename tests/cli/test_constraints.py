"""Each kind of constraint, on a problem whose answer is known."""

import numpy as np
import pytest
from dense_cells import hooke
from numpy.testing import assert_allclose
from problems import ROLLERS, node_at, plane_block, pull, solve, write_block, write_plane, write_problem, write_solids
from solid_blocks import solid_block
from support import fempinn, refusal, summary

RESIN = "[[material]]\nyoung = 100\npoisson = 0.25\n"
CLAMP = "[[support]]\non = { x = 0 }\n"


def laminate(layers):
    """Of equal layers across z, which share the strains xx, yy and xy and the other three stresses."""
    shared, across = [0, 1, 3], [2, 4, 5]

    def exchange(matrix):
        inverse = np.linalg.inv(matrix[np.ix_(across, across)])
        left, right = matrix[np.ix_(shared, across)], matrix[np.ix_(across, shared)]
        result = np.empty((6, 6))
        result[np.ix_(shared, shared)] = matrix[np.ix_(shared, shared)] - left @ inverse @ right
        result[np.ix_(shared, across)], result[np.ix_(across, shared)] = left @ inverse, -inverse @ right
        result[np.ix_(across, across)] = inverse
        return result

    return exchange(np.mean([exchange(layer) for layer in layers], axis=0))


@pytest.mark.parametrize("cells", [(8,), (4,), (15,)], ids=str)
def test_a_periodic_cell_gives_the_laminate_stiffness(cells):
    write_block(cells)
    root = np.random.default_rng(1).normal(size=(6, 6))
    ply = np.round(10 * root @ root.T + 20 * np.eye(6), 3)
    materials = f"{RESIN}[[material]]\nregion = {{ z = [0, 0.5] }}\nelasticity = {ply.tolist()}\n"
    columns = [
        solve(f'{materials}[[constraint]]\nperiodic = "xyz"\nstrain = {strain.tolist()}')["element_stress"].mean(axis=0)
        for strain in np.eye(6)
    ]
    assert_allclose(np.transpose(columns), laminate([hooke(100, 0.25), ply]), atol=1e-6)


def test_a_free_mean_strain_carries_no_stress():
    write_block()
    results = solve(f'{RESIN}[[constraint]]\nperiodic = "xyz"\nstrain = [0.01, "free", "free", 0, 0, 0]')
    assert_allclose(results["element_stress"], np.broadcast_to([1, 0, 0, 0, 0, 0], (8, 6)), atol=1e-8)


def write_two_blocks(fine):
    (left, rows), (right, more) = solid_block((8,), (1, 2, 2)), solid_block((8,), (1, fine, fine))
    nodes = np.vstack([left / (1, 2, 2), right / (1, fine, fine) + (1, 0, 0)])
    is_right = np.arange(len(nodes)) >= len(left)
    rows += [[node + len(left) for node in row] for row in more]
    return write_solids(nodes, rows, COARSE=~is_right & (nodes[:, 0] == 1), FINE=is_right & (nodes[:, 0] == 1))


@pytest.mark.parametrize("tie", ['[[constraint]]\ntie = "FINE"\nto = "COARSE"', '[settings]\ntouching = "tie"'])
def test_tied_and_hanging_nodes_pass_the_patch_test(tie):
    nodes = write_two_blocks(4)
    results = solve(f"{RESIN}{pull(0.02)}{tie}")
    assert_allclose(results["displacement"], nodes * [0.01, -0.0025, -0.0025], atol=1e-9)


def test_a_tie_passes_force_between_meshes_that_do_not_match():
    nodes = write_two_blocks(3)
    results = solve(
        f'{RESIN}{CLAMP}[[load]]\non = {{ x = 2 }}\nforce = [1, 0, 0]\n[[constraint]]\ntie = "FINE"\nto = "COARSE"'
    )
    assert_allclose(results["reaction"][nodes[:, 0] == 0].sum(axis=0), [-1, 0, 0], atol=1e-7)
    assert results["displacement"][nodes[:, 0] == 2, 0].mean() == pytest.approx(0.02, rel=0.03)


@pytest.mark.parametrize("kind", ["rigid", "distributing"])
def test_a_coupling_passes_its_force_and_moment(kind):
    nodes = write_block((20,))
    results = solve(
        f"{RESIN}{CLAMP}[[constraint]]\n{kind} = {{ x = 1 }}\nat = [2, 0.5, 0.5]\nforce = [0, 1, 0]\nmoment = [3, 0, 0]"
    )
    reaction = results["reaction"][: len(nodes)] * (nodes[:, :1] == 0)
    assert_allclose(reaction.sum(axis=0), [0, -1, 0], atol=1e-7)
    assert_allclose(np.cross(nodes - [0, 0.5, 0.5], reaction).sum(axis=0), [-3, 0, -2], atol=1e-7)
    translation, rotation = results["displacement"][-2:]
    rigid = translation + np.cross(rotation, nodes - [2, 0.5, 0.5])
    gap = np.abs(results["displacement"][: len(nodes)] - rigid)[nodes[:, 0] == 1].max()
    assert (gap < 1e-10) == (kind == "rigid")


def test_a_coupling_turns_in_a_plane():
    write_plane(*plane_block(8, (4, 1)))
    results = solve(
        f'plane = "stress"\n[[material]]\nyoung = 12\npoisson = 0\n{CLAMP}'
        "[[constraint]]\nrigid = { x = 4 }\nmoment = [0, 0, 0.01]"
    )
    assert_allclose(results["displacement"][-2:], [[0, 0.08, 0], [0, 0, 0.04]], atol=1e-9)


def test_an_equation_holds():
    write_block()
    terms = "[{ on = { x = 1 }, x = 1 }, { on = { y = 1 }, y = -2 }]"
    results = solve(f"{RESIN}{ROLLERS}[[constraint]]\nequation = {terms}\nvalue = 0.01")
    nodes, moved = results["mesh/nodes"], results["displacement"]
    assert moved[nodes[:, 0] == 1, 0].mean() - 2 * moved[nodes[:, 1] == 1, 1].mean() == pytest.approx(0.01)


def test_a_support_in_local_axes_slides_along_its_slope():
    nodes, rows = solid_block((8,))
    turn = np.array([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]])
    write_solids(nodes @ turn, rows, X0=nodes[:, 0] == 0, Y0=nodes[:, 1] == 0, X1=nodes[:, 0] == 2)
    rollers = "".join(
        f'[[support]]\non = "{on}"\ncomponents = "{on[0]}"\naxes = {turn[:2].tolist()}\ndisplacement = {value}\n'
        for on, value in (("X0", 0), ("Y0", 0), ("X1", 0.02))
    )
    results = solve(f'{RESIN}{rollers}[[support]]\non = {{ z = 0 }}\ncomponents = "z"')
    assert_allclose(results["displacement"][: len(nodes)], nodes * [0.01, -0.0025, -0.0025] @ turn, atol=1e-9)
    assert results["von_mises"][node_at(results, 0, 0, 0)] == pytest.approx(1)


def test_a_contradiction_is_named():
    write_block()
    equation = "[[constraint]]\nequation = [{{ on = {{ x = 1 }}, x = 1 }}]\nvalue = {}\n"
    message = refusal("solve", write_problem(RESIN + CLAMP + equation.format(1) + equation.format(2)))
    assert "contradict" in message and "line 7" in message and "line 10" in message


def test_a_support_in_local_axes_has_its_reaction_under_parameters():
    write_block()
    pulled = '[[support]]\non = { x = 1 }\naxes = [[0, 1, 0], [-1, 0, 0]]\ncomponents = "y"\ndisplacement = "-d"\n'
    output = '[[output]]\nname = "pull"\nvalue = "rx"\non = { x = 1 }\nreduce = "sum"'
    problem = write_problem(f"[parameters]\nd = [0.01, 0.03]\n{RESIN}{ROLLERS}{pulled}{output}")
    np.savetxt("points.csv", [0.02], header="d", comments="")
    fempinn("run", problem, "-o", "model.h5")
    for command in (("solve", problem, "--points"), ("predict", "model.h5")):
        fempinn(*command, "points.csv", "-o", "answers.csv")
        assert np.genfromtxt("answers.csv", delimiter=",", names=True)["pull"] == pytest.approx(2)


@pytest.mark.parametrize("kind", ["rigid", "distributing"])
def test_the_totals_leave_moments_out(kind):
    write_block()
    coupling = (
        f'[[constraint]]\n{kind} = {{ x = 1 }}\nforce = [0, 2, 0]\nmoment = [3, 0, 0]\nrotation = ["free", "free", 0.1]'
    )
    found = summary("solve", write_problem(RESIN + CLAMP + coupling))
    assert_allclose([found["total_load"], found["total_reaction"]], [[0, 2, 0], [0, -2, 0]], atol=1e-6)
    assert "the total load is (0, 2, 0)" in found["notes"]
