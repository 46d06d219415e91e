"""Nodal stress, summaries and faces that touch, on every cell."""

import numpy as np
import pytest
from support import beam, read, refusal, summary, write

PIECES = {
    4: [[0, 1, 2, 6], [0, 2, 3, 6], [0, 3, 7, 6], [0, 7, 4, 6], [0, 4, 5, 6], [0, 5, 1, 6]],
    6: [[0, 1, 2, 4, 5, 6], [0, 2, 3, 4, 6, 7]],
    8: [range(8)],
}
EDGES = {
    4: "01 12 20 03 13 23",
    6: "01 12 20 34 45 53 03 14 25",
    8: "01 12 23 30 45 56 67 74 04 15 26 37",
}
CELLS = {
    "tet4": ([4], False),
    "tet10": ([4], True),
    "wedge6": ([6], False),
    "wedge15": ([6], True),
    "hex20": ([8], True),
    "wedge6 and hex8": ([6, 8], False),
    "wedge15 and hex20": ([6, 8], True),
}
every_cell = pytest.mark.parametrize("cell", CELLS)


def block(cell, counts):
    """The nodes and elements of unit cubes, which are cut into the cells. Mixed cells alternate along x."""
    vertex_counts, is_quadratic = CELLS[cell]
    bricks = beam(counts, samples=1)
    nodes, middles, rows = list(bricks["mesh/nodes"]), {}, []
    for brick in bricks["mesh/elements"]:
        vertices = vertex_counts[int(nodes[brick[0]][0]) % len(vertex_counts)]
        for piece in PIECES[vertices]:
            row = list(brick[piece])
            for edge in EDGES[vertices].split() if is_quadratic else []:
                a, b = sorted(row[int(end)] for end in edge)
                if (a, b) not in middles:
                    middles[a, b] = len(nodes)
                    nodes.append((nodes[a] + nodes[b]) / 2)
                row.append(middles[a, b])
            rows.append(row)
    width = max(map(len, rows))
    return np.array(nodes), np.array([row + [-1] * (width - len(row)) for row in rows])


def centres(nodes, elements):
    return np.array([nodes[row[row >= 0]].mean(0) for row in elements])


def case(nodes, elements, young=1000.0):
    """It is stretched along x by its two ends."""
    ends = (nodes[:, 0] < 1e-9) | (nodes[:, 0] > nodes[:, 0].max() - 1e-9)
    return {
        "mesh/nodes": nodes,
        "mesh/elements": elements,
        "material/young": young,
        "material/poisson": 0.0,
        "supports/fixed": np.outer(ends, [1, 1, 1]).astype(np.uint8),
        "supports/displacement": np.outer(ends * nodes[:, 0], [1e-3, 0, 0]),
    }


def solved(data, *flags):
    told = summary("solve", write(data), "-o", "out.h5", "--element", "full", *flags)
    return read("out.h5"), told


def beside(first, second):
    moved = second[0] + [first[0][:, 0].max(), 0, 0]
    return np.vstack([first[0], moved]), np.vstack([first[1], np.where(second[1] < 0, -1, second[1] + len(first[0]))])


@every_cell
def test_each_layer_keeps_its_stress(cell):
    nodes, elements = block(cell, (2, 2, 2))
    results, told = solved(case(nodes, elements, np.where(centres(nodes, elements)[:, 1] < 1, 1000.0, 10.0)))
    np.testing.assert_allclose(results["stress"][0, :, 0], np.where(nodes[:, 1] <= 1, 1, 0.01), rtol=1e-6)
    np.testing.assert_allclose(results["sides/stress"][:, 0], 0.01, rtol=1e-6)
    assert told["discretization_estimate"] < 1e-5
    assert sorted(support["force"][0] for support in told["reactions"]) == pytest.approx([-2.02, 2.02])
    assert not {"lone_peak", "least_scaled_jacobian"} & told.keys()


@every_cell
def test_smooth_field_has_no_sides(cell):
    nodes, elements = block(cell, (2, 10, 5))
    results, _ = solved(case(nodes, elements, 1000 * np.exp(0.3 * centres(nodes, elements)[:, 1])))
    assert "sides/stress" not in results
    np.testing.assert_allclose(results["stress"][0, :, 0], np.exp(0.3 * nodes[:, 1]), rtol=0.3)


def test_sliver():
    nodes, elements = block("tet4", (2, 1, 1))
    # A fourth vertex just above a triangle of the top.
    top = next(row[nodes[row, 2] == 1] for row in elements if (nodes[row, 2] == 1).sum() == 3)
    top = top if np.cross(*(nodes[top[1:]] - nodes[top[0]]))[2] > 0 else top[::-1]
    apex = nodes[top].mean(0) + [0, 0, 0.003]
    told = solved(case(np.vstack([nodes, apex]), np.vstack([elements, [*top, len(nodes)]])))[1]
    assert told["least_scaled_jacobian"] < 0.05 and told["least_scaled_jacobian_at"]["element"] == len(elements)


@every_cell
def test_lone_peak(cell):
    nodes, elements = block(cell, (3, 3, 3))
    clamped = case(nodes, elements) | {"supports/fixed": np.outer(nodes[:, 0] == 0, [1, 1, 1]).astype(np.uint8)}
    del clamped["supports/displacement"]
    poke = np.outer((nodes == [3, 0, 3]).all(1), [1e-3, -1e-3, 1e-3])
    assert "lone_peak" in solved(clamped | {"loads/forces": poke})[1]


@every_cell
def test_unmerged_faces_are_refused_or_joined(cell):
    nodes, elements = beside(block(cell, (2, 2, 1)), block(cell, (2, 2, 1)))
    assert "touching = join" in refusal("solve", write(case(nodes, elements)))
    results, _ = solved(case(nodes, elements), "--touching", "join")
    np.testing.assert_allclose(results["stress"][0, :, 0], 1, rtol=1e-6)


@every_cell
def test_faces_that_do_not_match_are_refused(cell):
    fine = block(cell, (2, 2, 2))
    nodes, elements = beside((2 * block(cell, (2, 1, 1))[0], block(cell, (2, 1, 1))[1]), fine)
    assert "cannot be joined" in refusal("solve", write(case(nodes, elements)))
    assert "hanging node" in refusal("solve", write(case(nodes, elements)), "--touching", "join")


@pytest.mark.parametrize("cell", ["tet10", "wedge15", "hex20"])
def test_curved_faces_that_touch_are_found(cell):
    nodes, elements = beside(block(cell, (1, 2, 2)), block(cell, (1, 2, 2)))
    nodes[:, 0] += 0.2 * nodes[:, 0] * (2 - nodes[:, 0]) * (nodes[:, 1] - 1) ** 2
    assert "touching = join" in refusal("solve", write(case(nodes, elements)))


@pytest.mark.parametrize("cell", ["tet10", "wedge15", "hex20"])
def test_split_edge_is_a_crack(cell):
    nodes, elements = block(cell, (2, 2, 2))
    inner = np.flatnonzero((nodes == [1, 1, 0.5]).all(1))[0]
    elements[tuple(np.argwhere(elements == inner)[0])] = len(nodes)
    cracked = case(np.vstack([nodes, nodes[inner]]), elements)
    assert "leaves a crack at (1, 1, 0.5)" in refusal("solve", write(cracked))
    results, _ = solved(cracked, "--touching", "join")
    np.testing.assert_allclose(results["stress"][0, :, 0], 1, rtol=1e-6)
