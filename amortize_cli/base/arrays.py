"""The types of kernels' arguments. Each is a C-contiguous array, of one dimension unless stated."""

from __future__ import annotations

from typing import Annotated

import numpy as np

Bools = Annotated[np.ndarray, np.bool_]
Bytes = Annotated[np.ndarray, np.uint8]
Ints = Annotated[np.ndarray, np.int64]
Int32s = Annotated[np.ndarray, np.int32]
Uint32s = Annotated[np.ndarray, np.uint32]
Floats = Annotated[np.ndarray, np.float64]

BoolMatrix = Annotated[np.ndarray, np.bool_, 2]
ByteMatrix = Annotated[np.ndarray, np.uint8, 2]
IntMatrix = Annotated[np.ndarray, np.int64, 2]
Int32Matrix = Annotated[np.ndarray, np.int32, 2]
Uint32Matrix = Annotated[np.ndarray, np.uint32, 2]
FloatMatrix = Annotated[np.ndarray, np.float64, 2]

BoolCube = Annotated[np.ndarray, np.bool_, 3]
ByteCube = Annotated[np.ndarray, np.uint8, 3]
FloatCube = Annotated[np.ndarray, np.float64, 3]

# Users' scores are read where they lie, so a kernel that reads them has a variant for each width.
AnyFloats = Floats | Annotated[np.ndarray, np.float32]
AnyFloatMatrix = FloatMatrix | Annotated[np.ndarray, np.float32, 2]
