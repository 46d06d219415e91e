"""fempinn's own tape, for a network and a loss of one's own in memory that is planned. It needs only NumPy.

Tensors have shapes and no values: a function of them is recorded once, and then runs as often as it is called.
They have the operators +, -, *, /, **, @, < and >, indices and slices, and the methods abs, square, sqrt, exp, log,
sin, cos, tanh, sigmoid, silu, relu, detach, sum, mean, max, reshape, permute, broadcast_to and take.
"""

from ._activations import elu, gelu, leaky_relu, softmax, softplus
from ._convolutions import convolve, convolve_transposed
from ._engine import Engine, MemoryPlan, Variable
from ._layers import group_norm, linear, lstm, normalize, pad, pool, resize
from ._mechanics import Mechanics
from ._tensor import Tensor, concatenate, equal, full, maximum, minimum, where

__all__ = [
    "Engine",
    "Mechanics",
    "MemoryPlan",
    "Tensor",
    "Variable",
    "concatenate",
    "convolve",
    "convolve_transposed",
    "elu",
    "equal",
    "full",
    "gelu",
    "group_norm",
    "leaky_relu",
    "linear",
    "lstm",
    "maximum",
    "minimum",
    "normalize",
    "pad",
    "pool",
    "resize",
    "softmax",
    "softplus",
    "where",
]
