"""fempinn's operations in PyTorch, and PyTorch's networks on fempinn's tape. Nothing else in the package imports it."""

from .._mesh import Mesh
from ._assembly import internal_force
from ._mechanics import Mechanics, solve
from ._translation import Translated

__all__ = ["Mechanics", "Mesh", "Translated", "internal_force", "solve"]
