"""What a Fourier preconditioner would take on a periodic image of two materials, beside the multigrid of `homogenize`.

It counts the conjugate gradients of one load, in NumPy, until the preconditioner's own bound certifies the energy to
the tolerance. Their time is at least that of their transforms, which SciPy's pocketfft does here in float32.
On the scan of cast iron it needs 5 iterations a load, and its transforms alone take 1.2 s, against about 1.4 s for all
of multigrid's iterations. It also takes no pores, so fempinn does not use it.

    python bench/fourier.py cast-iron.toml
"""

import argparse
import itertools
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from processes import BUILD, measure
from scipy import fft

Array = NDArray[Any]
CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
AXES = (1, 2, 3)


def element_matrices() -> tuple[Array, Array]:
    """[8, 3, 8, 3], of a unit cube, for a unit of lambda and of mu."""
    signs = 2 * CORNERS - 1
    factors = (1 + signs[:, None] * signs / 3**0.5) / 2
    slopes = factors.prod(-1)[..., None] / factors * signs
    outer = np.einsum("gai,gbj->aibj", slopes, slopes) / 8
    return outer, outer.transpose(0, 3, 2, 1) + np.einsum("akbk,ij->aibj", outer, np.eye(3))


def iterations_of(moduli: Array, tolerance: float) -> int:
    """`moduli` is lambda and mu, [2, z, y, x]. No voxel is softer than the reference, so r . z bounds the error."""
    matrices, shape = np.array(element_matrices()), moduli.shape[1:]

    def forces(corners: Array) -> Array:
        own = moduli[0] * np.tensordot(matrices[0], corners) + moduli[1] * np.tensordot(matrices[1], corners)
        return np.asarray(sum(np.roll(part, corner, AXES) for part, corner in zip(own, CORNERS, strict=True)))

    angles = np.stack(np.meshgrid(*map(fft.fftfreq, shape[:2]), fft.rfftfreq(shape[2]), indexing="ij"), -1)
    waves = np.exp(2j * np.pi * angles @ CORNERS.T)
    reference = np.tensordot(moduli.min(AXES), matrices, 1)
    symbol = np.einsum("...a,aibj,...b->...ij", waves.conj(), reference, waves, optimize=True)
    symbol[0, 0, 0] = np.eye(3)
    inverse = np.linalg.inv(symbol)

    stretch = np.outer(CORNERS[:, 0], [1, 0, 0])
    residual = -forces(np.broadcast_to(stretch[..., None, None, None], (8, 3, *shape)))
    energy, direction, last = (moduli[0] + 2 * moduli[1]).sum(), 0 * residual, np.inf
    for iteration in range(1000):
        response = fft.irfftn(np.einsum("...ij,j...->i...", inverse, fft.rfftn(residual, axes=AXES)), shape, AXES)
        if (work := np.vdot(residual, response)) <= tolerance * energy:
            return iteration
        direction, last = response + work / last * direction, work
        image = forces(np.array([np.roll(direction, -corner, AXES) for corner in CORNERS]))
        step = work / np.vdot(direction, image)
        residual, energy = residual - step * image, energy - step * work
    raise RuntimeError("conjugate gradients did not converge")


def transform_seconds(shape: tuple[int, ...]) -> float:
    field, times = np.random.default_rng(0).random((3, *shape), np.float32), []
    for _ in range(5):
        start = time.perf_counter()
        fft.irfftn(fft.rfftn(field, axes=AXES), shape, AXES, overwrite_x=True)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("problem", type=Path, help="with a raw image of bytes, and a material for each value")
    path = parser.parse_args().problem
    problem = tomllib.loads(path.read_text())
    labels = np.fromfile(path.parent / problem["image"]["file"], np.uint8).reshape(problem["image"]["shape"])
    moduli = np.zeros((2, *labels.shape))
    for material in problem["material"]:
        mu = material["young"] / (2 + 2 * material["poisson"])
        moduli[:, labels == material["region"]] = [[mu * material["poisson"] / (0.5 - material["poisson"])], [mu]]
    count, each = iterations_of(moduli, 1e-4 / 6), transform_seconds(labels.shape)
    print(f"Fourier: {count} iterations a load. The transforms of six loads take {6 * (count + 1) * each:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        ours = measure(BUILD / "bin/fempinn", "homogenize", path, "--json", "-o", Path(folder, "cell.h5"), threads=1)
    print(f"Multigrid: {ours.summary()['iterations']} iterations for six loads, and {ours.seconds:.2f} s for all")


if __name__ == "__main__":
    main()
