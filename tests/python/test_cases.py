import pickle
from dataclasses import fields, replace

import h5py
import numpy as np
import pytest

import fempinn


def stored(case):
    fempinn.write_case(case, "stored.h5")
    data = {}
    with h5py.File("stored.h5") as file:
        file.visititems(lambda name, item: data.update({name: item[()]}) if isinstance(item, h5py.Dataset) else None)
        return data | dict(file["settings"].attrs)


def test_a_case_is_written_in_the_documented_layout_and_read_back(beam):
    nodes, rng = len(beam.mesh.nodes), np.random.default_rng(0)
    case = replace(
        beam,
        material="neo-hookean",
        displacement=1e-3 * beam.fixed,
        pressure=rng.normal(size=(8, len(beam.mesh.elements), 6)),
        inputs=rng.normal(size=(8, 2, nodes)),
        observed_displacement=np.where(beam.fixed, np.nan, rng.normal(size=(8, nodes, 3))),
        observed_stress=rng.normal(size=(8, nodes, 6)),
    )
    data = stored(case)
    for name, path in [("young", "material/young"), ("forces", "loads/forces"), ("inputs", "inputs")]:
        np.testing.assert_array_equal(data[path], getattr(case, name), strict=True)
    assert data["channels"] == 4

    again = pickle.loads(pickle.dumps(fempinn.read_case("stored.h5")))
    np.testing.assert_array_equal(again.mesh.elements, case.mesh.elements)
    for entry in fields(case)[1:]:
        np.testing.assert_equal(getattr(again, entry.name), getattr(case, entry.name), err_msg=entry.name)


LAYOUTS = {
    "lists": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "float32": lambda a: a.astype(np.float32),
    "float16": lambda a: a.astype(np.float16),
    "int16": lambda a: a.astype(np.int16),
    "big-endian": lambda a: a.astype(">f8"),
    "reversed": lambda a: a[..., ::-1].copy()[..., ::-1],
    "every other": lambda a: np.repeat(a, 2, axis=0)[::2],
    "read-only": lambda a: np.broadcast_to(a, a.shape),
    "unaligned": lambda a: np.rec.fromarrays([np.zeros(a.shape, np.int8), a])["f1"],
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_arrays_may_have_any_type_order_and_strides(beam, layout):
    rng = np.random.default_rng(1)
    mesh = [np.round(8 * beam.mesh.nodes), beam.mesh.elements.astype(float)]
    arrays = {
        "young": rng.integers(1, 999, beam.young.shape).astype(float),
        "fixed": beam.fixed.astype(float),
        "forces": rng.integers(-9, 9, beam.forces.shape).astype(float),
        "inputs": rng.integers(-9, 9, (8, 2, 1, len(mesh[0]))).astype(float),
    }
    expected = stored(fempinn.Case(fempinn.Mesh(*mesh), poisson=0.3, **arrays))
    arrays = {name: layout(values) for name, values in arrays.items()}
    np.testing.assert_equal(stored(fempinn.Case(fempinn.Mesh(*map(layout, mesh)), poisson=0.3, **arrays)), expected)


def test_a_table_may_count_from_one_and_have_ids(beam):
    ids = 100 + 7 * np.arange(16)
    table = np.column_stack([ids, beam.mesh.elements + 1])
    mesh = pickle.loads(pickle.dumps(fempinn.Mesh(beam.mesh.nodes, table)))
    np.testing.assert_array_equal(mesh.elements, beam.mesh.elements)
    np.testing.assert_array_equal(mesh.element_ids, ids)
    with pytest.raises(ValueError, match="read-only"):
        mesh.nodes[0] = 1
    table[2, 1:] = np.roll(table[2, 1:], 4)
    with pytest.raises(fempinn.InputError, match="element 114 is inverted"):
        fempinn.Mesh(beam.mesh.nodes, table)
    with pytest.raises(fempinn.InputError, match="has node 45, which is out of range"):
        fempinn.Mesh(beam.mesh.nodes, table, index_base=0)


def test_a_masked_observation_is_absent(beam):
    measured = np.ma.masked_greater(np.broadcast_to(beam.mesh.nodes, (8, 45, 3)), 2)
    written = stored(replace(beam, observed_displacement=measured))["observations/displacement"]
    np.testing.assert_array_equal(np.isnan(written), measured.mask)


@pytest.mark.parametrize(
    "change, message",
    [
        (
            {"forces": np.ones((3, 45))},
            r"forces has the shape \[3, 45\]; expected \[N, 3\] or \[S, N, 3\], with N = 45",
        ),
        ({"forces": np.ones((0, 45, 3))}, r"forces has the shape \[0, 45, 3\]"),
        ({"forces": np.ones((5, 45, 3))}, "the numbers of samples differ"),
        ({"forces": np.ones((45, 3), complex)}, "forces must hold real numbers"),
        ({"young": [[1, 2], [3]]}, "young is not an array"),
        ({"young": "steel"}, "young must hold real numbers"),
        ({"young": -1}, "Young's modulus must be positive"),
        ({"poisson": None}, "poisson is missing"),
        ({"fixed": np.full((45, 3), np.nan)}, "fixed is NaN in row 0"),
        ({"fixed": np.zeros((45, 3)), "displacement": np.ones((45, 3))}, "leaves that displacement free"),
        ({"material": "neo-hokean"}, "did you mean 'neo-hookean'"),
        ({"settings": {"stesp": 1}}, "did you mean 'steps'"),
    ],
)
def test_a_bad_case_is_refused_and_leaves_no_file(beam, tmp_path, change, message):
    with pytest.raises(fempinn.InputError, match=message):
        fempinn.write_case(replace(beam, **change), "bad.h5")
    assert not list(tmp_path.iterdir())


def test_what_a_reader_passes_over_is_a_warning_and_the_file_is_closed(beam):
    fempinn.write_case(beam, "case.h5")
    with h5py.File("case.h5", "r+") as file:
        file["temperature"] = 20.0
    with pytest.warns(fempinn.FempinnWarning, match="/temperature is not part of a case"):
        case = fempinn.read_case("case.h5")
    h5py.File("case.h5", "w").close()
    np.testing.assert_array_equal(case.forces, beam.forces)
