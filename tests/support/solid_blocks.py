"""Blocks of every cell, and of mixtures, with their nodes in the order of Abaqus."""

import numpy as np

CORNERS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
# These three go by the number of a cell's vertices. The first gives the cells into which a cube is cut.
PIECES = {
    4: [(0, 1, 2, 6), (0, 2, 3, 6), (0, 3, 7, 6), (0, 7, 4, 6), (0, 4, 5, 6), (0, 5, 1, 6)],
    6: [(0, 1, 2, 4, 5, 6), (0, 2, 3, 4, 6, 7)],
    8: [range(8)],
}
EDGES = {
    4: [(0, 1), (1, 2), (2, 0), (0, 3), (1, 3), (2, 3)],
    6: [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (0, 3), (1, 4), (2, 5)],
    8: [(0, 1), (1, 2), (2, 3), (3, 0), (4, 5), (5, 6), (6, 7), (7, 4), (0, 4), (1, 5), (2, 6), (3, 7)],
}
FACES = {4: 4, 6: 5, 8: 6}
VERTICES = {4: 4, 10: 4, 6: 6, 15: 6, 8: 8, 20: 8}
# The cells of a block, by their numbers of nodes.
BLOCKS = [(4,), (10,), (6,), (15,), (8,), (20,), (6, 8), (15, 20), (4, 6), (10, 15)]


def solid_block(cells, cubes=(2, 2, 2), distortion=0.0):
    """Returns the nodes, and a list of them for each element. Cells take turns where their faces fit together."""
    random = np.random.default_rng(3)
    grid = np.indices(np.add(cubes, 1)).transpose(1, 2, 3, 0)
    nodes = list((grid + random.uniform(-distortion, distortion, grid.shape)).reshape(-1, 3))
    numbers = np.arange(len(nodes)).reshape(grid.shape[:3])
    middles = {}

    def middle(a, b):
        if (edge := frozenset((a, b))) not in middles:
            middles[edge] = len(nodes)
            nodes.append((nodes[a] + nodes[b]) / 2)
        return middles[edge]

    rows = []
    for at in np.ndindex(cubes):
        corners = [int(numbers[tuple(np.add(at, corner))]) for corner in CORNERS]
        count = cells[at[2 if VERTICES[cells[0]] == 4 else 0] % len(cells)]
        for piece in PIECES[VERTICES[count]]:
            row = [corners[k] for k in piece]
            rows.append(row + [middle(row[a], row[b]) for a, b in EDGES[len(row)] if count > len(row)])
    return np.array(nodes), rows


def table_of(rows, width=None):
    width = width or max(map(len, rows))
    return np.array([row + [-1] * (width - len(row)) for row in rows])


def deck_of(nodes, rows, suffix=""):
    """The mesh and a material. Ids count from 1, and the elements of n nodes are the set En."""
    lines = ["*NODE, NSET=ALL"]
    lines += [f"{i + 1}, " + ", ".join(f"{x:.12f}" for x in node) for i, node in enumerate(nodes)]
    for i, row in enumerate(rows):
        entries = [str(number + 1) for number in (i, *row)]
        lines += [f"*ELEMENT, TYPE=C3D{len(row)}{suffix}, ELSET=E{len(row)}", ", ".join(entries[:16])]
        if entries[16:]:
            lines[-1] += ",\n" + ", ".join(entries[16:])
    lines += ["*ELSET, ELSET=BODY, GENERATE", f"1, {len(rows)}", "*MATERIAL, NAME=M", "*ELASTIC", "100., 0.3"]
    return "\n".join([*lines, "*DENSITY", "2.", "*SOLID SECTION, ELSET=BODY, MATERIAL=M", ""])
