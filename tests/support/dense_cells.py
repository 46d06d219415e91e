"""The effective tensor of a periodic image, by a dense solve that shares nothing with fempinn."""

from itertools import product

import numpy as np

CORNERS = np.array(list(product((0, 1), repeat=3)))


def strain_matrices(spacing, is_scalar):
    """B at each Gauss point."""
    for point in (CORNERS - 0.5) / np.sqrt(3) + 0.5:
        factors = np.where(CORNERS, point, 1 - point)
        slopes = ((2 * CORNERS - 1) * factors.prod(axis=1, keepdims=True) / factors / spacing).T
        if is_scalar:
            yield slopes
            continue
        matrix = np.zeros((6, 8, 3))
        for row, (i, j) in enumerate([(0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (0, 2)]):
            matrix[row, :, i], matrix[row, :, j] = slopes[j], slopes[i]
        yield matrix.reshape(6, 24)


def hooke(young, poisson):
    matrix = np.diag([2.0, 2, 2, 1, 1, 1])
    matrix[:3, :3] += 2 * poisson / (1 - 2 * poisson)
    return young / (2 + 2 * poisson) * matrix


def effective_tensor(labels, tensors, spacing=(1, 1, 1)):
    """`labels` [z, y, x] are places among the `tensors`, of which a void's is zero.

    It is a least-squares problem for the root of the energy, whose condition number is the root of the stiffness's.
    """
    size, counts = len(tensors[0]), labels.shape[::-1]
    width = 1 if size == 3 else 3
    matrices = np.array(list(strain_matrices(np.array(spacing, float), size == 3)))
    rows, loads = [], []
    for at in np.ndindex(counts):
        if not (tensor := tensors[labels[at[::-1]]]).any():
            continue
        root = np.linalg.cholesky(tensor).T / np.sqrt(8 * labels.size)
        nodes = np.ravel_multi_index((at + CORNERS).T, counts, mode="wrap")
        block = np.zeros((width * labels.size, 8 * size))
        np.add.at(block, (width * nodes[:, None] + np.arange(width)).ravel(), np.vstack(root @ matrices).T)
        rows.append(block.T)
        loads.append(np.tile(root, (8, 1)))
    system, loads = np.vstack(rows), np.vstack(loads)
    left = loads - system @ np.linalg.lstsq(system, loads, rcond=1e-11)[0]
    return left.T @ left
