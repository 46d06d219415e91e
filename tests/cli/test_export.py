from pathlib import Path
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
from support import TINY, beam, fempinn, read, refusal, with_inputs, write

NODE_FIELDS = ["displacement", "stress", "von_mises", "reaction", "internal_force"]
ELEMENT_FIELDS = ["modulus", "error_density", "element_stress", "element_energy"]


@pytest.fixture
def solution():
    fempinn("solve", write(beam() | {"mesh/node_ids": np.arange(36) + 100}), "-o", "solution.h5")
    return read("solution.h5")


def test_meshio_reads_a_sample(solution):
    fempinn("export", "solution.h5", "out.vtu", "--sample", 3)
    mesh = meshio.read("out.vtu")
    np.testing.assert_array_equal(mesh.points, solution["mesh/nodes"])
    np.testing.assert_array_equal(mesh.get_cells_type("hexahedron"), solution["mesh/elements"])
    np.testing.assert_array_equal(mesh.point_data["node_id"], solution["mesh/node_ids"])
    for name in NODE_FIELDS:
        np.testing.assert_array_equal(mesh.point_data[name], solution[name][3], strict=True)
    for name in ELEMENT_FIELDS:
        np.testing.assert_array_equal(mesh.cell_data[name][0], solution[name][3], strict=True)
    assert mesh.field_data["error_bound"] == solution["error_bound"][3]


def test_vtk_reads_a_sample(solution):
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

    reader = vtkXMLUnstructuredGridReader()
    fempinn("export", "solution.h5", "out.vtu")
    reader.SetFileName("out.vtu")
    reader.Update()
    grid = reader.GetOutput()
    assert (grid.GetNumberOfPoints(), grid.GetNumberOfCells(), grid.GetCell(11).GetClassName()) == (
        36,
        12,
        "vtkHexahedron",
    )
    assert grid.GetFieldData().GetArray("error_bound").GetValue(0) == solution["error_bound"][0]
    for data, names in [(grid.GetPointData(), NODE_FIELDS), (grid.GetCellData(), ELEMENT_FIELDS)]:
        for name in names:
            np.testing.assert_array_equal(vtk_to_numpy(data.GetArray(name)), solution[name][0])


def test_series_of_held_out_samples():
    fempinn("run", write(with_inputs(samples=8)), *TINY)
    Path("views").mkdir()
    fempinn("export", "case.results.h5", 'views/a&b "c".pvd')
    entries = ElementTree.parse('views/a&b "c".pvd').findall("Collection/DataSet")
    assert [entry.get("timestep") for entry in entries] == ["6", "7"]
    for entry, stress in zip(entries, read("case.results.h5")["stress"], strict=True):
        fields = meshio.read(Path("views", entry.get("file"))).point_data
        assert "displacement" not in fields
        np.testing.assert_array_equal(fields["stress"], stress)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("out.vtu --sample 5", "it holds 5"),
        ("out.vtu --sample 0010", "position 10"),
        ("out.vtu --sample -1", "position -1"),
        ("out.vtk", "must end in .vtu"),
        ("out.pvd --sample 1", "--sample picks one"),
        ("solution.h5", "is also an input"),
        ("nowhere/out.vtu", "its folder does not exist"),
    ],
)
def test_bad_export(solution, line, cause):
    assert cause in refusal("export", "solution.h5", *line.split())
