import numpy as np
import pytest

import fempinn
from fempinn import tape


@pytest.mark.parametrize("optimizer", ["adam", "soap"])
def test_a_training_step_finds_a_filter(optimizer):
    random = np.random.default_rng(0)
    engine = tape.Engine(tf32=False, threads=1)
    signal, wanted = engine.variable("signal", (4, 16, 1)), engine.variable("wanted", (4, 16, 1))
    taps = engine.weight("taps", np.zeros((1, 3, 1)))
    periodic = lambda: tape.convolve(tape.pad(signal, 1, 1, 1, "circular"), taps, padding=0)  # noqa: E731
    step = engine.training_step(lambda: ((periodic() - wanted) ** 2).mean(), optimizer)
    assert 0 < engine.fit().arena_bytes < 2**20
    for rate in np.linspace(0.1, 0, 300):
        signal.write(x := random.normal(size=signal.shape))
        wanted.write(np.roll(x, 1, axis=1) - 2 * x)
        step(rate)
    np.testing.assert_allclose(taps.read().ravel(), [1, -2, 0], atol=1e-2)


def test_a_law_written_on_the_tape_has_the_forces_of_the_built_in_one(beam):
    engine = tape.Engine(tf32=False, precision="float64")
    mechanics = tape.Mechanics(engine, beam, element="full")
    nodal = (1, len(beam.mesh.nodes), 3)
    u, own, built_in, returned = (engine.variable(name, nodal) for name in ("u", "own", "built in", "returned"))
    poisson = beam.poisson[0]

    def forces():
        young = mechanics.reference_young(u)
        gradient = mechanics.gradient(u)
        strain = (gradient + gradient.permute(0, 2, 1, 3, 4)) / 2
        trace = strain[:, 0, 0] + strain[:, 1, 1] + strain[:, 2, 2]
        density = young / (2 + 2 * poisson) * ((strain**2).sum((1, 2)) + poisson / (1 - 2 * poisson) * trace**2)
        own.assign(engine.gradients(mechanics.integral(density).sum(), [u])[0])
        built_in.assign(mechanics.internal_force(u, young))
        returned.assign(mechanics.reference_solve(built_in))

    program = engine.record(forces)
    u.write(start := np.random.default_rng(0).normal(size=nodal) * ~beam.fixed)
    program()
    np.testing.assert_allclose(own.read(), built_in.read(), atol=1e-12 * np.abs(own.read()).max())
    np.testing.assert_allclose(returned.read(), start, atol=1e-8)


def test_misuse_is_named():
    engine = tape.Engine(tf32=False)
    x = engine.variable("x", (2, 3))
    with pytest.raises(fempinn.InputError, match="only inside Engine.record"):
        x + 1
    with pytest.raises(fempinn.InputError, match=r"x has the shape \[2, 3\], and is given \[3, 2\]"):
        x.write(np.zeros((3, 2)))
    with pytest.raises(fempinn.InputError, match="cannot branch"):
        engine.record(lambda: bool(x.sum() > 0))
    with pytest.raises(fempinn.InputError, match="cannot become"):
        engine.record(lambda: x.reshape(4))
    program = engine.record(lambda: x.assign(x[::-1] + np.arange(3)))
    with pytest.raises(fempinn.OutOfMemoryError, match="need an arena of"):
        engine.fit(8)
    program()
    np.testing.assert_array_equal(x.read(), [[0, 1, 2], [0, 1, 2]])
