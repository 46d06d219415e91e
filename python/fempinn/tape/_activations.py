import math
from functools import cache

import numpy as np

from ._tensor import Operand, Tensor, maximum, minimum, where

GELU_REACH = 6.0
"""Beyond this the normal distribution is within 1e-9 of 0 or 1."""


def leaky_relu(x: Tensor, slope: Operand = 0.01) -> Tensor:
    return where(x > 0, x, x * slope)


def elu(x: Tensor, alpha: float = 1) -> Tensor:
    return where(x > 0, x, alpha * (where(x > 0, 0, x).exp() - 1))


def softplus(x: Tensor) -> Tensor:
    return where(x > 30, x, (1 + minimum(x, 30).exp()).log())


def softmax(x: Tensor, axis: int) -> Tensor:
    powers = (x - x.max(axis, keep=True).detach()).exp()
    return powers / powers.sum(axis, keep=True)


def gelu(x: Tensor) -> Tensor:
    """x times the normal distribution, to within 2e-7."""
    inside = maximum(minimum(x, GELU_REACH), -GELU_REACH)
    t = 1 / (1 + inside.square() / 16)
    *lower, highest = _logit_coefficients()
    factor = highest * t
    for coefficient in reversed(lower[1:]):
        factor = (factor + coefficient) * t
    return x * (inside * (factor + lower[0])).sigmoid()


@cache
def _logit_coefficients() -> list[float]:
    """The logit of the normal distribution over x, as a polynomial in 1 / (1 + x^2 / 16). The tape has no erf."""
    x = np.linspace(0.01, GELU_REACH, 400)
    tail = np.array([math.erfc(value / math.sqrt(2)) / 2 for value in x])
    fit = np.polynomial.polynomial.polyfit(
        1 / (1 + x**2 / 16), np.log(1 / tail - 1) / x, 8, w=x * (1 + x) * tail + 1e-6
    )
    return [float(coefficient) for coefficient in fit]
