import matplotlib
import numpy as np
import pytest

import fempinn

matplotlib.use("agg")


def test_results_go_to_meshio_pyvista_and_matplotlib(beam):
    results = fempinn.solve(beam)
    converted = results.to_meshio(3)
    np.testing.assert_array_equal(fempinn.Mesh(converted).elements, beam.mesh.elements)
    np.testing.assert_array_equal(converted.point_data["stress"], results.stress[3])
    np.testing.assert_array_equal(converted.cell_data["modulus"][0], results.modulus[3])

    grid = results.to_pyvista(3)
    assert grid.volume == pytest.approx(np.prod(np.ptp(beam.mesh.nodes, axis=0)))
    np.testing.assert_array_equal(grid["von_mises"], results.von_mises[3])

    axes = results.plot("stress", "xx", sample=3)
    axes.figure.canvas.draw()
    assert len(axes.collections[0].get_paths()) == 2 * (8 + 8 + 4)
    with pytest.raises(fempinn.InputError, match="must be xx or yy"):
        results.plot("stress")


def test_a_notebook_shows_tables_in_which_text_stays_text(beam):
    assert "MiB" in fempinn.plan(beam)._repr_html_()
    assert "[8, 45, 6], from" in fempinn.solve(beam)._repr_html_()
    beam.material = "<b>"
    assert "&lt;b&gt;" in beam._repr_html_()
