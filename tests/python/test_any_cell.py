import pickle
from dataclasses import replace
from pathlib import Path

import meshio
import numpy as np
import pytest
from cell_meshes import CELLS, bar, stretch, table

import fempinn

MEDIT = Path(__file__).parents[3] / "shared/meshes/matrix-fiber.mesh"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(meshio._mesh.topological_dimension, "wedge15", 3)  # meshio 5.3.5 has left it out.


def as_lists(sets):
    return {name: rows.tolist() for name, rows in sets.items()}


@pytest.mark.parametrize("cells", CELLS)
def test_a_case_of_any_cell_is_solved_pickled_and_stored(cells):
    points, blocks = bar(cells)
    rows = table(blocks)
    mesh = fempinn.Mesh(points, np.column_stack([10 + np.arange(len(rows)), np.where(rows < 0, -1, rows + 1)]))
    fixed, displacement = stretch(points)
    case = fempinn.Case(mesh, young=1000, poisson=0.25, fixed=fixed, displacement=displacement)
    fempinn.write_case(case, "case.h5")

    for copy in [pickle.loads(pickle.dumps(case)), fempinn.read_case("case.h5")]:
        results = fempinn.solve(copy, "results.h5", threads=1, tolerance=1e-8)
        for found in [results, pickle.loads(pickle.dumps(results)), fempinn.read_results("results.h5")]:
            np.testing.assert_array_equal(found.mesh.elements, rows)
            np.testing.assert_array_equal(found.mesh.element_ids, mesh.element_ids)
            np.testing.assert_allclose(found.displacement[0], points * [0.002, -0.0005, -0.0005], atol=1e-9)
            np.testing.assert_allclose(found.von_mises, 2, rtol=1e-5)


@pytest.mark.parametrize("cells", CELLS)
def test_a_meshio_mesh_keeps_its_solids_and_groups(cells):
    points, (left, right) = bar(cells)
    first, count = len(left[1]), len(left[1]) + len(right[1])
    source = meshio.Mesh(
        points,
        [("line", [[0, 1]]), left, ("triangle", [[0, 1, 2], [1, 2, 3]]), right],
        cell_data={
            "phase": [[7], [1] * first, [7, 1], [2] * (count - first)],
            "density": [[0.5], [1] * first, [1, 1], [1] * (count - first)],
        },
        point_sets={"pin": [3, 1]},
        cell_sets={"last": [None, [], [1], [count - first - 1]]},
    )
    for mesh in [fempinn.Mesh(source), pickle.loads(pickle.dumps(fempinn.Mesh(source)))]:
        np.testing.assert_array_equal(mesh.elements, table([left, right]))
        assert as_lists(mesh.element_sets) == {
            "last": [count - 1],
            "phase 1": list(range(first)),
            "phase 2": list(range(first, count)),
        }
        assert as_lists(mesh.node_sets) == {
            "pin": [1, 3],
            "last": [1, 2, 3],
            "phase 1": [1, 2, 3],
            "phase 7 (curve)": [0, 1],
            "phase 7 (surface)": [0, 1, 2],
        }


def test_gmsh_groups_are_named_and_a_repeated_cell_is_one_element():
    points, (left, right) = bar("hexahedron")
    tags = [[1], [1], [1], [2]]
    meshio.Mesh(
        points,
        [("quad", [[0, 3, 7, 4]]), right, left, right],
        cell_data={"gmsh:physical": tags, "gmsh:geometrical": tags},
        field_data={"wall": [1, 2], "all": [1, 3]},
    ).write("bar.msh", "gmsh22")
    mesh = fempinn.Mesh(meshio.read("bar.msh", "gmsh"))
    np.testing.assert_array_equal(mesh.elements, table([right, left]))
    assert as_lists(mesh.element_sets) == {"all": [0, 1], "volume 1": [0, 1], "volume 2": [0]}
    assert as_lists(mesh.node_sets) == {"wall": [0, 3, 4, 7], "surface 1": [0, 3, 4, 7]}


def test_the_families_of_a_med_file_give_its_groups():
    points, blocks = bar("wedge+hexahedron")
    source = meshio.Mesh(points, blocks, {"point_tags": np.arange(12) // 10}, {"cell_tags": [[0, -1], [-2]]})
    source.point_tags, source.cell_tags = {1: ["tip"]}, {-1: ["steel"], -2: ["steel", "end"]}
    source.write("bar.med")
    mesh = fempinn.Mesh(meshio.read("bar.med"))
    assert mesh.node_sets["tip"].tolist() == [10, 11]
    assert len(mesh.element_sets["steel"]) == 2
    np.testing.assert_array_equal(mesh.elements[mesh.element_sets["end"]], blocks[1][1])


def test_wedges_in_the_order_of_vtk_are_taken():
    points, ((_, wedges), hexahedra) = bar("wedge+hexahedron")
    mesh = fempinn.Mesh(meshio.Mesh(points, [("wedge", wedges[:, [0, 2, 1, 3, 5, 4]]), hexahedra]))
    np.testing.assert_array_equal(np.sort(mesh.elements), np.sort(table([("wedge", wedges), hexahedra])))


def test_what_cannot_be_a_mesh_is_refused():
    points, blocks = bar("tetra")
    for cells, cause in [({"pyramid": [range(5)]}, "has pyramid cells"), ({"quad": [range(4)]}, "no solid.*quad")]:
        with pytest.raises(fempinn.InputError, match=cause):
            fempinn.Mesh(meshio.Mesh(points, cells))
    with pytest.raises(fempinn.InputError, match=r"node_sets\['top'\] must hold whole numbers from 0 to 11"):
        fempinn.Mesh(points, table(blocks), node_sets={"top": [12]})
    with pytest.raises(TypeError, match="nodes and elements"):
        fempinn.Mesh(points)


@pytest.mark.skipif(not MEDIT.exists(), reason=f"{MEDIT} is absent")
def test_two_phases_of_a_medit_mesh_lie_between_the_bounds_of_reuss_and_voigt():
    mesh = fempinn.Mesh(meshio.read(MEDIT))
    assert mesh.element_sets.keys() == {"medit:ref 1", "medit:ref 2"}
    young = np.ones(len(mesh.elements))
    young[mesh.element_sets["medit:ref 2"]] = 10
    x = mesh.nodes[:, :1] - mesh.nodes[:, 0].min()
    ends = np.isclose(x, 0) | np.isclose(x, x.max())
    case = fempinn.Case(mesh, young=young, poisson=0, fixed=ends.repeat(3, 1), displacement=ends * x * [1e-3, 0, 0])
    energy = fempinn.solve(case, threads=1).element_energy[0]

    volumes = fempinn.solve(replace(case, young=1), threads=1).element_energy[0]
    assert 1 / np.average(1 / young, weights=volumes) < energy.sum() / volumes.sum()
    assert energy.sum() / volumes.sum() <= np.average(young, weights=volumes) * (1 + 1e-6)
