"""The grid of patches that covers every pixel of a frame."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

GRID = 4
PATCHES = GRID * GRID

ScalarT = TypeVar("ScalarT", bound=np.generic)


def cut(frame_hwc: NDArray[ScalarT]) -> NDArray[ScalarT]:
    """Patches row by row from the top left. Both sides must divide by the grid. A mask needs no channels."""
    height, width, *channels = frame_hwc.shape
    blocks = frame_hwc.reshape(GRID, height // GRID, GRID, width // GRID, *channels)
    return blocks.swapaxes(1, 2).reshape(PATCHES, height // GRID, width // GRID, *channels)


def patch_box_xyxy(patch: int, width: int, height: int) -> tuple[int, int, int, int]:
    """Where a patch lies in an upright picture of any size."""
    row, col = divmod(patch, GRID)
    return col * width // GRID, row * height // GRID, (col + 1) * width // GRID, (row + 1) * height // GRID


def patch_region(patch: int) -> tuple[float, float, float, float]:
    """The same corners, from 0 to 1 across the picture."""
    row, col = divmod(patch, GRID)
    return col / GRID, row / GRID, (col + 1) / GRID, (row + 1) / GRID
