import copy
import gc
import sys
import weakref
from functools import partial

import numpy as np
import pytest
import torch
from cell_meshes import CELLS, bar, table
from installed import call

import fempinn
from fempinn.torch import Mesh, internal_force


def distorted(cells):
    """With a table that counts from 1, and has ids."""
    block = fempinn.example("equilibrium", cells=cells, samples=1).mesh
    return Mesh(block.nodes, torch.tensor(np.column_stack([10 * np.arange(len(block.elements)), block.elements + 1])))


def random_field(batch, components, mesh, dtype=torch.float64):
    generator = torch.Generator().manual_seed(components)
    return torch.randn(batch, components, 1, len(mesh.nodes), dtype=dtype, generator=generator).requires_grad_()


def both_passes(stress, gradient, mesh):
    force = internal_force(stress, mesh)
    return force, torch.autograd.grad(force, stress, gradient)[0]


def test_gradients_of_both_orders_match_finite_differences():
    mesh = distorted((2, 1, 1))
    stress = random_field(2, 6, mesh)
    assert torch.autograd.gradcheck(lambda s: internal_force(s, mesh), stress, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(lambda s: internal_force(s, mesh), stress)
    jacobian = torch.func.jacrev(internal_force)(stress, mesh)
    torch.testing.assert_close(torch.tensordot(jacobian, stress, 4), internal_force(stress, mesh))


def test_tracers_and_the_compiler_see_it():
    mesh = distorted((2, 1, 1))
    stress = random_field(2, 6, mesh)
    force = partial(internal_force, mesh=mesh)
    torch.testing.assert_close(torch.func.linearize(force, stress.detach())[1](2 * stress.detach()), force(2 * stress))
    assert torch.autograd.gradcheck(force, stress, check_batched_grad=True, fast_mode=True)

    def gradient(s):
        return torch.autograd.grad(force(s.sin()).square().sum(), s)[0]

    torch.testing.assert_close(torch.compile(gradient, backend="aot_eager")(stress), gradient(stress))


class Balance(torch.nn.Module):
    def __init__(self, mesh):
        super().__init__()
        self.mesh, self.scale = mesh, torch.nn.Parameter(torch.tensor(2.0, dtype=torch.float64))

    def forward(self, stress):
        return internal_force(self.scale * stress, self.mesh)


def test_an_exported_graph_keeps_its_gradient_and_its_own_mesh(tmp_path):
    mesh = distorted((2, 2, 1))
    stress = random_field(2, 6, mesh)
    program = torch.export.export(Balance(mesh), (stress.detach(),))
    force = Balance(mesh)(stress)
    gradient = torch.autograd.grad(force.square().sum(), stress)[0]
    for module in program.module(), program.run_decompositions().module():
        assert torch.equal(torch.autograd.grad(module(stress).square().sum(), stress)[0], gradient)
        assert torch.autograd.gradcheck(module, stress, check_forward_ad=True, fast_mode=True)

    torch.export.save(program, tmp_path / "balance.pt2")
    torch.save([stress, force, gradient], tmp_path / "expected.pt")
    elsewhere = f"""
import torch, fempinn.torch
stress, force, gradient = torch.load("{tmp_path}/expected.pt")
other = fempinn.example("cantilever", cells=(2, 2, 1), samples=1).mesh  # It has as many nodes.
assert not torch.allclose(fempinn.torch.internal_force(2 * stress, other), force)
found = torch.export.load("{tmp_path}/balance.pt2").module()(stress)
print(torch.equal(found, force), torch.equal(torch.autograd.grad(found.square().sum(), stress)[0], gradient))
"""
    assert call(sys.executable, "-W", "ignore", "-c", elsewhere) == "True True\n"


@pytest.mark.filterwarnings("ignore::fempinn.FempinnWarning")
@pytest.mark.parametrize("order", [1, 2, 3])
def test_it_is_the_assembly_that_training_uses(order):
    case = fempinn.example("equilibrium", cells=(3, 2, 2), samples=8)
    results = fempinn.run(case, steps=2, channels=4, gauss_order=order, precision="float64", device="cpu")
    force = internal_force(torch.from_numpy(results.stress).mT, case.mesh, gauss_order=order)
    np.testing.assert_allclose(force.mT, results.internal_force, rtol=0, atol=1e-12 * abs(results.internal_force).max())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_bits_depend_on_neither_batch_nor_strides_nor_threads(dtype, request):
    mesh = distorted((16, 12, 11))
    stress, gradient = random_field(7, 6, mesh, dtype), random_field(7, 3, mesh, dtype)
    expected = both_passes(stress, gradient, mesh)
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(3)
    views = [
        lambda x: x[:0],
        lambda x: x[2:3],
        lambda x: torch.complex(x, -x).conj().imag,
        lambda x: x[::2, :, 0],
        lambda x: x[:1].expand(5, -1, -1, -1),
        lambda x: x.permute(3, 2, 1, 0).contiguous().permute(3, 2, 1, 0),
        lambda x: x.unflatten(3, (17, 13, 12))[:, :, 0].contiguous(memory_format=torch.channels_last_3d),
    ]
    for view in views:
        for actual, whole in zip(both_passes(view(stress), view(gradient), mesh), expected, strict=True):
            assert torch.equal(actual, view(whole))


def test_it_copies_no_tensor_and_keeps_none():
    mesh = distorted((3, 2, 2))
    stress = random_field(4, 6, mesh)[::2]
    gradient = torch.ones((), dtype=torch.float64).expand(2, 3, 1, len(mesh.nodes))
    saved = []
    with (
        torch.autograd.profiler.profile() as profile,
        torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None),
    ):
        both_passes(stress, gradient, mesh)
    names = [event.name for event in profile.function_events]
    assert names.count("aten::empty") == 2 and "aten::copy_" not in names and not saved


def test_a_graph_outlives_its_mesh_and_a_mesh_can_be_copied():
    mesh = distorted((2, 2, 2))
    stress = random_field(1, 6, mesh)
    force, expected = internal_force(stress, mesh), both_passes(stress, random_field(1, 3, mesh), copy.deepcopy(mesh))
    gradient, gone = random_field(1, 3, mesh), weakref.ref(mesh)
    del mesh
    gc.collect()
    assert gone() is None
    assert torch.equal(torch.autograd.grad(force, stress, gradient)[0], expected[1])


def test_what_it_cannot_take_is_refused():
    mesh = distorted((1, 1, 1))
    with pytest.raises(fempinn.InputError, match=r"\[2, 8, 6\]; expected \[batch, 6, 1, N\], with N = 8"):
        internal_force(torch.zeros(2, 8, 6), mesh)
    with pytest.raises(fempinn.InputError, match="float32 or float64"):
        internal_force(torch.zeros(2, 6, 1, 8, dtype=torch.float16), mesh)
    with pytest.raises(fempinn.DeviceError, match="holds no values"):
        internal_force(torch.zeros(2, 6, 1, 8, device="meta"), mesh)
    with pytest.raises(TypeError, match="fempinn.Mesh"):
        internal_force(torch.zeros(2, 6, 1, 8), mesh.elements)


@pytest.mark.parametrize("cells", CELLS)
def test_any_cell_balances_a_uniform_stress_and_has_its_gradient(cells):
    points, blocks = bar(cells)
    mesh = Mesh(points, table(blocks))
    uniform = torch.arange(1.0, 7, dtype=torch.float64)[None, :, None].expand(1, 6, len(points))
    # The moments of the forces are the integral of the stress.
    moments = internal_force(uniform, mesh)[0] @ torch.from_numpy(points)
    torch.testing.assert_close(moments, 2 * torch.tensor([[1.0, 4, 6], [4, 2, 5], [6, 5, 3]], dtype=torch.float64))
    assert torch.autograd.gradcheck(lambda s: internal_force(s, mesh), random_field(1, 6, mesh))
