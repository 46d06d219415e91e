from dataclasses import replace

import numpy as np
import pytest

import fempinn


def test_a_mirrored_mesh_is_reordered(beam):
    with pytest.warns(fempinn.FempinnWarning, match="mirrored"):
        mesh = fempinn.Mesh(beam.mesh.nodes, np.roll(beam.mesh.elements, 4, axis=1))
    np.testing.assert_array_equal(mesh.elements, beam.mesh.elements)
    with pytest.raises(fempinn.InputError, match="S1 and S2"):
        fempinn.solve(replace(beam, mesh=mesh, material="neo-hookean", pressure=np.ones((16, 6))))


def test_elements_with_nodes_to_themselves_are_refused_or_joined(beam):
    origins = beam.mesh.elements.ravel()
    apart = replace(
        beam,
        mesh=fempinn.Mesh(beam.mesh.nodes[origins], np.arange(origins.size).reshape(-1, 8)),
        fixed=beam.fixed[origins],
        forces=beam.forces[..., origins, :] / np.bincount(origins)[origins, None],
    )
    with pytest.raises(fempinn.InputError, match="touching"):
        fempinn.solve(apart)
    with pytest.warns(fempinn.FempinnWarning, match="joined"):
        joined = fempinn.solve(apart, touching="join").displacement
    expected = fempinn.solve(beam).displacement[:, origins]
    np.testing.assert_allclose(joined, expected, atol=1e-6 * np.abs(expected).max())
