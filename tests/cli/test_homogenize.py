"""The effective tensor of an image or a mesh, and its bounds."""

import base64
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from dense_cells import effective_tensor, hooke
from numpy.testing import assert_allclose, assert_array_equal
from problems import write_block, write_problem
from support import fempinn, read, refusal, summary

TWO = "[[material]]\nregion = 0\nyoung = 2\npoisson = 0.2\n[[material]]\nregion = 1\nyoung = 9\npoisson = 0.35\n"


def write_cell(labels, materials=TWO, image="", name="cell"):
    np.save(f"{name}.npy", labels)
    Path(f"{name}.toml").write_text(f'[image]\nfile = "{name}.npy"\n{image}\n{materials}')
    return f"{name}.toml"


def random_labels(shape=(3, 4, 5), count=2, seed=0):
    return np.random.default_rng(seed).integers(0, count, shape)


def bounds_of(found):
    name = "stiffness" if "stiffness" in found else "conductivity"
    return (np.array(found[name + ending]) for ending in ("_lower", "", "_upper"))


def assert_between(found, exact):
    lower, _, upper = bounds_of(found)
    rounding = 1e-12 * np.abs(exact).max() + 1e-18
    assert np.linalg.eigvalsh(exact - lower).min() >= -rounding
    assert np.linalg.eigvalsh(upper - exact).min() >= -rounding


@pytest.mark.parametrize("seed", range(36))
def test_the_bounds_hold_the_true_tensor(seed):
    random = np.random.default_rng(seed)
    is_scalar, has_pores, contrast = seed % 2 == 0, seed % 4 >= 2, [3, 1e3, 1e6][seed % 3]
    shape, spacing = random.integers(1 if seed % 5 == 0 else 3, 6, 3), random.choice([1, 1, 0.4, 2.5], 3)
    pores = random.uniform(0.2, 0.7) * has_pores
    labels = random.choice(4, shape, p=[pores, *(1 - pores) * random.dirichlet([2, 2, 2])])
    labels.flat[0] = 1
    moduli, ratios = [1.0, contrast**0.5, contrast], random.choice([-0.4, 0.1, 0.3, 0.48], 3)
    laws = [
        f"conductivity = {e}" if is_scalar else f"young = {e}\npoisson = {nu}"
        for e, nu in zip(moduli, ratios, strict=True)
    ]
    tensors = [e * np.eye(3) if is_scalar else hooke(e, nu) for e, nu in zip(moduli, ratios, strict=True)]
    materials = "".join(f"[[material]]\nregion = {k + 1}\n{law}\n" for k, law in enumerate(laws))
    problem = write_cell(labels, materials, f"void = 0\nspacing = {spacing.tolist()}")
    exact = effective_tensor(labels, [0 * tensors[0], *tensors], spacing)
    for tolerance in (0.3, 1e-4):
        found = summary("homogenize", problem, "--tolerance", tolerance)
        assert_between(found, exact)
        assert found["gap"] <= tolerance and found["voxels"] == labels.size


def test_a_uniform_cell_has_its_own_constants():
    found = summary("homogenize", write_cell(np.ones((7, 2, 3), bool)))
    assert_allclose(found["stiffness"], hooke(9, 0.35), rtol=1e-6, atol=1e-12)
    assert_allclose(
        found["engineering_constants"]["young"] + found["engineering_constants"]["poisson"],
        [9] * 3 + [0.35] * 3,
        rtol=1e-6,
    )
    assert [phase["fraction"] for phase in found["phases"]] == [0, 1]


@pytest.mark.parametrize("shape", [(37, 41, 43), (1, 75, 64), (40, 40, 40)], ids=str)
def test_iterations_do_not_grow_and_bits_do_not_depend_on_threads(shape):
    waves = np.indices(shape).T / shape[::-1]
    problem = write_cell((np.sin(2 * np.pi * waves).sum(axis=-1) > 0.5).T)
    one, three = (summary("homogenize", problem, "--threads", threads) for threads in (1, 3))
    assert one["stiffness_lower"] == three["stiffness_lower"]
    assert one["iterations"] <= 6 * 8


@pytest.mark.parametrize("law", ["young = 9\npoisson = 0.35", "conductivity = 9"])
def test_an_image_as_a_mesh_gives_the_same(law):
    """A modulus that depends on the position is more than the stencil takes."""
    labels = random_labels()
    materials = f"[[material]]\nregion = 0\n{law.replace('9', '2')}\n[[material]]\n{law}"
    voxels = summary("homogenize", write_cell(labels, materials), "--tolerance", 1e-9)
    mesh = summary("homogenize", write_cell(labels, materials.replace("= 9", '= "9 + 0 * x"')))
    assert "voxels" not in mesh and not any("outside its theory" in line for line in mesh["warnings"])
    assert_allclose(*(list(bounds_of(found))[1] for found in (mesh, voxels)), atol=1e-7)
    for ours, theirs in zip(mesh["phases"], voxels["phases"], strict=True):
        for key in ("fraction", "strain", "stress"):
            assert_allclose(ours[key], theirs[key], atol=1e-4)


def test_anisotropic_phases():
    labels, root = random_labels((3, 3, 2)), np.random.default_rng(1).normal(size=(6, 6))
    ply = np.round(root @ root.T + np.eye(6), 3)
    materials = f"[[material]]\nregion = 0\nelasticity = {ply.tolist()}\n[[material]]\nyoung = 9\npoisson = 0.35"
    assert_between(
        summary("homogenize", write_cell(labels, materials)), effective_tensor(labels, [ply, hooke(9, 0.35)])
    )


@pytest.mark.parametrize("cells", [(4,), (20,)], ids=str)
def test_a_mesh_of_layers(cells):
    write_block(cells)
    layers = "[[material]]\nconductivity = 1\nregion = { z = [0, 0.5] }\n[[material]]\nconductivity = 4\n"
    found = summary("homogenize", write_problem(layers + "[[support]]\non = { x = 0 }\ntemperature = 1"))
    assert_between(found, np.diag([2.5, 2.5, 1.6]))
    assert found["gap"] < 1e-4 and "not used" in found["notes"][0]


def vti_arrays(path):
    tree = ElementTree.parse(path)
    types = {"Float64": np.float64, "UInt8": np.uint8}
    arrays = {
        a.get("Name"): np.frombuffer(base64.b64decode(a.text)[8:], types[a.get("type")]) for a in tree.iter("DataArray")
    }
    return arrays | tree.find("ImageData").attrib


def test_local_fields_and_their_export():
    labels = random_labels()
    found = summary("homogenize", write_cell(labels, image="spacing = 0.5"), "--fields", "stress,displacement,modulus")
    stored = read("cell.homogenized.h5")
    assert_array_equal(stored["stiffness_upper"][0], found["stiffness_upper"])
    assert_array_equal(stored["fields/0/xy/modulus"], np.where(labels, 9, 2))
    assert_allclose(stored["fields/0/xy/stress"].mean(axis=(0, 1, 2)), found["stiffness"][3], atol=0.01)
    fempinn("export", "cell.homogenized.h5", "shear.vti", "--sample", 3)
    image = vti_arrays("shear.vti")
    assert (image["WholeExtent"], image["Spacing"]) == ("0 5 0 4 0 3", "0.5 0.5 0.5")
    assert_array_equal(image["stress"], stored["fields/0/xy/stress"].ravel())
    moved = image["displacement"].reshape(4, 5, 6, 3)
    assert_allclose(moved[:, :, -1] - moved[:, :, 0], np.broadcast_to([0, 1.25, 0], (4, 5, 3)), atol=1e-12)
    assert "no field heat_flux" in refusal("homogenize", "cell.toml", "--fields", "heat_flux")


def test_an_image_is_solved_between_supports_and_exported():
    labels = np.ones((4, 2, 3), int)
    labels[:, :, 1] = 0
    supports = '[[support]]\non = { z = "min" }\n[[support]]\non = { z = "max" }\ndisplacement = [0, 0, -0.08]'
    problem = write_cell(
        labels, f'[[material]]\nyoung = "100 * value"\npoisson = 0\n{supports}', "void = 0\nspacing = 2"
    )
    fempinn("solve", problem, "-o", "solved.h5")
    solved = read("solved.h5")
    assert solved["reaction"][0, solved["mesh/nodes"][:, 2] == 8, 2].sum() == pytest.approx(-16)
    fempinn("export", "solved.h5", "solved.vti")
    image = vti_arrays("solved.vti")
    assert_array_equal(image["vtkGhostType"] == 0, labels.ravel() == 1)
    assert_allclose(image["element_stress"][2::6], -labels.ravel(), atol=1e-7)


def write_family():
    for k in (1, 2, 10):
        np.save(f"scan{k}.npy", random_labels(seed=k))
    Path("family.toml").write_text('[image]\nfile = "scan*.npy"\n' + TWO.replace("0.35", "0.2"))
    return "family.toml"


def test_a_pattern_of_files_is_a_family():
    assert summary("homogenize", write_family())["samples"] == 3
    exact = [effective_tensor(random_labels(seed=k), [hooke(2, 0.2), hooke(9, 0.2)]) for k in (1, 2, 10)]
    assert_allclose(read("family.homogenized.h5")["stiffness"], exact, atol=1e-3)
    with Path("family.toml").open("a") as file:
        file.write("[[support]]\non = { x = 0 }\n[[load]]\nbody_force = [0, 0, 1]")
    fempinn("solve", "family.toml", "-o", "solved.h5")
    assert_array_equal(
        read("solved.h5")["modulus"], [np.where(random_labels(seed=k), 9, 2).ravel() for k in (1, 2, 10)]
    )


def test_the_plan_is_held_to_the_budget():
    problem = write_cell(random_labels((30, 30, 30)))
    assert summary("plan", problem)["voxels"] == 27000
    assert "--memory" in refusal("homogenize", problem, "--memory", "10MiB", status=3)


def test_a_path_of_mean_strains():
    """In shear, a uniform cell yields at 1 and then has the slope G H / (3 G + H)."""
    problem = write_cell(
        np.ones((2, 2, 2)), f"[[material]]\nyoung = 100\npoisson = 0\nyield_stress = {3**0.5}\nhardening = 50"
    )
    assert "--strains" in refusal("homogenize", problem)
    Path("path.csv").write_text("Shear test\n\nEXY;exx\n0,01;0\n0,06;0\n0,05;0\n")
    assert summary("homogenize", problem, "--strains", "path.csv")["steps"] == 3
    rows = np.genfromtxt("path.stresses.csv", delimiter=",", names=True)
    assert_allclose(rows["sxy"], [0.5, 1.5, 1], rtol=1e-6)
    assert_allclose(rows["c44"], [50, 12.5, 50], rtol=1e-6)


def test_a_hyperelastic_cell_gives_the_second_piola_stress_of_a_green_strain():
    """St Venant and Kirchhoff's law is Hooke's in those two, at any strain. Layers side by side share theirs."""
    law = 'model = "st-venant-kirchhoff"\npoisson = 0\n'
    labels = np.arange(8).reshape(2, 2, 2) // 4
    problem = write_cell(labels, f"[[material]]\n{law}young = 100\n[[material]]\nregion = 1\n{law}young = 300")
    assert "--strains" in refusal("homogenize", problem)
    Path("path.csv").write_text("exx,eyy,exy\n0,0,0\n0.3,-0.1,0\n0.3,0.1,0.4\n")
    fempinn("homogenize", problem, "--strains", "path.csv")
    rows = np.genfromtxt("path.stresses.csv", delimiter=",", names=True)
    assert_allclose([rows["sxx"], rows["syy"], rows["sxy"]], [[0, 60, 60], [0, -20, 20], [0, 0, 40]], atol=1e-5)
    assert_allclose([rows["c11"], rows["c33"], rows["c44"]], np.outer([200, 150, 100], np.ones(3)), rtol=1e-4)
    Path("path.csv").write_text("exx\n-0.6\n")
    assert "principal values above -0.5" in refusal("homogenize", problem, "--strains", "path.csv", "-o", "none.csv")


def porous_labels(seed):
    """Its opposite sides have other pores."""
    return (np.random.default_rng(seed).uniform(size=(4, 5, 6)) > 0.35).astype(int)


def first_tangent(problem):
    Path("path.csv").write_text("exx\n1e-7\n")
    found = summary("homogenize", problem, "--strains", "path.csv")
    row = np.genfromtxt("path.stresses.csv", delimiter=",", skip_header=1)
    return row[12:].reshape(6, 6), found


@pytest.mark.parametrize("seed", range(3))
def test_a_porous_image_as_a_mesh(seed):
    labels, law = porous_labels(seed), '[[material]]\nyoung = "9 + 0 * x"\npoisson = 0.35\n'
    labels[:, :, 0] *= seed > 0
    exact = effective_tensor(labels, [np.zeros((6, 6)), hooke(9, 0.35)], np.ones(3))
    assert_allclose(summary("homogenize", write_cell(labels, law, "void = 0"))["stiffness"], exact, atol=1e-6)
    assert_allclose(first_tangent(write_cell(labels, law + "yield_stress = 1", "void = 0"))[0], exact, atol=1e-5)
    exact = effective_tensor(labels, [np.zeros((3, 3)), 9 * np.eye(3)], np.ones(3))
    conductor = write_cell(labels, '[[material]]\nconductivity = "9 + 0 * x"', "void = 0")
    assert_allclose(summary("homogenize", conductor)["conductivity"], exact, atol=1e-6)


def test_a_hyperelastic_image_leaves_out_its_loose_voxels():
    frame = np.ones((6, 6, 6), int)
    frame[1:, 1:, 1:] = 0
    frame[1, 1, 1] = 1
    labels = frame.copy()
    labels[2, 2, 2] = labels[4, 4, 4] = 1  # One hangs by a corner, and one floats.
    labels = np.roll(labels, 1, axis=0)[::-1]
    law = '[[material]]\nmodel = "neo-hookean"\nyoung = 9\npoisson = 0.35\n'
    tangent, found = first_tangent(write_cell(labels, law, "void = 0"))
    assert "left out 2 voxels" in found["warnings"][0]
    exact = effective_tensor(frame[::-1], [np.zeros((6, 6)), hooke(9, 0.35)], np.ones(3))
    assert_allclose(tangent, exact, atol=1e-4)
    assert "nothing carries" in refusal("homogenize", write_cell(1 - frame, law, "void = 0"), "--strains", "path.csv")


def test_slices_are_the_layers_of_one_image():
    labels = random_labels((11, 3, 4))
    whole = summary("homogenize", write_cell(labels))
    for z, layer in enumerate(labels):
        np.save(f"slice{z}.npy", layer)
    Path("stack.toml").write_text(f'[image]\nslices = "slice*.npy"\n{TWO}')
    assert summary("homogenize", "stack.toml")["stiffness"] == whole["stiffness"]
    Path("flat.toml").write_text(f'[image]\nfile = "slice*.npy"\n{TWO}')
    assert "'slices'" in summary("homogenize", "flat.toml")["warnings"][0]
    np.save("slice7.npy", labels[0].T)
    assert "slice7.npy has 3 x 4 x 1 voxels" in refusal("homogenize", "stack.toml")


def test_an_image_table_that_contradicts_itself():
    assert "also 'void'" in refusal("homogenize", write_cell(random_labels(), image="void = 1"))
    assert "two lengths" in refusal("homogenize", write_cell(random_labels(), image="spacing = [1, 2]"))
