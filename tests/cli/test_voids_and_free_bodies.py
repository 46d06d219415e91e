"""Voids, loose islands, dangling voxels and bodies that balanced loads leave free."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import CORNERS, TINY, beam, changed, fempinn, read, refusal, summary, write

FAULTS = Path(__file__).parent / "faults"
SOLID = 1000.0


def solved(data):
    fempinn("solve", write(data), "-o", "solved.h5", "--threads", 1)
    return read("solved.h5")


def assert_near(actual, expected, share=1e-6):
    np.testing.assert_allclose(actual, expected, atol=share * np.abs(expected).max(), rtol=0)


def block(cells, solid=None):
    """Unit cubes clamped at x = 0, with no load. Only the `solid` cells have a modulus."""
    data = beam(cells, 1)
    young = np.full(cells, SOLID) if solid is None else SOLID * solid
    return data | {"material/young": young.ravel(), "loads/forces": np.zeros(data["mesh/nodes"].shape)}


def node_at(data, *point):
    return int(np.flatnonzero((data["mesh/nodes"] == point).all(1))[0])


def with_force(data, point, force):
    forces = data["loads/forces"].copy()
    forces[node_at(data, *point)] += force
    return data | {"loads/forces": forces}


def without_voids(data, kept):
    return data | {"mesh/elements": data["mesh/elements"][kept], "material/young": data["material/young"][kept]}


def porous():
    """A bar along y = z = 0 with a load on its tip, a voxel that dangles from its edge, and a loose voxel."""
    solid = np.zeros((4, 4, 2))
    solid[:, 0, 0] = solid[2, 1, 1] = solid[2, 3, 0] = 1
    return with_force(block((4, 4, 2), solid), (4, 0, 0), [1, 2, 3])


def pulled(cells=(4, 2, 2)):
    """A bar with no support, under a stress xx of 1/3 whose nodal forces have five digits."""
    data = block(cells)
    x, y, z = data["mesh/nodes"].T
    area = np.where(y % cells[1] == 0, 0.5, 1) * np.where(z % cells[2] == 0, 0.5, 1)
    data["loads/forces"][:, 0] = np.where(x == 0, -np.round(area / 3, 5), (x == cells[0]) * area / 3)
    return data | {"supports/fixed": None}


def fault(*names):
    for name in names:
        shutil.copy(FAULTS / name, name)
    done = fempinn("solve", names[0], "-o", "solved.h5")
    return read("solved.h5"), done.stdout + done.stderr


def test_a_modulus_of_zero_is_void():
    results, text = fault("zero-modulus.toml", "strut.msh")
    is_solid = results["modulus"][0] > 0
    assert f"{(~is_solid).sum()} elements" in text
    in_strut = np.isin(np.arange(len(results["mesh/nodes"])), results["mesh/elements"][is_solid])
    assert_near(results["stress"][0, :, 2], 1.0 * in_strut)
    assert_near(results["element_stress"][0, :, 2], 1.0 * is_solid)


def test_a_stray_voxel_is_left_out():
    results, text = fault("stray-voxel.toml", "stray-voxel.msh")
    assert "1 island of 1 element" in text
    assert_near(results["displacement"][0, :, 2], -0.001 * (results["mesh/nodes"][:, 2] == 1))


def test_a_balanced_deck_needs_no_support():
    results, _ = fault("free-body.inp")
    assert_near(results["stress"][0], np.tile([4, 0, 0, 0, 0, 0], (12, 1)))
    assert_near(results["displacement"][0], (results["mesh/nodes"] - [1, 0.5, 0.5]) * [4e-3, -1.2e-3, -1.2e-3])
    assert not results["reaction"].any()


@pytest.mark.parametrize("support", ["none", "one face along x", "one node"])
def test_forces_of_five_digits_are_balanced(support):
    data = pulled()
    nodes = data["mesh/nodes"]
    centre = np.array([2 if support == "none" else 0, 1, 1])
    if support == "one face along x":
        data["supports/fixed"] = np.uint8((nodes[:, :1] == 0) & np.array([True, False, False]))
    elif support == "one node":
        data["supports/fixed"] = np.repeat(np.uint8((nodes == centre).all(1))[:, None], 3, 1)
    results = solved(data)
    assert_near(results["displacement"][0], (nodes - centre) * [1, -0.25, -0.25] / 3 / SOLID, 2e-4)
    assert_near(results["von_mises"][0], np.full(len(nodes), 1 / 3), 2e-4)


def test_unbalanced_loads_are_refused_with_the_motion():
    message = refusal("solve", write(with_force(pulled(), (2, 1, 1), [0, 0.01, 0])))
    assert "free to translate along x, y, z" in message and "not in balance" in message
    message = refusal("solve", write(with_force(porous(), (2, 2, 2), [0, 0, 1])))
    assert "rotate about x" in message


def test_large_deformation_takes_voids_but_no_free_motion():
    rubber = {"material@model": "neo-hookean"}
    assert "free to translate" in refusal("solve", write(pulled() | rubber))
    data = porous() | rubber
    data["material/young"].reshape(4, 4, 2)[2, 1, 1] = 0
    data["loads/pressure"] = changed(np.zeros((32, 6)), (24, 1), 1)
    bar = without_voids(data, np.arange(0, 32, 8)) | {"loads/pressure": data["loads/pressure"][::8]}
    assert_near(solved(data)["displacement"], solved(bar)["displacement"])
    data["loads/pressure"][1, 2] = 1
    assert "face S3 of element 1, which is a void" in refusal("solve", write(data))


def test_a_force_that_only_voids_hold_is_refused_by_name():
    data = porous()
    message = refusal("solve", write(with_force(data, (4, 4, 2), [0, 1, 0])))
    assert f"node {node_at(data, 4, 4, 2)} (y)" in message and "only voids" in message
    assert "no body" in refusal("solve", write(data | {"material/young": 0.0}))


@pytest.mark.parametrize("corner", [(1, 1, 0), (1, 1, 1)], ids=["edge", "corner"])
def test_a_dangling_voxel_is_the_limit_of_soft_voids(corner):
    solid = np.zeros((2, 2, 2))
    solid[0, 0, 0] = solid[corner] = 1
    data = with_force(block((2, 2, 2), solid), (1, 0, 1), [1, 2, 3])
    found = solved(data)
    limit = solved(data | {"material/young": SOLID * np.maximum(solid.ravel(), 1e-7)})
    assert_near(found["element_stress"], limit["element_stress"], 1e-4)
    on_cube = [node_at(data, *point) for point in CORNERS]
    assert_near(found["displacement"][:, on_cube], limit["displacement"][:, on_cube], 1e-4)
    assert not found["reaction"][0, data["mesh/nodes"][:, 0] > 0].any()


def test_a_dangling_voxel_follows_its_support_without_turning():
    data = porous()
    shift = np.array([1.0, 2.0, 3.0])
    results = solved(data | {"loads/forces": None, "supports/displacement": data["supports/fixed"] * shift})
    attached = np.unique(data["mesh/elements"][results["modulus"][0] > 0])
    assert len(attached) == 26
    assert_near(results["displacement"][0, attached], np.tile(shift, (26, 1)))


def test_random_voxels_are_the_limit_of_soft_voids():
    cells = (7, 7, 7)
    solid = np.random.default_rng(5).random(cells) < 0.2
    solid[:, 3, 3] = True
    data = with_force(block(cells, solid), (7, 3, 3), [1, 0.1, 0])
    found = solved(data)
    assert "rigid motions free" in fempinn("solve", "case.h5").stdout
    limit = solved(data | {"material/young": SOLID * np.maximum(solid.ravel(), 1e-9)})
    assert_near(found["element_stress"], limit["element_stress"], 1e-4)
    assert np.abs(found["displacement"]).max() < 2 * np.abs(limit["displacement"]).max()
    # The displacement that is written has the strain that was solved for.
    held = {"supports/fixed": np.ones_like(data["supports/fixed"]), "supports/displacement": found["displacement"][0]}
    assert_near(solved(data | held)["element_stress"] * (found["modulus"] > 0)[..., None], found["element_stress"])


def varying():
    data = porous()
    young = np.tile(data["material/young"], (4, 1))
    young[1:3, [2, 10, 18]] = SOLID
    young[2] *= 2
    return data | {"material/young": young}


def test_solve_takes_voids_that_differ_by_sample():
    data = varying()
    together = solved(data)
    assert list(together["samples"]) == [0, 1, 2, 3]
    for sample, young in enumerate(data["material/young"]):
        alone = solved(data | {"material/young": young})
        for name in "displacement", "stress", "modulus":
            assert_near(together[name][sample], alone[name][0])
    report = summary("solve", write(data))
    assert report["samples"] == 4 and report["error_bound"] == together["error_bound"].max()
    data["material/young"][3, 24] = 0
    assert "sample 3: the force at node" in refusal("solve", write(data))


def test_a_model_is_for_one_body():
    assert "sample 1: element 2 is solid" in refusal("run", write(varying()), *TINY)
    fempinn("run", write(beam()), *TINY, "-o", "model.h5")
    write(beam() | {"material/young": changed(beam()["material/young"], (2, 5), 0)})
    assert "sample 2: element 5 is a void" in refusal("predict", "model.h5", "case.h5")


def test_run_and_predict_on_a_porous_body():
    data = porous()
    data["material/young"] = data["material/young"] * np.random.default_rng(0).uniform(1, 2, (5, 32))
    expected = solved(data)
    assert summary("plan", "case.h5", *TINY)["arena_bytes"] == summary("run", "case.h5", *TINY)["arena_bytes"]
    assert read("case.results.h5")["mesh/elements"].shape == (32, 8)
    fempinn("predict", "case.results.h5", "case.h5", "--tolerance", 1e-8, "-o", "predicted.h5")
    for name in "displacement", "stress", "reaction", "modulus":
        assert_near(read("predicted.h5")[name], expected[name])
    fempinn("export", "case.results.h5", "case.vtu")


def test_inverse_leaves_voids_out():
    data = block((3, 2, 2))
    data["material/young"][5] = 0
    data = with_force(data, (3, 0, 0), [1, 2, 3])
    expected = solved(data)["displacement"]
    guess = {"material/young": 3 * data["material/young"], "settings@formulation": "inverse"}
    fempinn("run", write(data | guess | {"observations/displacement": expected}), "--threads", 1)
    assert_near(read("case.results.h5")["young"], data["material/young"], 1e-4)
    fempinn("predict", "case.results.h5", "case.h5", "-o", "predicted.h5")
    assert_near(read("predicted.h5")["displacement"], expected, 1e-4)
