"""What the miner needs of a model: a weight for each step, and how two steps compose."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Composition:
    weights: NDArray[np.inexact[Any]]
    """For each step, a diagonal (real or complex), an offset or a matrix."""
    compose: np.ufunc
    """The weights of one path followed by another: np.multiply, np.add or np.matmul."""
