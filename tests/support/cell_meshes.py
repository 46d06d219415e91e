"""Small meshes of every cell, made without fempinn. A mesh is its points, and blocks of cells in meshio's names."""

import numpy as np

CUTS = {
    "tetra": [[0, 1, 2, 6], [0, 2, 3, 6], [0, 3, 7, 6], [0, 7, 4, 6], [0, 4, 5, 6], [0, 5, 1, 6]],
    "wedge": [[0, 1, 2, 4, 5, 6], [0, 2, 3, 4, 6, 7]],
    "hexahedron": [range(8)],
}
# The edges that have a node in their middle, in the order of VTK and Abaqus.
EDGES = {
    "tetra10": "01 12 20 03 13 23",
    "wedge15": "01 12 20 34 45 53 03 14 25",
    "hexahedron20": "01 12 23 30 45 56 67 74 04 15 26 37",
}
CORNERS = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)])
CELLS = [*CUTS, *EDGES, "wedge+hexahedron", "hexahedron20+wedge15"]


def bar(cells):
    """Two unit cubes along x, with a block of cells for each. With two names, as in CELLS, the cubes differ."""
    numbers, blocks = {}, []
    for x, name in enumerate((cells.split("+") * 2)[:2]):
        rows = []
        for piece in CUTS[name.rstrip("0123456789")]:
            vertices = CORNERS[list(piece)] + [x, 0, 0]
            middles = [(vertices[int(a)] + vertices[int(b)]) / 2 for a, b in EDGES.get(name, "").split()]
            rows.append([numbers.setdefault(tuple(point), len(numbers)) for point in [*vertices, *middles]])
        blocks.append((name, np.array(rows)))
    return np.array(list(numbers), float), blocks


def table(blocks):
    """One table for all the blocks, whose short rows end in -1."""
    width = max(rows.shape[1] for _, rows in blocks)
    return np.concatenate(
        [np.pad(rows, [(0, 0), (0, width - rows.shape[1])], constant_values=-1) for _, rows in blocks]
    )


def stretch(points):
    """The supports that make the bar 0.004 longer, and leave it free to narrow."""
    fixed = points == 0
    fixed[:, 0] |= points[:, 0] == 2
    return fixed, (points[:, :1] == 2) * [0.004, 0, 0]
