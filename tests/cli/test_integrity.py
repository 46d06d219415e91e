"""Damaged, unfinished and unusual HDF5 files give the right values or a refusal."""

import os
import resource
import subprocess
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest
from runs import CHECKPOINT, RESULTS, RUN
from support import FEMPINN, beam, fempinn, read, refusal, summary, write

GOOD = beam()
FORCES = GOOD["loads/forces"]
ALLOW = "--allow-external-files"


def test_every_dataset_that_is_written_has_a_checksum():
    fempinn("import", write(GOOD, "source.h5"), "case.h5")
    fempinn(*RUN)

    def is_unguarded(name, item):
        is_dataset = isinstance(item, h5py.Dataset)
        in_header = is_dataset and item.id.get_create_plist().get_layout() == h5py.h5d.COMPACT
        return name if is_dataset and not (item.fletcher32 or in_header) else None

    for path in "case.h5", RESULTS, CHECKPOINT:
        with h5py.File(path) as file:
            assert file.visititems(is_unguarded) is None


def test_equal_results_make_equal_files():
    fempinn("import", write(GOOD), "copy.h5")
    with h5py.File("copy.h5") as file:
        names = ["/"]
        file.visit(names.append)
        assert not any(h5py.h5g.get_objinfo(file.id, name.encode()).mtime for name in names)


def test_a_flipped_bit_never_reaches_an_export():
    fempinn("solve", write(beam(samples=1)))
    fempinn("export", "case.solution.h5", "good.vtu")
    whole = Path("case.solution.h5").read_bytes()
    with h5py.File("case.solution.h5") as file:
        in_stress = file["stress"].id.get_chunk_info(0).byte_offset + 100
    rng = np.random.default_rng(0)
    for place in [in_stress, *rng.choice(np.flatnonzero(np.frombuffer(whole, np.uint8)), 30), *range(20, 3000, 149)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        Path("damaged.h5").write_bytes(damaged)
        done = subprocess.run([FEMPINN, "export", "damaged.h5", "out.vtu"], capture_output=True, text=True)
        assert done.returncode == 2 or Path("out.vtu").read_bytes() == Path("good.vtu").read_bytes(), place
        assert done.returncode in (0, 2)
        assert place != in_stress or "/stress cannot be read: it is damaged: its checksum" in done.stderr


def with_virtual_forces(layout, data=GOOD, **options):
    with h5py.File(write(data | {"loads/forces": None}), "a") as file:
        file.create_virtual_dataset("loads/forces", layout, **options)
    return "case.h5"


def source(values, path):
    return h5py.VirtualSource(write({"f": values}, path), "f", values.shape)


def test_a_virtual_dataset_over_more_files_than_may_be_open():
    data = beam((1, 1, 1), 120)
    layout = h5py.VirtualLayout(data["loads/forces"].shape, "f8")
    for sample, forces in enumerate(data["loads/forces"]):
        layout[sample] = source(forces, f"{sample}.h5")
    few_files = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (32, 32))
    fempinn("import", with_virtual_forces(layout, data), "whole.h5", ALLOW, preexec_fn=few_files)
    np.testing.assert_array_equal(read("whole.h5")["loads/forces"], data["loads/forces"])


def test_mappings_may_interleave_reshape_and_leave_gaps(monkeypatch):
    # For these selections, H5Sselect_project_intersection of HDF5 1.10.8 reads a few bytes past a table of its own.
    monkeypatch.setenv("ASAN_OPTIONS", "replace_intrin=0")
    layout = h5py.VirtualLayout(FORCES.shape, "f8")
    layout[::2, :, :2] = source(FORCES[::2, :, :2].astype("i2"), "even.h5")
    layout[1::2, :, :2] = source(FORCES, "all.h5")[1::2, :, :2]
    layout[:, 1:, 2] = source(FORCES[:, 1:, 2].ravel(), "flat.h5")
    notes = summary("import", with_virtual_forces(layout, fillvalue=7), "whole.h5", ALLOW)["notes"]
    assert notes == ["a part of /loads/forces was never written, and is read as its fill value"]
    np.testing.assert_array_equal(read("whole.h5")["loads/forces"], read("case.h5")["loads/forces"])


def test_mappings_that_follow_growing_sources():
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    endless, row = (h5py.h5s.UNLIMITED, *FORCES.shape[1:]), FORCES.shape[1:]
    for first in 0, 1:
        write({"f": FORCES[first::2]}, f"{first}.h5", maxshape=(None, *row))
        target, origin = (h5py.h5s.create_simple((0, *row), endless) for _ in range(2))
        target.select_hyperslab((first, 0, 0), (h5py.h5s.UNLIMITED, 1, 1), (2, 1, 1), (1, *row))
        origin.select_hyperslab((0, 0, 0), (1, 1, 1), None, endless)
        creation.set_virtual(target, f"{first}.h5".encode(), b"f", origin)
    with h5py.File(write(GOOD | {"loads/forces": None}), "a") as file:
        space = h5py.h5s.create_simple((0, *row), endless)
        h5py.h5d.create(file.require_group("loads").id, b"forces", h5py.h5t.NATIVE_DOUBLE, space, dcpl=creation)
    fempinn("import", "case.h5", "whole.h5", ALLOW)
    np.testing.assert_array_equal(read("whole.h5")["loads/forces"], FORCES)


def test_a_source_that_is_too_short_or_is_left_out():
    layout = h5py.VirtualLayout(FORCES.shape, "f8")
    layout[:4] = source(FORCES, "part.h5")[:4]
    assert "1 of its 5 samples were never written" in refusal("solve", with_virtual_forces(layout), ALLOW)
    write({"f": FORCES[:3]}, "part.h5")
    assert "part.h5 does not have: its shape is [3, 36, 3]" in refusal("solve", "case.h5", ALLOW)


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}])
def test_chunks_that_were_never_written(storage):
    def case_with(selection, **options):
        with h5py.File(write(GOOD | {"loads/forces": None}), "a") as file:
            forces = file.create_dataset("loads/forces", FORCES.shape, "f8", chunks=(1, 9, 3), **storage, **options)
            forces[selection] = FORCES[selection]
        return "case.h5"

    assert "2 of its 5 samples were never written, and the first is sample 3" in refusal("solve", case_with(np.s_[:3]))
    assert "read as its fill value" in fempinn("solve", case_with(np.s_[:3], fillvalue=0)).stdout
    assert "a part of /loads/forces was never written" in fempinn("solve", case_with(np.s_[:, -1])).stdout
    assert "never written" not in fempinn("solve", case_with(np.s_[:])).stdout


@pytest.mark.parametrize("error", ["ENOSYS", "ENOLCK", "EOPNOTSUPP"])
def test_a_file_system_without_locks(error):
    Path("no_locks.c").write_text(f"#include <errno.h>\nint flock(int file, int how) {{ errno = {error}; return -1; }}")
    subprocess.run([os.environ.get("CC", "cc"), "-shared", "-fPIC", "no_locks.c", "-o", "no_locks.so"], check=True)
    layout = h5py.VirtualLayout(FORCES.shape, "f8")
    layout[:] = source(FORCES, "forces.h5")
    with h5py.File(with_virtual_forces(layout), "a") as file:
        del file["material"]
        file["material"] = h5py.ExternalLink(write(GOOD, "other.h5"), "material")
    without = os.environ | {
        "LD_PRELOAD": str(Path("no_locks.so").resolve()),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    fempinn("import", "case.h5", "whole.h5", ALLOW, env=without)
    np.testing.assert_array_equal(read("whole.h5")["loads/forces"], FORCES)


def test_the_latest_format_is_read_or_named():
    with h5py.File("case.h5", "w", libver="latest") as file:
        for name, values in GOOD.items():
            file.create_dataset(name, data=values, **({"compression": "gzip"} if np.ndim(values) else {}))
    done = subprocess.run([FEMPINN, "solve", "case.h5"], capture_output=True, text=True)
    assert done.returncode == 0 or (done.returncode == 2 and 'libver="latest"' in done.stderr)
