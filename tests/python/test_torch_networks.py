"""Networks of PyTorch on the tape: beside PyTorch's own outputs and gradients, and through `run`."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from installed import call
from torch import nn
from torch.nn import functional

import fempinn
from fempinn import tape
from fempinn.torch import Translated


class Applied(nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def unet(inputs, outputs, width=4):
    def forward(x, first, down, up, head):
        skip = functional.leaky_relu(first(x), 0.2)
        coarse = functional.leaky_relu(down(functional.max_pool3d(skip, 2)), 0.2)
        return head(up(torch.cat([functional.interpolate(coarse, scale_factor=2), skip], dim=1)).relu_())

    sizes = [(inputs, width), (width, width), (2 * width, width), (width, outputs)]
    return Applied(forward, *(nn.Conv3d(a, b, 3, padding=1) for a, b in sizes))


def after_convolution(layer):
    return nn.Sequential(nn.Conv2d(3, 4, 1), layer)


def of_features(function):
    return after_convolution(Applied(function))


def scaled_by_a_constant(x):
    with torch.no_grad():
        size = x.abs().mean()
    return x / size


class Reversed(torch.autograd.Function):
    forward = staticmethod(lambda _, x: x * 1)
    backward = staticmethod(lambda _, gradient: -gradient)


def with_hook():
    (layer := nn.Conv3d(6, 6, 1)).weight.register_hook(lambda gradient: 0 * gradient)
    return layer


IMAGE = (2, 3, 7, 8)
ACTIVATIONS = "ReLU SiLU GELU Tanh Sigmoid ELU SELU Softplus Mish PReLU ReLU6 Hardtanh Softsign".split()
NETWORKS = {
    "unet": (lambda: unet(2, 3), (2, 2, 4, 6, 8)),
    "on nodes": (lambda: nn.Sequential(nn.Conv2d(6, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 6, 1)), (3, 6, 1, 21)),
    "lstm": (
        lambda: Applied(
            lambda x, lstm, head: head(lstm(x)[0][:, -1]), nn.LSTM(3, 5, batch_first=True), nn.Linear(5, 2)
        ),
        (4, 6, 3),
    ),
    "deep lstm": (lambda: Applied(lambda x, lstm: lstm(x)[1][0], nn.LSTM(3, 4, 2, bidirectional=True)), (5, 2, 3)),
    "1d": (lambda: nn.Conv1d(4, 6, 4, stride=3, padding=2, groups=2), (2, 4, 11)),
    "valid": (lambda: nn.Conv2d(3, 4, (2, 5), stride=(1, 2), bias=False), IMAGE),
    "same": (lambda: nn.Conv2d(3, 4, (4, 3), padding="same", dilation=(1, 2)), IMAGE),
    "patches": (lambda: nn.Conv3d(2, 3, 2, stride=2), (2, 2, 4, 5, 6)),
    **{
        mode: (lambda mode=mode: nn.Conv2d(3, 2, 3, 2, 1, padding_mode=mode), IMAGE) for mode in ("circular", "reflect")
    },
    "transposed": (lambda: nn.ConvTranspose3d(2, 3, 2, stride=2), (2, 2, 2, 3, 4)),
    "overlapping": (lambda: nn.ConvTranspose2d(3, 2, (4, 3), (2, 3), (1, 2), output_padding=(1, 0)), IMAGE),
    "pools": (lambda: after_convolution(nn.Sequential(nn.MaxPool2d(3, 1, 1), nn.AvgPool2d(2, padding=1))), IMAGE),
    "head": (lambda: after_convolution(nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2))), IMAGE),
    "nearest": (lambda: after_convolution(nn.Upsample((10, 11))), IMAGE),
    "bilinear": (lambda: after_convolution(nn.Upsample(scale_factor=2, mode="bilinear")), IMAGE),
    "corners": (lambda: after_convolution(nn.Upsample((9, 5), mode="bilinear", align_corners=True)), IMAGE),
    "group norm": (lambda: after_convolution(nn.GroupNorm(2, 4)), IMAGE),
    "layer norm": (lambda: after_convolution(nn.LayerNorm((7, 8))), IMAGE),
    "batch norm": (
        lambda: after_convolution(nn.Sequential(nn.BatchNorm2d(4), nn.Dropout(), nn.Softmax(1))).eval(),
        IMAGE,
    ),
    "views": (lambda: of_features(lambda x: x.permute(0, 2, 3, 1)[:, 1::2, None, -1, [0, 2]].flatten(1).mT), IMAGE),
    "no_grad": (lambda: of_features(scaled_by_a_constant), IMAGE),
    "stack": (lambda: of_features(lambda x: torch.stack(x.chunk(2, 1), -1).flip(2).roll(3, 3).std(1)), IMAGE),
    "constants": (lambda: of_features(lambda x: x * torch.arange(8, device=x.device) - torch.ones_like(x)), IMAGE),
    "products": (lambda: of_features(lambda x: torch.where(x > 0, 2 / (1 + x**2), x.clamp(min=-0.2)) @ x.mT), IMAGE),
    **{name: (lambda name=name: after_convolution(getattr(nn, name)()), IMAGE) for name in ACTIVATIONS},
}


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", NETWORKS)
def test_a_translation_has_the_outputs_and_gradients_of_pytorch(name):
    torch.manual_seed(1)
    make, shape = NETWORKS[name]
    module, x = make(), (2 * torch.randn(shape)).requires_grad_()
    expected = module(x)
    cotangent = torch.randn_like(expected)
    (expected * cotangent).sum().backward()

    engine = tape.Engine(tf32=False, threads=2)
    layer, given = Translated(module, engine), engine.variable("x", shape)
    variables = [given, *layer.weights.values()]
    output, gradients = engine.variable("y", expected.shape), [engine.variable("g", own.shape) for own in variables]

    def both_passes():
        output.assign(y := layer(given))
        for kept, gradient in zip(gradients, engine.gradients((y * cotangent.numpy()).sum(), variables), strict=True):
            kept.assign(gradient)

    program = engine.record(both_passes)
    given.write(x.detach())
    program()
    for weight, gradient in zip(variables[1:], gradients[1:], strict=True):
        weight.write(gradient.read())
    layer.write_back()
    pairs = [
        (output.read(), expected),
        (gradients[0].read(), x.grad),
        *((p.detach(), p.grad) for p in module.parameters()),
    ]
    for found, wanted in pairs:
        np.testing.assert_allclose(
            found, wanted.detach(), rtol=0, atol=1e-5 * max(float(wanted.detach().abs().max()), 1)
        )


def changes_a_view(x):
    part = x[:, :1]
    part += 1
    return x * 2


@pytest.mark.parametrize(
    ("layer", "words"),
    [
        (nn.BatchNorm3d(6), "the layer '1' calls (batch_norm in training|add on a buffer).*eval"),
        (Applied(lambda x: torch.fft.fft(x).real), "calls fft_fft .* which fempinn lacks"),
        (Applied(lambda x: x if x.sum() > 0 else -x), "calls bool"),
        (Applied(Reversed.apply), "with a backward pass of its own"),
        (with_hook(), "'1.weight' of the network has a hook"),
        (Applied(lambda x: x - x.mean(0)), "mixes the samples of a batch, in a mean"),
        (Applied(lambda x: x + torch.randn(x.shape)), "calls randn for random numbers"),
        (Applied(lambda x, norm: x + norm.running_mean.add_(1)[0], nn.BatchNorm3d(6)), "calls add on a buffer"),
        (Applied(changes_a_view), "changed in place"),
        (Applied(lambda x: x / len(x) ** 2), "depends on that size"),
        (nn.Conv3d(6, 4, 1), r"must give \[3, "),
    ],
)
def test_what_cannot_be_translated_is_named_before_anything_runs(beam, layer, words):
    network = nn.Sequential(nn.Conv3d(5, 6, 1), layer, *([] if "must give" in words else [nn.Conv3d(6, 3, 1)]))
    with pytest.raises(fempinn.InputError, match=words):
        fempinn.plan(replace(beam, settings={}), network=network, tf32=False)


def test_run_trains_a_module_and_the_command_predicts_with_it(beam):
    torch.manual_seed(0)
    beam.settings = {"device": "cpu", "threads": 2}
    network = unet(5, 3, 8)
    before = [weight.clone() for weight in network.parameters()]
    assert fempinn.plan(beam, network=network)["parameters"] == sum(weight.numel() for weight in before)
    trained = fempinn.run(beam, "model.h5", network=network, steps=60, tolerance=np.inf)
    own, without = (method["error_bound"] for method in trained.summary["methods"][:2])
    assert own < 0.8 * without
    assert not any(torch.equal(a, b) for a, b in zip(before, network.parameters(), strict=True))

    fempinn.write_case(beam, "beam.h5")
    words = ["predict", "model.h5", "beam.h5", "-o", "out.h5", "--tolerance", "inf", "--json", "--quiet"]
    assert json.loads(call(os.environ["FEMPINN"], *words))["samples"] == 8
    np.testing.assert_allclose(
        fempinn.read_results("out.h5").stress[trained.samples], trained.stress, rtol=1e-3, atol=1e2
    )
    with pytest.raises(ZeroDivisionError):
        fempinn.run(beam, "stopped.h5", network=network, steps=4, progress=lambda now: 1 / (now.step - 2))
    with pytest.raises(fempinn.InputError, match="network or the loss has changed"):
        fempinn.run(beam, "stopped.h5", network=unet(5, 3, 4), steps=4, resume=True)


@pytest.mark.filterwarnings("ignore:three force equations")
def test_a_network_on_the_nodes_gives_the_stress_that_its_module_does():
    torch.manual_seed(0)
    case = fempinn.example("equilibrium", cells=(3, 2, 2), samples=8)
    network = nn.Sequential(nn.Conv2d(4, 8, (1, 3), padding=(0, 1)), nn.Tanh(), nn.Conv2d(8, 6, 1))
    trained = fempinn.run(case, network=network, layout="nodes", steps=20, held_out=0, tf32=False)
    inputs = torch.tensor(case.inputs)
    scaled = (inputs - inputs.mean((0, 2), keepdim=True)) / inputs.std((0, 2), correction=0, keepdim=True)
    own = network(scaled.float()[:, :, None])[:, :, 0].mT.detach().numpy()
    np.testing.assert_allclose(own / own.std(), trained.stress / trained.stress.std(), atol=1e-4)
    assert trained.history["loss"][-1] < trained.history["loss"][0]


@pytest.mark.parametrize("example", ["equilibrium", "cantilever"])
@pytest.mark.filterwarnings("ignore::fempinn.FempinnWarning")
def test_a_loss_of_ones_own_is_added_in_the_units_of_the_case(example):
    case = fempinn.example(example, cells=(3, 2, 2), samples=4)
    case.forces = case.forces[0] if example == "cantilever" else case.forces
    settings = {"steps": 1, "held_out": 0, "learning_rate": 1e-12, "tolerance": np.inf, "channels": 4, "device": "cpu"}
    plain = fempinn.run(case, **settings)
    field = "stress" if example == "equilibrium" else "displacement"
    size = np.square(getattr(plain, field)).mean()
    added = fempinn.run(case, loss=lambda fields: fields[field].square().mean() / size, **settings)
    assert added.history["loss"][0] - plain.history["loss"][0] == pytest.approx(1, rel=1e-3)


def test_a_penalty_on_the_weights_trains_them(beam):
    torch.manual_seed(0)
    network, beam.settings = nn.Conv3d(5, 3, 1), {"device": "cpu", "optimizer": "adam", "learning_rate": 0.05}
    fempinn.run(beam, network=network, steps=60, loss=lambda: 1e4 * (network.weight - 2).square().mean() / 2)
    assert network.weight.min() > 0.8
    with pytest.raises(fempinn.InputError, match="is no parameter of the network"):
        fempinn.plan(beam, loss=lambda stress: (stress * network.bias[0]).mean())
