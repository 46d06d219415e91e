"""Problem files on meshes that are written as decks."""

from pathlib import Path

import numpy as np
from solid_blocks import deck_of, solid_block
from support import fempinn, read


def node_sets(**masks):
    return "".join(
        f"*NSET, NSET={name}\n" + "".join(f"{node + 1}\n" for node in np.flatnonzero(mask))
        for name, mask in masks.items()
    )


def write_solids(nodes, rows, **masks):
    Path("mesh.inp").write_text(deck_of(nodes, rows) + node_sets(**masks))
    return nodes


def write_block(cells=(8,), cubes=(2, 2, 2)):
    """A unit cube."""
    nodes, rows = solid_block(cells, cubes)
    return write_solids(nodes / cubes, rows)


def plane_block(cell, squares):
    """The floor of a block of wedges or hexahedra: its points, and rows of 3, 4, 6 or 8 of them."""
    nodes, rows = solid_block(({3: 6, 4: 8, 6: 15, 8: 20}[cell],), (*squares, 1))
    floor = nodes[:, 2] == 0
    numbers = np.cumsum(floor) - 1
    return nodes[floor, :2], [[int(numbers[node]) for node in row if floor[node]] for row in rows]


def write_plane(points, rows, **masks):
    lines = ["*NODE", *(f"{k + 1}, {x:.15f}, {y:.15f}" for k, (x, y) in enumerate(points))]
    lines += [
        f"*ELEMENT, TYPE=CPS{len(rows[0])}",
        *(", ".join(str(n + 1) for n in (k, *row)) for k, row in enumerate(rows)),
    ]
    Path("mesh.inp").write_text("\n".join(lines) + "\n" + node_sets(**masks))
    return points


def write_problem(text):
    Path("problem.toml").write_text(f'mesh = "mesh.inp"\n{text}')
    return "problem.toml"


def solve(text, *flags):
    """The datasets of the results, of which the fields are those of the first sample."""
    fempinn("solve", write_problem(text), "-o", "solved.h5", *flags)
    return {name: values if name.startswith("mesh") else values[0] for name, values in read("solved.h5").items()}


def node_at(results, *point):
    return np.linalg.norm(results["mesh/nodes"][:, : len(point)] - point, axis=1).argmin()


ROLLERS = "".join(f'[[support]]\non = {{ {axis} = 0 }}\ncomponents = "{axis}"\n' for axis in "xyz")


def pull(distance):
    return f'{ROLLERS}[[support]]\non = {{ x = "max" }}\ncomponents = "x"\ndisplacement = {distance}\n'
