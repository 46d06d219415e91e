"""A small file or a flag cannot ask for enormous arrays, and data that is only well compressed still opens."""

import zlib

import h5py
import numpy as np
import pytest
from support import TINY, beam, fempinn, refusal, summary, write

GOOD = beam()


def declare(file, name, shape, dtype="f8", zeros=False, **storage):
    """In place of any dataset of that name. It is never written, or with `zeros`, holds them in compressed chunks."""
    file.pop(name, None)
    if zeros:
        storage = {"chunks": (max(2**20 // int(np.prod(shape[1:])), 1), *shape[1:]), "compression": "gzip"}
    dataset = file.create_dataset(name, shape, dtype, **storage)
    if zeros:
        chunk = zlib.compress(np.zeros(dataset.chunks, dtype))
        for first in range(0, shape[0], dataset.chunks[0]):
            dataset.id.write_direct_chunk((first,) + (0,) * (len(shape) - 1), chunk)
    return dataset


def declaring(*arguments, **options):
    return lambda file: declare(file, *arguments, **options)


def mesh_of_zeros(file):
    declare(file, "mesh/nodes", (10**8, 3), "u1", zeros=True)
    declare(file, "mesh/elements", (10**8, 8), "u1", zeros=True)


def unwritten_samples(file):
    declare(file, "material/young", (10**7, 12), chunks=True, fillvalue=1)
    declare(file, "loads/forces", (10**7, 36, 3), chunks=True)


def matlab_text(file):
    declare(file, "settings/network", (10**7, 1), "u2").attrs["MATLAB_class"] = "char"


def long_attribute(file):
    file["material"].attrs["model"] = "x" * 10**6


def many_arrays(file):
    for name in "abcdefgh":
        declare(file, f"model/arrays/{name}", (2**23,), chunks=True)


def groups_that_multiply(file):
    group = file["model/arrays"]
    for _ in range(12):
        inner = group.create_group("inner")
        for link in range(20):
            group[f"link{link}"] = inner
        group = inner


def groups_in_a_ring(file):
    file["model/arrays/again"] = file["model/arrays"]


HUGE_CHUNK = {"chunks": (10**8, 3), "maxshape": (None, 3), "compression": "gzip"}
ENORMOUS_CASES = [
    (declaring("mesh/nodes", (10**12, 3), chunks=True), "declares 1000000000000 nodes, and the limit is 200000000"),
    (declaring("mesh/nodes", (2**40, 2**40), chunks=(1, 3)), "values, which is too many"),
    (declaring("mesh/nodes", (10**8, 3)), "/mesh/nodes declares the shape [100000000, 3], but the file stores"),
    (declaring("mesh/elements", (10**8, 8), chunks=(10**5, 8), compression=1), "/mesh/elements declares the shape"),
    (declaring("mesh/nodes", (10**8, 3), "u1", zeros=True), "too many for 12 elements"),
    (declaring("mesh/elements", (10**8, 8), "u1", zeros=True), "too many for 36 nodes"),
    (mesh_of_zeros, "first two rows are the same"),
    (declaring("mesh/nodes", (36, 3), **HUGE_CHUNK), "compressed chunks of 2.4e+09 bytes"),
    (declaring("mesh/nodes", (10**6, 3), chunks=(1, 1)), "declares 3e+06 chunks"),
    (declaring("mesh/node_ids", (10**10,), chunks=True), "expected [36]"),
    (declaring("loads/forces", (10**12, 36, 3), chunks=True), "samples, and the limit is 10000000"),
    (declaring("loads/forces", (10**7, 36, 3)), "/loads/forces declares the shape"),
    (declaring("supports/displacement", (10**7, 36, 3), "u1", zeros=True), "the numbers of samples differ"),
    (unwritten_samples, "ever written"),
    (declaring("inputs", (5, 10**8, 36), chunks=True), "channels, and the limit is 4096"),
    (declaring("settings/network", (), "S2000000000"), "a value of 2000000000 bytes"),
    (declaring("settings/steps", (10**10,)), "must be one value"),
    (matlab_text, "a value of 10000000 bytes"),
    (long_attribute, "a value of 1000000 bytes"),
]


@pytest.mark.parametrize(("change", "cause"), ENORMOUS_CASES, ids=[cause for _, cause in ENORMOUS_CASES])
def test_enormous_case(change, cause):
    with h5py.File(write(GOOD), "a") as file:
        change(file)
    message = refusal("solve", "case.h5")
    assert "case.h5" in message
    assert cause in message


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    fempinn("run", write(GOOD, folder / "case.h5"), *TINY)
    return (folder / "case.results.h5").read_bytes()


ENORMOUS_RESULTS = [
    ("predict", declaring("model/arrays/extra", (10**9,), chunks=True), "extra declares 1000000000 values"),
    ("predict", declaring("model/arrays/extra", (10**9,), "u1", zeros=True), "declares 1000000000 values, which"),
    ("predict", declaring("model/arrays/extra", (3, 3), **HUGE_CHUNK), "compressed chunks"),
    ("predict", many_arrays, "declares 8388608 values"),
    ("predict", groups_that_multiply, "links repeat this group"),
    ("predict", groups_in_a_ring, "nested too deeply"),
    ("predict", declaring("mesh/nodes", (10**8, 3)), "/mesh/nodes declares"),
    ("export", declaring("samples", (10**10,), chunks=True), "/samples declares"),
    ("export", declaring("samples", (10**6,)), "/samples must hold the numbers of different samples"),
    ("export", declaring("stress", (1, 10**9, 6), chunks=True), "/stress has the shape"),
    ("export", declaring("mesh/elements", (10**9, 8), chunks=True), "elements, and the limit is"),
]


@pytest.mark.parametrize(("command", "change", "cause"), ENORMOUS_RESULTS, ids=[row[2] for row in ENORMOUS_RESULTS])
def test_enormous_results(results, tmp_path, command, change, cause):
    (tmp_path / "results.h5").write_bytes(results)
    with h5py.File("results.h5", "a") as file:
        change(file)
    message = refusal(command, "results.h5", write(GOOD) if command == "predict" else "out.vtu")
    assert "results.h5" in message
    assert cause in message


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("run case.h5 --channels 5000", 2, "channels must be a whole number from 1 to 4096"),
        ("run case.h5 --depth 1e9", 2, "depth must be a whole number from 1 to"),
        ("run case.h5 --stages 65", 2, "stages must be a whole number from 1 to 64"),
        ("run case.h5 --batch 4294967297", 2, "batch must be a whole number from 1 to"),
        ("run case.h5 --steps 1e30", 2, "steps must be a whole number"),
        ("run case.h5 --threads 100000", 2, "threads must be a whole number from 0 to 1024"),
        ("run case.h5 --channels 4096 --depth 256 --memory 1GiB", 3, "does not fit"),
        ("example cantilever out.h5 --cells 2000 2000 2000", 2, "nodes, and the limit is 200000000"),
        ("example cantilever out.h5 --samples 1000000000", 2, "samples, and the limit is 10000000"),
        ("example bent out.h5 --cells 100 100 100 --samples 10000000", 2, "the limit is 1e+13 values"),
        ("example bent out.h5 --cells 60 60 60 --samples 10000000", 2, "but its disk has only"),
        ("example inclusion out.h5 --cells 30 30 30 --samples 10000000", 3, "of memory, but only"),
    ],
)
def test_enormous_flag(line, status, cause):
    write(GOOD)
    assert cause in refusal(*line.split(), status=status)


@pytest.mark.parametrize("sparse", [False, True])
def test_data_that_is_only_well_compressed(sparse):
    """More values than any file may declare for nothing, and beside them a dataset that is left at its fill value."""
    shape = (1300, 17**3, 3)
    data = beam(cells=(16, 16, 16), samples=1) | {"material/young": 1000.0, "loads/forces": None}
    with h5py.File(write(data), "a") as file:
        if sparse:
            forces = declare(file, "loads/forces", shape, "u1", chunks=(1, 1000, 3), compression="gzip")
        else:
            forces = declare(file, "loads/forces", shape, "u1", zeros=True)
        forces[:, -1, 2] = 1
        declare(file, "observations/displacement", (*shape[:1], 17**3, 3), "u1")
    # The case is read and checked before the setting is found not to suit it.
    assert "leaves none of its 1300 samples" in refusal("plan", "case.h5", "--held-out", 1300)


def test_a_small_dataset_may_be_left_at_its_fill_value():
    with h5py.File(write(GOOD), "a") as file:
        declare(file, "supports/displacement", (5, 36, 3), chunks=(1000, 36, 3), maxshape=(None, 36, 3), compression=1)
    assert summary("solve", "case.h5")["samples"] == 5
