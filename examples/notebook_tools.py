"""What the notebooks share: running the command, and drawing a field on a mesh."""

import os
import shlex
import subprocess
from pathlib import Path

import h5py
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from mpl_toolkits.mplot3d import Axes3D
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from numpy.typing import NDArray

Array = NDArray[np.float64]
Table = NDArray[np.int64]

BINARY = Path(os.environ.get("FEMPINN", Path(__file__).parents[1] / "build/release/bin/fempinn")).resolve()
# The corners of each face, anticlockwise as seen from outside, by the nodes of the cell. A triangle has its last twice.
TETRAHEDRON = [[0, 2, 1, 1], [0, 1, 3, 3], [1, 2, 3, 3], [2, 0, 3, 3]]
WEDGE = [[0, 2, 1, 1], [3, 4, 5, 5], [0, 1, 4, 3], [1, 2, 5, 4], [2, 0, 3, 5]]
HEXAHEDRON = [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]
FACES = {4: TETRAHEDRON, 10: TETRAHEDRON, 6: WEDGE, 15: WEDGE, 8: HEXAHEDRON, 20: HEXAHEDRON}


def fempinn(arguments: str) -> str:
    """Runs the command and returns its summary. Its warnings are printed."""
    done = subprocess.run([BINARY, *shlex.split(arguments), "--quiet"], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    print(done.stderr, end="")
    return done.stdout


def outer_faces(elements: Table) -> tuple[Table, Table]:
    """The faces that only one element has, [F, 4], and that element, [F]."""
    sizes = (elements >= 0).sum(axis=1)
    cells = [(np.flatnonzero(sizes == size), FACES[size]) for size in np.unique(sizes).tolist()]
    faces = np.concatenate([elements[rows][:, sides].reshape(-1, 4) for rows, sides in cells])
    owners = np.concatenate([np.repeat(rows, len(sides)) for rows, sides in cells])
    keys = np.where(faces == np.roll(faces, 1, axis=1), -1, faces)
    _, first, count = np.unique(np.sort(keys, axis=1), axis=0, return_index=True, return_counts=True)
    outer = first[count == 1]
    return faces[outer], owners[outer]


def draw(
    axes: Axes3D,
    results: h5py.File,
    values: Array,
    label: str,
    sample: int = 0,
    colours: str = "viridis",
    exaggerate: bool = True,
) -> None:
    """Colours the surface by values at nodes or in elements, on the shape of that sample."""
    nodes, elements = results["mesh/nodes"][()], results["mesh/elements"][()]
    displacement = results["displacement"][sample]
    magnification = 0.08 * np.ptp(nodes, axis=0).max() / np.abs(displacement).max() if exaggerate else 1
    nodes = nodes + magnification * displacement
    faces, owners = outer_faces(elements)
    on_faces = values[faces].mean(axis=1) if len(values) == len(nodes) else values[owners]

    scale = ScalarMappable(Normalize(on_faces.min(), on_faces.max()), colours)
    fill = np.asarray(scale.to_rgba(on_faces))[:, :3]
    surface = Poly3DCollection(nodes[faces], facecolors=fill, edgecolors=0.75 * fill, linewidths=0.7)
    axes.add_collection3d(surface)
    surface.set_clip_on(False)
    low, high = nodes.min(axis=0), nodes.max(axis=0)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), zlim=(low[2], high[2]))
    axes.set_box_aspect(high - low, zoom=1.05)
    axes.set_axis_off()
    plt.colorbar(scale, ax=axes, label=label, orientation="horizontal", shrink=0.75, pad=0)
