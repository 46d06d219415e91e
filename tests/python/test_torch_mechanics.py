import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from cell_meshes import bar, table
from installed import call
from solid_blocks import deck_of

import fempinn
import fempinn.torch
from fempinn.torch import Mechanics, _operators

PRECISE = {"tolerance": 1e-11}


def small(kind):
    """Of order one, for finite differences."""
    random = np.random.default_rng(3)
    mesh = fempinn.example("cantilever", cells=(2, 1, 1), samples=1).mesh
    if kind in ("tetra10", "wedge15"):
        nodes, cells = bar(kind)
        mesh = fempinn.Mesh(nodes, table(cells), index_base=0)
    nodes = mesh.nodes / np.ptp(mesh.nodes, axis=0)
    mesh, held = fempinn.Mesh(nodes, mesh.elements, index_base=0), nodes[:, 0] == nodes[:, 0].min()
    young = random.uniform(1, 3, (2, len(mesh.elements)))
    if kind == "heat":
        tensor = [2, 1, 3, 0.2, 0, 0.1]
        return fempinn.Case(
            mesh, conductivity=young, conductivity_tensor=tensor, fixed=held, heat=random.random(len(held))
        )
    loads = {"fixed": np.repeat(held[:, None], 3, 1), "forces": 0.01 * random.normal(size=nodes.shape)}
    if kind == "anisotropic":
        return fempinn.Case(mesh, young=young, elasticity=np.diag([5.0, 4, 3, 1, 2, 1]) + 0.3, **loads)
    return fempinn.Case(mesh, young=young, poisson=0.3, material=kind if "-" in kind else "linear", **loads)


def inputs_of(case):
    arrays = (case.young, case.forces) if case.heat is None else (case.conductivity, case.heat)
    return [torch.tensor(array, requires_grad=True) for array in arrays]


@pytest.mark.parametrize("kind", ["hex8", "tetra10", "heat", "anisotropic", "neo-hookean"])
def test_the_solve_and_the_operations_agree_with_solve_and_with_finite_differences(kind):
    case = small(kind)
    expected, mechanics = fempinn.solve(case, device="cpu"), Mechanics(case)
    young, forces = inputs_of(case)
    u = fempinn.torch.solve(case, young=young, forces=forces)
    np.testing.assert_allclose(u.detach(), expected.temperature if kind == "heat" else expected.displacement, atol=1e-7)
    assert mechanics.residual(u, young).abs().max() < 1e-7
    assert (mechanics.error_bound(u, young) < 1e-6).all() and (mechanics.error_bound(1.1 * u) > 0.08).all()
    if kind != "heat":
        np.testing.assert_allclose(mechanics.element_stress(u).detach(), expected.element_stress, atol=1e-6)

    prescribed = torch.zeros_like(forces, requires_grad=True)
    inputs = (young, forces, prescribed)
    assert torch.autograd.gradcheck(lambda *x: mechanics.solve(*x, **PRECISE), inputs, eps=1e-5, fast_mode=True)
    u = (0.7 * u.detach()).requires_grad_()
    for operation in (mechanics.energy, mechanics.residual, mechanics.stress, mechanics.element_stress):
        assert torch.autograd.gradcheck(operation, (u, young), fast_mode=True)
    assert torch.autograd.gradcheck(mechanics.reference_solve, forces, eps=1, rtol=1e-3, fast_mode=True)
    (slope,) = torch.autograd.grad(mechanics.energy(mechanics.constrain(u)).sum(), u)
    torch.testing.assert_close(slope, -mechanics.residual(u))


def test_the_solve_is_differentiable_in_the_nodes():
    case = small("hex8")
    nodes = torch.tensor(case.mesh.nodes, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: fempinn.torch.solve(case, nodes=x, **PRECISE), nodes, fast_mode=True)


def test_a_case_that_is_changed_gets_a_solver_of_its_own():
    case = small("hex8")
    first = fempinn.torch.solve(case)
    case.young *= 2
    torch.testing.assert_close(fempinn.torch.solve(case), first / 2)


SOLID = """[[material]]
young = "2 - temperature / 4"
poisson = 0.3
expansion = 0.1
[[support]]
on = { x = 0 }
[[load]]
temperature = "1 + x * y"
"""
CONDUCTOR = """[[material]]
conductivity = "1 + temperature^2 / 4"
[[support]]
on = { x = 0 }
temperature = 1
[[load]]
on = { z = 0 }
film = 0.5
ambient = 2
"""


@pytest.mark.parametrize(
    ("text", "cell", "element"),
    [
        (SOLID, "hexahedron", "enhanced"),
        (SOLID, "hexahedron", "bbar"),
        (SOLID, "hexahedron20", "full"),
        (CONDUCTOR, "hexahedron", "full"),
        (CONDUCTOR, "tetra10", "full"),
    ],
)
def test_the_solve_is_differentiable_under_thermal_strain_and_laws_of_the_temperature(text, cell, element, tmp_path):
    points, blocks = bar(cell)
    (tmp_path / "mesh.inp").write_text(deck_of(points, blocks[0][1].tolist() + blocks[1][1].tolist()))
    (path := tmp_path / "problem.toml").write_text(f'mesh = "mesh.inp"\n{text}')
    mechanics, expected = Mechanics(path, element=element, **PRECISE), fempinn.solve(path, element=element, **PRECISE)
    field = expected.displacement if text is SOLID else expected.temperature
    np.testing.assert_allclose(mechanics.solve(), field, atol=1e-8)

    torch.manual_seed(0)
    shapes = [
        (2, len(expected.mesh.elements)),
        field.shape,
        field.shape,
        *([(2, len(points))] if text is SOLID else []),
    ]
    inputs = [(1 + torch.rand(shape, dtype=torch.float64)).requires_grad_() for shape in shapes]

    def solve(young, forces, prescribed, temperature=None):
        return mechanics.solve(young, 0.02 * forces, prescribed, temperature=temperature)

    assert torch.autograd.gradcheck(solve, inputs, eps=1e-4, atol=1e-6, rtol=1e-5, fast_mode=True)


def test_they_are_operators_that_map_compile_and_export(tmp_path):
    case = small("hex8")
    mechanics, (young, forces) = Mechanics(case), inputs_of(case)
    forces = forces.detach().repeat(2, 1, 1).requires_grad_()
    file, key = mechanics._file, mechanics._key
    torch.library.opcheck(_operators.evaluate, ([forces, young], file, key, "internal_force", [-1, 12, 3]))
    torch.library.opcheck(_operators.solve, ([young, forces, torch.zeros_like(forces)], None, file, key, 0.0))

    class Compliance(torch.nn.Module):
        def forward(self, moduli):
            return mechanics.energy(mechanics.solve(moduli), moduli)

    expected = Compliance()(young)
    torch.testing.assert_close(torch.vmap(Compliance())(young)[:, 0], expected)
    compiled = torch.compile(Compliance(), fullgraph=True, backend="aot_eager")(young)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), young)[0] for x in (compiled, expected)))
    if torch.__version__ >= "2.13":
        of_case = torch.compile(lambda x: fempinn.torch.solve(case, young=x), fullgraph=True, backend="aot_eager")
        torch.testing.assert_close(of_case(young), mechanics.solve(young))
    torch.export.save(torch.export.export(Compliance(), (young.detach(),)), tmp_path / "graph.pt2")
    run = f"torch.export.load('graph.pt2').module()(torch.tensor({young.tolist()}, dtype=torch.float64))"
    found = call(sys.executable, "-c", f"import torch, fempinn.torch; print({run}.sum().item())", cwd=tmp_path)
    assert float(found) == pytest.approx(expected.sum().item())


def test_bad_input_is_named():
    mechanics = Mechanics(case := small("hex8"))
    with pytest.raises(fempinn.InputError, match=r"young has the shape \[3\]; expected \[2\]"):
        mechanics.solve(torch.ones(3))
    with pytest.raises(fempinn.InputError, match="3 in u, 2 in the case's young"):
        mechanics.stress(torch.zeros(3, 12, 3))
    with pytest.raises(fempinn.InputError, match="young is -1 at element 0"):
        mechanics.solve(-torch.ones(2))
    with pytest.raises(fempinn.InputError, match="the network must give"):
        mechanics.predict(lambda image: image)
    with pytest.raises(fempinn.InputError, match="leave no motion free"):
        Mechanics(replace(case, fixed=None, forces=None)).reference_solve(torch.zeros(12, 3))


@pytest.mark.filterwarnings("ignore::fempinn.FempinnWarning")
def test_a_free_body_with_a_void_has_the_stress_and_the_bound_of_solve():
    mesh = fempinn.example("cantilever", cells=(3, 3, 3), samples=1).mesh
    x = mesh.nodes[:, :1]
    young, forces = np.where(np.arange(27) == 13, 0, 5.0), (1.0 * (x == x.max()) - (x == 0)) * [1, 0, 0]
    case = fempinn.Case(mesh, young=young, poisson=0.3, forces=forces)
    expected, mechanics = fempinn.solve(case, device="cpu"), Mechanics(case)
    u = mechanics.solve(torch.tensor(young, requires_grad=True))
    np.testing.assert_allclose(mechanics.stress(u).detach(), expected.stress, atol=1e-6)
    assert mechanics.error_bound(u) < 1e-6
    with pytest.raises(fempinn.InputError, match="a motion that the supports leave free"):
        u.sum().backward()
