"""A case means the same however it is stored."""

import h5py
import numpy as np
import pytest
from support import assert_same, beam, changed, fempinn, read, refusal, summary, understood, with_inputs, write


def test_import_keeps_every_dataset():
    data = beam()
    rng = np.random.default_rng(0)
    data |= {
        "material/poisson": rng.uniform(0.1, 0.4, 12),
        "supports/displacement": rng.normal(size=(5, 36, 3)) * data["supports/fixed"],
        "inputs": rng.normal(size=(5, 2, 36)),
        "observations/displacement": changed(rng.normal(size=(5, 36, 3)), 2, np.nan),
        "observations/stress": rng.normal(size=(5, 36, 6)),
        "mesh/node_ids": 10 * np.arange(36) + 7,
        "settings@steps": 7,
        "settings@learning_rate": 0.125,
        "settings@network": "cnn",
    }
    assert_same(understood(write(data)), data)
    with h5py.File("understood.h5") as file:
        assert file.attrs["format_version"] == 1


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i2", ">i4", "i8", np.longdouble])
def test_storage_types(dtype):
    data = beam()
    stored = {name: np.asarray(values, dtype) if np.ndim(values) else values for name, values in data.items()}
    assert_same(understood(write(stored)), data)


@pytest.mark.parametrize("compression", ["gzip", "lzf"])
@pytest.mark.parametrize("transposed", [False, True])
def test_compression(compression, transposed):
    data = beam(cells=(6, 4, 4), samples=70)
    stored = {name: np.transpose(values) for name, values in data.items()} if transposed else data
    assert_same(understood(write(stored, compression=compression, shuffle=True, fletcher32=True)), data)


def test_booleans_of_numpy_and_julia():
    data = beam()
    assert_same(understood(write(data | {"supports/fixed": data["supports/fixed"] != 0})), data)
    with h5py.File("case.h5", "a") as file:
        del file["supports/fixed"]
        bits = h5py.h5t.STD_B8LE
        dataset = h5py.h5d.create(file["supports"].id, b"fixed", bits, h5py.h5s.create_simple((36, 3)))
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, data["supports/fixed"], bits)
    assert_same(understood("case.h5"), data)


@pytest.mark.parametrize(
    ("name", "rearrange"),
    [
        ("mesh/nodes", np.transpose),
        ("mesh/nodes", lambda a: a[None]),
        ("mesh/elements", np.transpose),
        ("mesh/elements", lambda a: a + 1.0),
        ("material/young", np.transpose),
        ("material/young", lambda a: a[:, :, None]),
        ("material/poisson", lambda a: [[a]]),
        ("material/poisson", lambda a: np.full((12, 1), a)),
        ("supports/fixed", lambda a: -2.5 * a.T),
        ("loads/forces", np.transpose),
        ("loads/forces", lambda a: a.transpose(0, 2, 1)),
        ("loads/forces", lambda a: a.transpose(1, 2, 0)[:, None]),
    ],
)
def test_one_array_rearranged(name, rearrange):
    data = beam()
    assert_same(understood(write(data | {name: rearrange(data[name])})), data)


@pytest.mark.parametrize(("cells", "samples"), [((3, 2, 2), 3), ((3, 2, 2), 12), ((2, 2, 2), 8), ((3, 3, 1), 32)])
@pytest.mark.parametrize("ids", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_equal_extents_follow_the_rest_of_the_file(cells, samples, ids, reverse):
    data = beam(cells, samples)
    stored = dict(data)
    if ids:
        data["mesh/element_ids"] = 1000 - 3 * np.arange(np.prod(cells))
        stored["mesh/elements"] = np.column_stack([data["mesh/element_ids"], data["mesh/elements"] + 1])
    if reverse:
        stored = {name: np.transpose(values) for name, values in stored.items()}
    assert_same(understood(write(stored)), data)


def test_equal_extents_in_a_file_of_mixed_habits():
    data = beam(samples=3)
    write(data | {"mesh/nodes": data["mesh/nodes"].T})
    assert "/loads/forces has the shape [3, 36, 3], in which the axes cannot be told" in refusal("solve", "case.h5")


@pytest.mark.parametrize(("samples", "channels"), [(5, 2), (5, 1), (1, 4), (4, 4)])
@pytest.mark.parametrize("flat_axis", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_inputs(samples, channels, flat_axis, reverse):
    data = with_inputs(samples, channels)
    del data["settings@formulation"]
    stored = data | {"inputs": data["inputs"][:, :, None]} if flat_axis else data
    if reverse:
        stored = {name: np.transpose(values) for name, values in stored.items()}
    np.testing.assert_array_equal(understood(write(stored))["inputs"], data["inputs"], strict=True)


def test_element_ids_may_be_any_numbers():
    data = beam()
    table = np.column_stack([np.linspace(-1, 1, 12), data["mesh/elements"]])
    assert_same(understood(write(data | {"mesh/elements": table})), data)


def with_unused_nodes(before, after):
    data = beam()
    for name, axis in [("mesh/nodes", 0), ("supports/fixed", 0), ("loads/forces", 1)]:
        data[name] = np.pad(data[name], [(0, 0)] * axis + [(before, after), (0, 0)])
    data["mesh/elements"] += before
    return data


@pytest.mark.parametrize(("before", "after", "base"), [(0, 2, 0), (2, 0, 1)])
def test_index_base_with_unused_nodes(before, after, base):
    data = with_unused_nodes(before, after)
    assert_same(understood(write(data | {"mesh/elements": data["mesh/elements"] + base})), data)


@pytest.mark.parametrize("owner", ["mesh/elements", "mesh", "/"])
@pytest.mark.parametrize("base", [0, 1])
def test_index_base_settles_what_the_numbers_do_not(owner, base):
    data = with_unused_nodes(1, 1)
    stored = data | {"mesh/elements": data["mesh/elements"] + base}
    assert "index_base" in refusal("solve", write(stored))
    assert_same(understood(write(stored | {f"{owner}@index_base": float(base)})), data)


def test_names_and_strings_of_any_kind():
    data = beam()
    stored = {name.title(): values for name, values in data.items()} | {
        "Material@model": np.bytes_("Linear  "),
        "settings@Network": np.array([b"CNN"], "S8"),
        "settings@optimizer": np.array(["adam"], h5py.string_dtype()),
        "settings@steps": np.array([[600.0]]),
        "settings@learning-rate": np.float32(0.01),
        "settings@tf32": False,
    }
    settings = {"network": "cnn", "optimizer": "adam", "steps": 600, "learning_rate": 0.01, "tf32": "false"}
    assert_same(understood(write(stored)), data | {f"settings@{name}": value for name, value in settings.items()})


@pytest.mark.parametrize("struct", ["", "problem/"])
def test_matlab_file(struct):
    data = beam(samples=3)
    fields = data | {"mesh/elements": data["mesh/elements"] + 1, "mesh/index_base": 1, "material/model": "linear"}
    fields |= {"settings/steps": 50, "settings/network": "cnn"}
    with h5py.File("case.mat", "w", userblock_size=512) as file:
        file["#refs#/a"] = np.zeros(2, np.uint64)
        for name, value in fields.items():
            text = isinstance(value, str)
            values = np.array([ord(c) for c in value], np.uint16) if text else np.asarray(value, float)
            dataset = file.create_dataset(struct + name, data=np.atleast_2d(values).T, compression="gzip")
            dataset.attrs["MATLAB_class"] = np.bytes_("char" if text else "double")
            dataset.parent.attrs["MATLAB_class"] = np.bytes_("struct")
        file.create_dataset(struct + "inputs", data=np.zeros(2, np.uint64)).attrs["MATLAB_empty"] = np.uint8(1)
    with open("case.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_same(understood("case.mat"), data | {"settings@steps": 50, "settings@network": "cnn"})


@pytest.mark.parametrize("elsewhere", [np.nan, 7])
def test_displacements_count_only_where_fixed(elsewhere):
    data = beam()
    given = np.where(data["supports/fixed"], 0.5, elsewhere)
    notes = summary("import", write(data | {"supports/displacement": given}), "out.h5")["notes"]
    np.testing.assert_array_equal(read("out.h5")["supports/displacement"], 0.5 * data["supports/fixed"])
    assert len(notes) == (elsewhere == 7)


def test_other_datasets_are_named():
    done = fempinn(
        "import", write(beam() | {"material/density": 7800, "truth": [1, 2], "mesh/node_sets": [0]}), "out.h5"
    )
    assert "/material/density is not part of a case" in done.stdout
    assert "/truth is not part of a case" in done.stdout
