"""Runs the code of each page, in order, in a folder that holds a few small cases, against an installed tree."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from blocks import HERE, PAGES, ROOT, blocks_to_run, fragment_program
from installed import BUILD, call, install_and_move

COMPILERS = {
    "cpp": [os.environ.get("CXX", "c++"), "-std=c++20"],
    "c": [os.environ.get("CC", "cc"), "-std=c99"],
    "fortran": ["gfortran"],
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = install_and_move(tmp_path_factory.mktemp("prefix"))
    libraries = next(prefix.rglob("libfempinn.so")).parent
    paths = {"CMAKE_PREFIX_PATH": prefix, "CPATH": prefix / "include", "LIBRARY_PATH": libraries}
    paths |= {"LD_LIBRARY_PATH": libraries, "PATH": f"{HERE / 'bin'}:{Path(sys.executable).parent}"}
    with pytest.MonkeyPatch.context() as patch:
        for name, path in paths.items():
            patch.setenv(name, str(path), prepend=":")
        yield prefix


@pytest.fixture(scope="module")
def cases(prefix, tmp_path_factory):
    folder = shutil.copytree(HERE / "files", tmp_path_factory.mktemp("cases"), dirs_exist_ok=True)
    call("fempinn", "example", "cantilever", folder / "beam.h5")
    shutil.copy(folder / "beam.h5", folder / "case.h5")
    call("fempinn", "import", folder / "bracket.toml", folder / "bracket.h5")
    (folder / "build").mkdir()
    for name, target in (("build/release", BUILD), ("bench", ROOT / "bench"), ("examples", ROOT / "examples")):
        (folder / name).symlink_to(target)
    return folder


@pytest.fixture(scope="module")
def fragments(prefix, tmp_path_factory):
    return compiled("cpp", fragment_program(), prefix, tmp_path_factory.mktemp("fragments"))


def compiled(language, code, prefix, folder):
    source = folder / f"block.{'f90' if language == 'fortran' else language}"
    source.write_text(code)
    module = [prefix / "include/fempinn/fempinn.f90"] if language == "fortran" else []
    call(*COMPILERS[language], *module, source, "-lfempinn", "-lm", "-o", "block", cwd=folder)
    return folder / "block"


def configure(code, folder):
    """A piece of a project whose program is `simulation`."""
    start = "cmake_minimum_required(VERSION 3.22)\nproject(simulation C CXX)\n"
    if "add_executable" not in code:
        start += "add_executable(simulation main.cpp)\n"
    (folder / "CMakeLists.txt").write_text(start + code)
    for source in ("main.cpp", "main.c"):
        (folder / source).touch()
    call("cmake", "-S", folder, "-B", folder / "build", f"-DFETCHCONTENT_SOURCE_DIR_FEMPINN={ROOT}", "-DFEMPINN_CUDA=0")


def named(page):
    """The pages that import PyTorch run in a Python that has it."""
    return page.stem + ("-torch" if any("import torch" in block.code for block in blocks_to_run(page)) else "")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_to_run(page)], ids=named)
def test_page(page, prefix, cases, tmp_path, tmp_path_factory, monkeypatch, request):
    monkeypatch.chdir(shutil.copytree(cases, tmp_path, symlinks=True, dirs_exist_ok=True))
    blocks = blocks_to_run(page)
    for block in blocks:
        if block.file:
            Path(block.file).write_text(block.code)
    last_fragment = next((block for block in reversed(blocks) if block.is_cpp_fragment), None)
    names = {"__name__": "__main__"}

    for block in blocks:
        print(f"{block.page}:{block.line}")
        if block.language == "toml":
            Path(block.file or "block.toml").write_text(block.code)
            if "[parameters]" not in block.code and "[image]" not in block.code:
                call("fempinn", "import", block.file or "block.toml", "imported.h5")
        elif block.file:
            name = "cmake " if block.file == "CMakeLists.txt" else block.file
            assert any(name in other.code for other in blocks if other is not block), f"nothing uses {block.file}"
        elif block.language == "sh":
            call("bash", "-e", "-o", "pipefail", "-c", block.code)
        elif block.language == "python":
            exec(compile("\n" * (block.line - 1) + block.code, block.page, "exec"), names)
        elif block.language == "cmake":
            configure(block.code, tmp_path_factory.mktemp("project"))
        elif block is last_fragment:
            call(request.getfixturevalue("fragments"), page.name)
        elif not block.is_cpp_fragment:
            assert block.language in COMPILERS, "a block needs a language that runs here, or a marker that says why not"
            call(compiled(block.language, block.code, prefix, tmp_path_factory.mktemp("program")))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("examples/*.ipynb"), *PAGES]:
        for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            file = page.parent / target if target else page
            if not file.exists() or (anchor and anchor not in anchors(file)):
                broken.append(f"{page.relative_to(ROOT)}: {target}#{anchor}")
    assert not broken
