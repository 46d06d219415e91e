"""The operators on a GPU's tensors. Without a GPU, the same recordings run on the CPU's."""

import numpy as np
import pytest
import torch
from cell_meshes import bar, table
from test_torch_mechanics import PRECISE, inputs_of, small

import fempinn
from fempinn.torch import Mechanics, _assembly, _operators, internal_force

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def mesh_of(kind):
    nodes, cells = bar(kind)
    return fempinn.Mesh(nodes, table(cells), index_base=0)


@pytest.mark.parametrize(("kind", "order"), [("hexahedron", 1), ("hexahedron", 3), ("tetra", 2), ("wedge15", 2)])
@pytest.mark.parametrize("components", [6, 3])
def test_the_recorded_assembly_is_that_of_the_host(kind, order, components):
    mesh, device = mesh_of(kind), torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
    assembly = _assembly._Assembly(mesh, order)
    field = torch.randn(2, components, len(mesh.nodes), dtype=torch.float64, generator=torch.manual_seed(0))
    expected = _assembly._assembled(field, *assembly.arguments())
    found = assembly.recorded(field.mT.shape, field.dtype, device)([field.mT.to(device)])
    torch.testing.assert_close(found.mT.cpu(), expected)


def test_a_call_in_inference_mode_leaves_nothing_that_training_cannot_use():
    mechanics, u = Mechanics(small("hex8")), torch.ones(2, 12, 3).cumsum(1)
    with torch.inference_mode():
        expected = mechanics.energy(u)
    found = mechanics.energy(u.requires_grad_())
    torch.testing.assert_close(found, expected)
    assert torch.autograd.grad(found.sum(), u)[0].abs().max() > 0


def outcomes(mechanics, young, forces):
    u = mechanics.solve(young, forces)
    near = mechanics.constrain(0.9 * u)
    found = [u, mechanics.stress(near, young), mechanics.residual(near, young, forces), mechanics.reference_solve(u)]
    found += [mechanics.loss(near, young, forces), mechanics.energy(near, young, forces)]
    gradients = torch.autograd.grad(sum(x.square().sum() for x in found), [young, forces])
    return [*found, *gradients, mechanics.error_bound(near, young, forces)]


@needs_gpu
@pytest.mark.filterwarnings("error:the tensors go to the CPU")
@pytest.mark.parametrize("kind", ["hex8", "tetra10", "heat", "anisotropic", "neo-hookean"])
def test_results_and_gradients_are_those_of_the_cpu(kind):
    mechanics, inputs = Mechanics(case := small(kind), **PRECISE), inputs_of(case)
    *found, bound = outcomes(mechanics, *(x.detach().cuda().requires_grad_() for x in inputs))
    *wanted, other_bound = outcomes(mechanics, *inputs)
    torch.testing.assert_close(bound.cpu(), other_bound, rtol=0.01, atol=0)  # Each has its own inexact solves in it.
    for own, expected in zip(found, wanted, strict=True):
        assert own.is_cuda
        torch.testing.assert_close(own.cpu(), expected, rtol=1e-4, atol=1e-5 * expected.abs().max().item())


@needs_gpu
def test_they_keep_the_order_of_the_current_stream_without_waiting_and_can_be_captured():
    mechanics, mesh = Mechanics(case := small("hex8")), case.mesh
    u = torch.zeros(2, 12, 3, device="cuda")

    def forces():
        return internal_force(mechanics.stress(u).mT, mesh)

    stream, graph, values = torch.cuda.Stream(), torch.cuda.CUDAGraph(), torch.randn_like(u)
    assert not forces().any()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(2_000_000_000)
        u.copy_(values)
        found = forces()
        assert not stream.query()
        expected = internal_force(mechanics.stress(values.cpu()).mT, mesh)
        torch.testing.assert_close(found.cpu(), expected, rtol=1e-4, atol=1e-4)
    with torch.cuda.graph(graph):
        found = forces()
    u *= 2
    graph.replay()
    torch.testing.assert_close(found.cpu(), 2 * expected, rtol=1e-4, atol=1e-4)


@needs_gpu
def test_they_map_and_compile_and_train_a_network():
    mechanics, (young, forces) = Mechanics(case := small("hex8")), (x.detach().cuda() for x in inputs_of(case))
    u = forces.repeat(2, 1, 1).requires_grad_()
    arguments = ([u, young], mechanics._file, mechanics._key, "internal_force", [-1, 12, 3])
    torch.library.opcheck(_operators.evaluate, arguments)
    expected = mechanics.energy(u, young)
    torch.testing.assert_close(torch.vmap(mechanics.energy)(u, young)[:, 0], expected)
    torch.testing.assert_close(torch.compile(mechanics.energy, fullgraph=True)(u, young), expected)

    torch.manual_seed(0)
    network = torch.nn.Conv3d(13, 6, 3, padding=1).cuda()
    optimizer, young, losses = torch.optim.Adam(network.parameters(), 1e-2), young.float(), []
    for _ in range(100):
        optimizer.zero_grad()
        (loss := mechanics.loss(mechanics.predict(network, young, stages=1), young)).backward()
        optimizer.step()
        losses.append(loss.item())
    assert np.mean(losses[-10:]) < losses[0] / 2
