"""The language's tensor functions, in numpy and f64. They compute values only, never gradients."""

import math

from reference import elementwise, layers, reductions, views, windows
from reference.layers import keeping
from reference.tensor import FUNCTIONS, Tensor, hold_detached

__all__ = [
    "Tensor",
    "elementwise",
    "hold_detached",
    "keeping",
    "layers",
    "reductions",
    "scope",
    "views",
    "windows",
]


def scope(batch):
    """The names that a program sees."""
    return {**FUNCTIONS, "batch": batch, "inf": math.inf, "pi": math.pi}
