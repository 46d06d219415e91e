"""A bad deck, mesh or problem file ends with status 2 and a message that names the file and the cause."""

import os
from pathlib import Path

import pytest
from support import refusal

SEEDS = Path(__file__).parent.parent / "fuzz/seeds"
DECK = (SEEDS / "deck/flat.inp").read_text()
MESH = (SEEDS / "gmsh/text-2.2.msh").read_text()
BINARY = (SEEDS / "gmsh/binary-4.1.msh").read_bytes()
PROBLEM = 'mesh = "a.msh"\n' + (SEEDS / "problem/groups.toml").read_text()


def deck(old, new):
    assert old in DECK
    return {"a.inp": DECK.replace(old, new, 1)}


def model(text):
    return deck("*MATERIAL", text + "*MATERIAL")


def mesh(old, new):
    assert old in MESH
    return {"a.toml": PROBLEM, "a.msh": MESH.replace(old, new, 1)}


def problem(old, new):
    assert old in PROBLEM
    return {"a.toml": PROBLEM.replace(old, new, 1), "a.msh": MESH}


def includes(levels, times, last="**\n"):
    chain = {f"{level}.inp": f"*INCLUDE, INPUT={level + 1}.inp\n" * times for level in range(levels)}
    return model("*INCLUDE, INPUT=0.inp\n") | chain | {f"{levels}.inp": last}


def instances(part, count):
    placed = "".join(f"*INSTANCE, NAME=I{i}, PART=P\n*END INSTANCE\n" for i in range(count))
    return model(f"*PART, NAME=P\n{part}*END PART\n{placed}")


def sparse(size, head=b""):
    def make(path):
        Path(path).write_bytes(head)
        os.truncate(path, size)

    return make


def device(path):
    os.symlink("/dev/zero", path)


MANY_NODES = "*NODE, NSET=MANY\n" + "".join(f"{i}\n" for i in range(100, 20100))
NODE_COUNT = BINARY.index(b"$Nodes\n") + 7

# A file is its text, its bytes, or a function that makes it. The first is the one that is given to the command.
BAD_SOURCES = {
    "empty deck": ({"a.inp": ""}, "no keyword lines"),
    "UTF-16": ({"a.inp": DECK.encode("utf-16")}, "UTF-16"),
    "cut deck": ({"a.inp": DECK[: DECK.index("*END STEP")]}, "is the file complete?"),
    "contact": (model("*CONTACT PAIR\n"), "*CONTACT PAIR is not supported"),
    "creep": (deck("*DENSITY", "*CREEP\n1., 0.\n*DENSITY"), "*CREEP is not supported"),
    "pyramids": (deck("C3D8", "C3D5"), "type 'C3D5'"),
    "undefined node": (deck("1, 1, 5", "1, 77, 5"), "element 1 has node 77"),
    "node twice": (model("*NODE\n7, 0, 0, 0\n"), "node 7 is defined twice"),
    "element twice": (model("*ELEMENT, TYPE=C3D8, ELSET=BAR\n9, 5, 7, 3, 1, 6, 8, 4, 2\n"), "9 repeats element 1"),
    "misspelt set": (deck("LEFT, 1, 3", "LEFFT, 1, 3"), "did you mean 'LEFT'"),
    "set of itself": (model("*NSET, NSET=A\nB\n*NSET, NSET=B\nA\n"), "no node set named 'B'"),
    "overflowing load": (deck("RIGHT, 1, 10.", "RIGHT, 1, 1e999"), "must be a finite number"),
    "backward range": (deck("1, 4, 1", "9000000000000000000, 1"), "GENERATE cannot count"),
    "long name": (model(f"*NSET, NSET={'A' * 300}\n1\n"), "longer than 256 bytes"),
    "many parameters": (model("*NSET" + ", A" * 100 + "\n"), "more than 64 parameters"),
    "missing include": (model("*INCLUDE, INPUT=b.inp\n"), "no such file"),
    "include cycle": (includes(3, 1, "*INCLUDE, INPUT=1.inp\n"), "cycle"),
    "deep includes": (includes(70, 1), "more than 64 deep"),
    "includes multiply": (includes(30, 2), "expands too far"),
    "keywords multiply": (includes(3, 20, "*A\n" * 1000), "expands too far"),
    "instances multiply": (instances(MANY_NODES, 2000), "expands too far"),
    "sets multiply": (instances("*NODE\n1\n*NSET, NSET=A\n" + "1," * 20000 + "\n", 2000), "expands too far"),
    "sets of sets": (model(MANY_NODES + "*NSET, NSET=A\n" + "MANY\n" * 2000), "expands too far"),
    "ranges multiply": (model(MANY_NODES + "*NSET, NSET=A, GENERATE\n" + "1, 1e15\n" * 2000), "expands too far"),
    "deck is a pipe": ({"a.inp": os.mkfifo}, "not a regular file"),
    "deck is a folder": ({"a.inp": os.mkdir}, "not a regular file"),
    "deck is a device": ({"a.inp": device}, "not a regular file"),
    "include is a pipe": (model("*INCLUDE, INPUT=b\n") | {"b": os.mkfifo}, "not a regular file"),
    "include is a device": (model("*NODE, INPUT=b\n") | {"b": device}, "not a regular file"),
    "huge deck": ({"a.inp": sparse(65 << 30, b"*HEADING\n")}, "limit of 64.0 GiB"),
    "deck of zeros": ({"a.inp": sparse(8 << 30)}, "not text at all"),
    "case is a pipe": ({"a.h5": os.mkfifo}, "is not a file"),
    "case is a device": ({"a.h5": device}, "is not a file"),
    "not Gmsh": (mesh("$MeshFormat", "solid"), "no $MeshFormat"),
    "Gmsh 3": (mesh("2.2 0", "3.0 0"), "format '3.0' is not supported"),
    "huge node count": (mesh("$Nodes\n12", "$Nodes\n1000000000000"), "declares a count of 1000000000000"),
    "negative element count": (mesh("$Elements\n9", "$Elements\n-9"), "declares a count of -9"),
    "short count": (mesh("$Nodes\n12", "$Nodes\n11"), "holds more than it declares"),
    "pyramids in a mesh": (mesh("\n7 5 2", "\n7 7 2"), "has pyramids"),
    "NaN coordinate": (mesh("\n5 1 0 0", "\n5 nan 0 0"), "expected a finite number"),
    "inverted element": (mesh("1 5 7 3 2 6 8 4", "2 6 8 4 1 5 7 3"), "element 7 is inverted"),
    "cut binary mesh": ({"a.toml": PROBLEM, "a.msh": BINARY[: NODE_COUNT + 200]}, "ends inside $Nodes"),
    "huge binary count": (
        {"a.toml": PROBLEM, "a.msh": BINARY[: NODE_COUNT + 5] + b"\1" + BINARY[NODE_COUNT + 6 :]},
        "declares a count of 1099511627778",
    ),
    "mesh is a pipe": ({"a.toml": PROBLEM, "a.msh": os.mkfifo}, "not a regular file"),
    "missing mesh": ({"a.toml": PROBLEM}, "a.msh does not exist"),
    "problem is a pipe": ({"a.toml": os.mkfifo}, "not a regular file"),
    "huge problem": ({"a.toml": sparse(1 << 30, b"# A problem\n")}, "limit of 4.00 MiB"),
    "not TOML": (problem("[family]", "[family"), "not valid TOML"),
    "misspelt key": (problem("poisson", "poison"), "did you mean 'poisson'"),
    "misspelt group": (problem("'right'", "'rigth'"), "did you mean 'right'"),
    "long Unicode name": (problem("'right'", f"'a{'ü' * 99}'"), "üü...'"),
    "empty box": (problem("'right'", "{ x = 9 }"), "no node lies there"),
    "deep lists": (problem("'right'", "[" * 100000), "nested more than 8 deep"),
    "deep keys": (problem("'right'", ("[\n{" + "a." * 2000 + "a=") * 120 + "1" + "}]" * 120), "nested more than 8"),
    "many selections": (problem("'right'", "[" + "{x=2}," * 19999 + "]"), "selects more than 20000"),
    "huge family": (problem("samples = 4", "samples = 1e12"), "'samples' must be from 1 to 10000000"),
    "huge setting": (problem("[family]", "[settings]\nchannels = 1e9\n[family]"), "channels must be a whole number"),
}


def make_files(files):
    for name, content in files.items():
        if callable(content):
            content(name)
        else:
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return next(iter(files))


@pytest.mark.parametrize(("files", "cause"), BAD_SOURCES.values(), ids=BAD_SOURCES)
def test_bad_source(files, cause):
    message = refusal("solve", make_files(files))
    for name in files:
        (os.rmdir if os.path.isdir(name) else os.remove)(name)  # Some would look enormous to a backup.
    assert cause in message
    assert any(name in message for name in files)
