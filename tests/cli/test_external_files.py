"""An HDF5 file takes data from other files only if the user allows it."""

import os

import h5py
import pytest
from support import TINY, assert_same, beam, fempinn, read, refusal, write

GOOD = beam()
FORCES = GOOD["loads/forces"]
ALLOW = "--allow-external-files"


def link(file, other="other.h5"):
    file["loads/forces"] = h5py.ExternalLink(other, "/loads/forces")


def linked_group(file, other="other.h5"):
    del file["loads"]
    file["loads"] = h5py.ExternalLink(other, "/loads")


def behind_a_soft_link(file, other="other.h5"):
    file["#hidden/door"] = h5py.ExternalLink(other, "/")
    file["loads/forces"] = h5py.SoftLink("/#hidden/door/loads/forces")


def storage(file, other="data/other.raw"):
    file.create_dataset("loads/forces", FORCES.shape, "f8", external=[(other, 0, h5py.h5f.UNLIMITED)])


def virtual(file, other="other.h5", path="loads/forces"):
    layout = h5py.VirtualLayout(FORCES.shape, "f8")
    for sample in range(len(FORCES)):
        layout[sample] = h5py.VirtualSource(other, path, FORCES.shape)[sample]
    file.create_virtual_dataset("loads/forces", layout)


def virtual_through_a_link(file, other="other.h5"):
    file["#hidden/forces"] = h5py.ExternalLink(other, "/loads/forces")
    virtual(file, ".", "#hidden/forces")


WAYS = [link, linked_group, behind_a_soft_link, storage, virtual, virtual_through_a_link]


def case_with(way, *arguments, path="data/case.h5"):
    """Not in the working folder, so that it matters what a name is relative to."""
    os.makedirs("data", exist_ok=True)
    write(GOOD, "data/other.h5")
    FORCES.tofile("data/other.raw")
    with h5py.File(write(GOOD, path), "a") as file:
        del file["loads/forces"]
        way(file, *arguments)
    return path


@pytest.mark.parametrize("way", WAYS)
def test_refused_unless_allowed(way):
    case, other = case_with(way), "other.raw" if way is storage else "other.h5"
    message = refusal("solve", case)
    assert "data/case.h5: /loads" in message and other in message and ALLOW in message
    fempinn("import", case, "whole.h5", ALLOW)
    assert_same(read("whole.h5"), GOOD)
    assert "is also an input" in refusal("solve", case, ALLOW, "--output", f"data/{other}")


def test_every_file_of_a_chain_is_an_input():
    case_with(link, path="data/middle.h5")
    case = case_with(virtual, "middle.h5")
    for name in ["middle.h5", "other.h5"]:
        assert "is also an input" in refusal("solve", case, ALLOW, "--output", f"data/{name}")


def test_a_file_cannot_allow_itself():
    with h5py.File(case_with(link), "a") as file:
        file.create_group("settings").attrs["allow_external_files"] = True
    assert "takes data from another file" in refusal("solve", "data/case.h5")


@pytest.mark.parametrize("way", [link, storage, virtual])
def test_the_other_file_must_be_there_and_regular(way):
    case = case_with(way, "data/absent" if way is storage else "absent")
    assert "there is no data/absent" in refusal("solve", case, ALLOW)
    os.mkfifo("data/absent")
    assert "not a regular file" in refusal("solve", case, ALLOW)


def test_nothing_missing_is_read_as_zeros():
    assert "/loads/forces cannot be read" in refusal("solve", case_with(virtual, "other.h5", "absent"), ALLOW)
    case = case_with(storage)
    os.truncate("data/other.raw", 800)
    assert "that file has only 800" in refusal("solve", case, ALLOW)


def test_rings():
    assert "in a ring" in refusal("solve", case_with(virtual, "."))
    assert "too many links" in refusal("solve", case_with(link, "case.h5"), ALLOW)


def test_links_within_the_file_need_no_leave():
    def within(file):
        file["#hidden/values"] = FORCES
        file["#hidden/forces"] = h5py.SoftLink("values")
        virtual(file, ".", "#hidden/forces")

    fempinn("import", case_with(within), "whole.h5")
    assert_same(read("whole.h5"), GOOD)


@pytest.mark.parametrize("words", [("predict", "linked.h5", "case.h5"), ("export", "linked.h5", "out.vtu")])
def test_results(words):
    fempinn("run", write(GOOD), *TINY)
    with h5py.File("case.results.h5") as results, h5py.File("linked.h5", "w") as file:
        for name in results:
            file[name] = h5py.ExternalLink("case.results.h5", name)
    assert "takes data from another file, case.results.h5" in refusal(*words)
    fempinn(*words, ALLOW)


@pytest.mark.parametrize(
    ("words", "other"),
    [(("predict", "case.results.h5", "case.h5", "-o"), "other.h5"), (("export", "case.results.h5"), "other.vtu")],
)
@pytest.mark.parametrize("dataset", ["stress", "model/arrays/notes/more"])
def test_no_output_replaces_a_file_that_results_link_to(words, other, dataset):
    fempinn("run", write(GOOD), *TINY)
    with h5py.File("case.results.h5", "r+") as results, h5py.File(other, "w") as file:
        file["stress"] = results["stress"][...]
        results.pop(dataset, None)
        results[dataset] = h5py.ExternalLink(other, "/stress")
    assert "is also an input" in refusal(*words, other, ALLOW)
