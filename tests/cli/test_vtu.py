"""VTU files, as meshes of problem files and as exports."""

import base64
import itertools
import re
import subprocess
import sys
import zlib
from pathlib import Path

import meshio
import numpy as np
import pytest
from cell_meshes import CELLS, bar, table
from support import fempinn, read, refusal, understood

STRETCH = """
[[material]]
young = 1000
poisson = 0
[[support]]
on = { x = 0 }
[[support]]
on = { x = 2 }
displacement = [0.004, 0, 0]
"""
STIFFER = "[[material]]\nyoung = 3000\npoisson = 0\nregion = "


@pytest.fixture(autouse=True)
def meshio_knows_the_quadratic_wedge(monkeypatch):
    monkeypatch.setitem(meshio._mesh.topological_dimension, "wedge15", 3)  # meshio 5.3.5 has left it out.


def problem(tables="", mesh="bar.vtu"):
    Path("bar.toml").write_text(f'mesh = "{mesh}"\n{STRETCH}{tables}')
    return "bar.toml"


def two_materials(cells):
    points, blocks = bar(cells)
    return meshio.Mesh(points, blocks, cell_data={"material": [[k + 1] * len(b[1]) for k, b in enumerate(blocks)]})


def write_as_vtk(points, rows, vtk_type, form="ascii", packed=False, header="u4", order="<", real="f8", whole="i8"):
    """With blocks of 40 bytes, and sizes that are encoded apart from the values."""
    appended = b""

    def array(name, values, dtype):
        nonlocal appended
        values = np.asarray(values, order + dtype).ravel()
        kind = {"f": "Float", "i": "Int", "u": "UInt"}[dtype[0]]
        start = f'<DataArray type="{kind}{8 * values.itemsize}" Name="{name}"'
        if form == "ascii":
            return f'{start} format="ascii">\n{" ".join(map(str, values))}\n</DataArray>'
        data, sizes = values.tobytes(), [values.nbytes]
        if packed:
            blocks = [zlib.compress(data[k : k + 40]) for k in range(0, len(data), 40)]
            data, sizes = b"".join(blocks), [len(blocks), 40, len(data) % 40, *map(len, blocks)]
        parts = [np.array(sizes, order + header).tobytes(), data]
        encoded = b"".join(parts if form == "raw" else map(base64.b64encode, parts))
        if form == "binary":
            return f'{start} format="binary">\n  {encoded.decode()}\n<InformationKey name="RANGE"/></DataArray>'
        offset, appended = len(appended), appended + encoded
        return f'{start} format="appended" offset="{offset:<20}"/>'

    compressor = 'compressor="vtkZLibDataCompressor"' if packed else ""
    text = f"""<VTKFile type="UnstructuredGrid" byte_order="{"Little" if order == "<" else "Big"}Endian"
header_type="UInt{8 * int(header[1])}" {compressor}>
<UnstructuredGrid><Piece NumberOfPoints="{len(points)}" NumberOfCells="{len(rows)}">
<Points>{array("Points", points, real)}</Points>
<Cells>{array("connectivity", rows, whole)}{array("offsets", np.cumsum([len(row) for row in rows]), whole)}
{array("types", [vtk_type] * len(rows), "u1")}</Cells></Piece></UnstructuredGrid>""".encode()
    if appended:
        text += f'<AppendedData encoding="{form}">\n _'.encode() + appended + b"\n</AppendedData>"
    Path("bar.vtu").write_bytes(text + b"</VTKFile>")


@pytest.mark.parametrize("cells", CELLS)
def test_any_cell_is_read_solved_and_exported_with_both_sides_of_an_interface(cells):
    source = two_materials(cells)
    source.write("bar.vtu")
    fempinn("solve", problem(STIFFER + "2\n[settings]\nthreads = 1\ntolerance = 1e-8"), "--output", "out.h5")
    results = read("out.h5")
    np.testing.assert_array_equal(results["mesh/elements"], table(bar(cells)[1]))
    x = source.points[:, 0]
    np.testing.assert_allclose(results["displacement"][0, :, 0], np.interp(x, [0, 1, 2], [0, 0.003, 0.004]), atol=1e-9)

    # Side by side in a uniform strain, the materials differ in stress.
    sideways = STRETCH.replace("x = 0", "z = 0").replace("x = 2", "z = 1").replace("0.004, 0, 0", "0, 0, 0.001")
    Path("bar.toml").write_text(f'mesh = "bar.vtu"\n{sideways}{STIFFER}2\n[settings]\ntolerance = 1e-8')
    fempinn("solve", "bar.toml", "--output", "out.h5", "--threads", 1)
    fempinn("export", "out.h5", "out.vtu")
    export = meshio.read("out.vtu")
    exported = [(block.type, row) for block in export.cells for row in block.data]
    given = [(block.type, row) for block in source.cells for row in block.data]
    for (name, row), (given_name, given_row) in zip(exported, given, strict=True):
        nodes = export.points[row]
        assert name == given_name
        np.testing.assert_array_equal(nodes, source.points[given_row])
        assert np.linalg.det(nodes[[1, 3, 4] if name.startswith("hex") else [1, 2, 3]] - nodes[0]) > 0
        np.testing.assert_allclose(export.point_data["stress"][row, 2], 1 if nodes[:, 0].mean() < 1 else 3, rtol=1e-5)
    assert len(export.points) == len(x) + np.count_nonzero(x == 1)


@pytest.mark.parametrize("options", [{"binary": False}, {"compression": None}, {"header_type": "UInt64"}])
def test_what_meshio_writes(options):
    meshio.vtu.write("bar.vtu", two_materials("wedge+hexahedron"), **options)
    assert understood(problem(STIFFER + "'material 2'"))["material/young"].ravel().tolist() == [1000, 1000, 3000]


@pytest.mark.parametrize("form", ["ascii", "binary", "base64", "raw"])
def test_every_encoding(form):
    points, blocks = bar("tetra")
    numbers = [("u4", "<", "f4", "i4"), ("u8", ">", "f8", "u2"), ("u8", "<", "i2", "i8"), ("u4", ">", "u1", "f4")]
    for packed, types in itertools.product([False, True], numbers):
        write_as_vtk(points, table(blocks), 10, form, packed, *types)
        case = understood(problem())
        np.testing.assert_array_equal(case["mesh/nodes"], points)
        np.testing.assert_array_equal(case["mesh/elements"], table(blocks))


@pytest.mark.parametrize(
    "cells, vtk_type, order",
    [
        ("hexahedron", 11, [0, 1, 3, 2, 4, 5, 7, 6]),
        ("wedge", 13, range(6)),
        ("wedge", 13, [0, 2, 1, 3, 5, 4]),
        ("wedge15", 26, [0, 2, 1, 3, 5, 4, 8, 7, 6, 11, 10, 9, 12, 14, 13]),
        ("tetra10", 71, range(10)),
    ],
)
def test_voxels_lagrange_cells_and_wedges_of_either_orientation(cells, vtk_type, order):
    points, blocks = bar(cells)
    write_as_vtk(points, table(blocks)[:, list(order)], vtk_type)
    assert "mirrored" not in fempinn("solve", problem(), "--output", "out.h5", "--threads", 1).stderr
    np.testing.assert_allclose(read("out.h5")["von_mises"], 2, rtol=1e-4)


def test_surface_cells_only_define_groups():
    points, (left, right) = bar("hexahedron20")
    top = [("quad", [right[1][0, 4:8]]), ("line", [left[1][0, 4:6]])]
    tags = {"tag": [[2], [5], [1], [2]], "gmsh:geometrical": [[1], [1], [2], [1]], "same": [[0], [0], [0], [2]]}
    meshio.Mesh(points, [*top, left, right], cell_data=tags).write("bar.vtu")
    case = understood(problem(STIFFER + "2\n[[load]]\non = 2\npressure = 6"))
    assert case["mesh/element_ids"].tolist() == [2, 3]
    assert case["material/young"].ravel().tolist() == [1000, 3000]
    np.testing.assert_allclose(case["loads/forces"].reshape(-1, 3)[right[1][0, 12:16], 2], -2)


def test_a_number_that_two_arrays_give_to_different_cells_is_ambiguous():
    meshio.Mesh(*bar("hexahedron"), cell_data={"a": [[1], [2]], "b": [[2], [1]]}).write("bar.vtu")
    assert "'2' is ambiguous: there are 'a 2', 'b 2'" in refusal("plan", problem(STIFFER + "2"))
    assert understood(problem(STIFFER + "'b 2'"))["material/young"].ravel().tolist() == [3000, 1000]


@pytest.mark.parametrize(
    "form, old, new, cause",
    [
        ("raw", b"ZLib", b"LZ4", "compressed by 'vtkLZ4DataCompressor'"),
        ("raw", b"x\x9c", b"xx", "compressed data are damaged"),
        ("raw", b'Points="12"', b'Points="13"', "the array of points: it holds 288 bytes"),
        ("raw", b'Cells="2"', b'Cells="199999999"', "expands too far"),
        ("raw", b'Cells="2"', b'Cells="200000001"', "must be from 1 to 200000000"),
        ("raw", b'offset="0 ', b'offset="9999 ', "its offset does not lie in the appended data"),
        ("binary", b"eJ", b"e?", "not base64"),
        ("ascii", b"</Piece>", b"</Piece><Piece/>", "it has 2 pieces"),
        ("ascii", b"</Cells>", b"", "not well-formed XML"),
        ("ascii", b"UnstructuredGrid", b"PolyData", "it holds VTK's 'PolyData'"),
        ("ascii", b"\n12 12\n", b"\n12 14\n", "cell 1 is a pyramid"),
        ("ascii", b"\n12 12\n", b"\n12 10\n", "cell 1 is a 4-node tetrahedron (VTK type 10), but lists 8"),
        ("ascii", b"\n12 12\n", b"\n23 23\n", "only points, lines and surfaces"),
        ("ascii", b"\n0 1 2", b"\n0 1 12", "cell 0 has point 12, but the points run from 0 to 11"),
        ("ascii", b"\n8 16\n", b"\n16 8\n", "the offset of cell 1 is 8"),
        ("ascii", b'"types"', b'"kinds"', "it lacks the array 'types'"),
    ],
)
def test_refusals(form, old, new, cause):
    points, blocks = bar("hexahedron")
    write_as_vtk(points, table(blocks), 12, form, packed=True)
    Path("bar.vtu").write_bytes(Path("bar.vtu").read_bytes().replace(old, new))
    message = refusal("plan", problem())
    assert cause in message and "bar.vtu" in message


def test_one_wedge_that_is_inside_out_is_refused():
    points, blocks = bar("wedge")
    rows = table(blocks)
    rows[2] = np.roll(rows[2], 3)
    write_as_vtk(points, rows, 13)
    assert "element 2 " in refusal("plan", problem())


@pytest.mark.parametrize("name", ["my part's.mesh", "folder/bar.vtk", "bar.xdmf", "bar.med", "bar.bdf", "ansys.msh"])
def test_the_advice_on_converting_works_as_printed(name, monkeypatch):
    Path("folder").mkdir()
    points, blocks = bar("tetra")
    meshio.write_points_cells(name, points, {"tetra": table(blocks)}, **({"binary": False} if ".msh" in name else {}))
    command = re.search("meshio convert .*", refusal("plan", problem(mesh=name)))[0]
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    subprocess.run(command, shell=True, check=True)
    case = understood(problem(mesh=Path(name).with_suffix(".vtu")))
    np.testing.assert_array_equal(case["mesh/elements"], table(blocks))
