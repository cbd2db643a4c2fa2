"""The arrays that the harness passes around."""

import numpy as np
from numpy.typing import NDArray

# As `pivotry add` spells it.
Distance = str
Vectors = NDArray[np.float32]
Doubles = NDArray[np.float64]
# A row of base row numbers for each query, nearest first, padded with -1.
Neighbours = NDArray[np.int64]
