"""Every format of image gives the same voxels, or a message that names the cause."""

import base64
from pathlib import Path

import h5py
import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from support import fempinn, read, refusal

VOXELS = np.random.default_rng(4).integers(1, 200, (5, 20, 18))
GREY = '[[material]]\nconductivity = "value"\n'


def problem(file, keys="", materials=GREY):
    Path("cell.toml").write_text(f'[image]\nfile = "{file}"\n{keys}\n{materials}')
    return "cell.toml"


def as_read(file, keys=""):
    fempinn("homogenize", problem(file, keys), "--fields", "modulus", "--tolerance", 0.5, "-o", "cell.out.h5")
    stored = read("cell.out.h5")
    return stored["fields/0/x/modulus"], stored["fields/0/spacing"]


def write_hdf5(path, **storage):
    with h5py.File(path, "w") as file:
        file.create_dataset("scan/labels", data=VOXELS.astype(np.uint8), **storage)


def write_vti(path, location, extent):
    data = VOXELS.astype("<i2").tobytes()
    text = base64.b64encode(np.uint32(len(data)).tobytes() + data).decode()
    Path(path).write_text(f"""<VTKFile type="ImageData" byte_order="LittleEndian">
        <ImageData WholeExtent="{extent}"><Piece Extent="{extent}"><{location}>
        <DataArray type="Int16" Name="grey" format="binary">{text}</DataArray>
        </{location}></Piece></ImageData></VTKFile>""")


def write_tiff(dtype, **options):
    return lambda path: tifffile.imwrite(path, VOXELS.astype(dtype), photometric="minisblack", **options)


WRITERS = {
    "plain.npy": lambda path: np.save(path, VOXELS),
    "columns.npy": lambda path: np.save(path, np.asfortranarray(VOXELS, ">f4")),
    "plain.tif": write_tiff(np.uint8, resolution=(72, 72)),
    "STRIPS.TIFF": write_tiff(np.int16, compression="zlib", rowsperstrip=7, byteorder=">"),
    "tiles.tif": write_tiff(np.float32, tile=(16, 16), bigtiff=True),
    "plain.nii": lambda path: nibabel.save(nibabel.Nifti1Image(VOXELS.T.astype(np.int16), np.eye(4)), path),
    "second.nii.gz": lambda path: nibabel.save(nibabel.Nifti2Image(VOXELS.T.astype(np.float32), np.eye(4)), path),
    "plain.h5": write_hdf5,
    "chunks.hdf5": lambda path: write_hdf5(path, chunks=(2, 8, 8), compression="gzip"),
    "cells.vti": lambda path: write_vti(path, "CellData", "0 18 0 20 2 7"),
    "points.vti": lambda path: write_vti(path, "PointData", "0 17 0 19 0 4"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats(name):
    WRITERS[name](name)
    voxels, spacing = as_read(name)
    assert_array_equal(voxels, VOXELS)
    assert_array_equal(spacing, [1, 1, 1])
    assert "but 'shape' says 5 x 20 x 18" in refusal("homogenize", problem(name, "shape = [5, 20, 18]"))
    Path(name).write_bytes(Path(name).read_bytes()[: Path(name).stat().st_size // 2])
    assert name in refusal("homogenize", problem(name))


@pytest.mark.parametrize(("dtype", "name"), [("u1", "uint8"), (">u2", ">u2"), ("<f8", "Float64")])
def test_raw(dtype, name):
    VOXELS.astype(dtype).tofile("scan.raw")
    assert_array_equal(as_read("scan.raw", f'shape = [18, 20, 5]\ntype = "{name}"')[0], VOXELS)
    assert "but 18 x 20 x 4 of the type" in refusal(
        "homogenize", problem("scan.raw", f'shape = [18, 20, 4]\ntype = "{name}"')
    )


def test_the_spacing_is_the_files_own_unless_it_is_given():
    tifffile.imwrite(
        "scan.tif", VOXELS.astype(np.uint8), imagej=True, resolution=(2, 4), metadata={"spacing": 3, "axes": "ZYX"}
    )
    nibabel.save(nibabel.Nifti1Image(VOXELS.T.astype(np.uint8), np.diag([-0.5, 0.25, 3, 1])), "scan.nii")
    for name in ("scan.tif", "scan.nii"):
        assert_allclose(as_read(name)[1], [0.5, 0.25, 3])
        assert_array_equal(as_read(name, "spacing = [1, 2, 3]")[1], [1, 2, 3])


def test_a_mask_of_bits_and_ranges_of_values():
    tifffile.imwrite("mask.tif", VOXELS[0] > 99, photometric="minisblack")
    fempinn(
        "homogenize", problem("mask.tif", "", GREY.replace("value", "1 + value")), "--fields", "modulus", "-o", "a.h5"
    )
    np.save("scan.npy", VOXELS[0])
    ranges = "[[material]]\nregion = { values = [100, 255] }\nconductivity = 2\n[[material]]\nconductivity = 1"
    fempinn("homogenize", problem("scan.npy", "", ranges), "--fields", "modulus", "-o", "b.h5")
    for name in ("a.h5", "b.h5"):
        assert_array_equal(read(name)["fields/0/x/modulus"], 1 + (VOXELS[:1] > 99))


@pytest.mark.parametrize(
    ("voxels", "keys", "materials", "cause"),
    [
        ([[3, 4]], "", f"{GREY}region = 3", "the voxel value 4 has no material"),
        (
            [[3, 4]],
            "",
            f"{GREY}region = 3\n{GREY}region = {{ values = [0, 9] }}",
            "the voxel value 3 has two materials",
        ),
        ([[3, np.nan]], "", GREY, "the voxel at x = 1, y = 0, z = 0 is nan"),
        ([[3, 4]], "void = [3, 4]", GREY, "every voxel is void"),
        ([[3, 4]], "void = 4", f"{GREY}region = [3, 4]\n[settings]\nelement = 'bbar'", "is also 'void'"),
        ([[3, -4]], "", GREY, "must not be negative"),
        ([[3, 4]], "spacing = [1, 0, 1]", GREY, "positive lengths"),
        (np.ones((2, 2, 2, 3)), "", GREY, "has 4 axes"),
        (np.ones((0, 2)), "", GREY, "2 x 0 x 1 voxels"),
        (np.arange(70_000.0).reshape(70, -1), "", GREY, "more than 65536 different values"),
        ([["a"]], "", GREY, "the type '<U1'"),
    ],
)
def test_refusals(voxels, keys, materials, cause):
    np.save("scan.npy", voxels)
    assert cause in refusal("homogenize", problem("scan.npy", keys, materials))


def test_files_that_are_missing_or_of_colours():
    assert "does not exist" in refusal("homogenize", problem("absent.tif"))
    assert "no file matches" in refusal("homogenize", problem("absent*.tif"))
    tifffile.imwrite("photo.tif", np.ones((4, 4, 3), np.uint8), photometric="rgb")
    assert "must be grey" in refusal("homogenize", problem("photo.tif"))
