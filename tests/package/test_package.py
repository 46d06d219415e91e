"""The CMake package, as another project sees it. scripts/package-check has the checks that take a whole build."""

import json
from pathlib import Path

import pytest
from installed import call, install_and_move

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
IN_C = """cmake_minimum_required(VERSION 3.22)
project(plain C)
{}
add_executable(plain main.c)
target_link_libraries(plain PRIVATE fempinn::fempinn)
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install_and_move(tmp_path_factory.mktemp("prefix"))


def configure(source, build, *options):
    """The words of each compiler call, by the file that it compiles."""
    call("cmake", "-S", source, "-B", build, "-G", "Ninja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options)
    entries = json.loads((build / "compile_commands.json").read_text())
    return {entry["file"]: entry["command"].split() for entry in entries}


def assert_only_the_standard_is_handed_on(words):
    assert {"-std=gnu++20", "-std=gnu++2a"} & set(words)
    assert not [word for word in words if word.startswith(("-W", "-f", "-O", "-D"))]


def test_the_moved_command_loads_the_moved_library(prefix):
    assert f"{prefix}/bin/../" in next(
        line for line in call("ldd", prefix / "bin/fempinn").split("\n") if "fempinn" in line
    )
    assert "cantilever" in call(prefix / "bin/fempinn", "example")


def test_only_the_symbols_of_cpp_carry_the_release(prefix):
    (library,) = prefix.rglob("libfempinn.so.1")
    symbols = [line.split()[-1] for line in call("nm", "-D", "--defined-only", library).splitlines()]
    assert "fempinn_open@@FEMPINN_C_1" in symbols
    assert all("fempinn" in symbol.lower().split("@")[0] for symbol in symbols)
    assert not [symbol for symbol in symbols if symbol.startswith("_Z") and symbol.endswith("FEMPINN_C_1")]


def test_a_project_trains_a_model_with_the_moved_package(prefix, tmp_path):
    (words,) = configure(HERE / "consumer", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}").values()
    assert_only_the_standard_is_handed_on(words)
    assert str(ROOT / "src") not in " ".join(words)
    call("cmake", "--build", tmp_path)
    assert "error bound" in call(tmp_path / "train")


def test_a_project_in_c_alone_links_it(prefix, tmp_path):
    (tmp_path / "main.c").write_text("#include <fempinn/fempinn.h>\nint main(void) { return !*fempinn_version(); }\n")
    (tmp_path / "CMakeLists.txt").write_text(IN_C.format("find_package(fempinn REQUIRED)"))
    configure(tmp_path, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path / "build")
    call(tmp_path / "build/plain")


def test_a_project_in_c_alone_can_include_it(tmp_path):
    (tmp_path / "main.c").touch()
    (tmp_path / "CMakeLists.txt").write_text(IN_C.format(f"add_subdirectory({ROOT} fempinn)"))
    assert str(tmp_path / "main.c") in configure(tmp_path, tmp_path / "build", "-DFEMPINN_CUDA=OFF")


def test_as_a_part_of_a_project_it_builds_only_the_library_and_optimises_it(tmp_path):
    local = ["-DFEMPINN_URL=unused", f"-DFETCHCONTENT_SOURCE_DIR_FEMPINN={ROOT}", "-DFEMPINN_CUDA=OFF"]
    calls = configure(HERE / "consumer", tmp_path, *local)
    assert_only_the_standard_is_handed_on(calls.pop(str(HERE / "consumer/train.cpp")))
    assert all("/src/fempinn/" in file and "-O2" in words for file, words in calls.items())
    assert len(calls) < len(list((ROOT / "src/fempinn").rglob("*.cpp"))) / 4
    folders = {folder.stem for folder in tmp_path.rglob("CMakeFiles/*.dir")}
    assert {name for name in folders if not name.startswith("fempinn")} == {"train"}
