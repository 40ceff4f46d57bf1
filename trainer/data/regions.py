"""Parts of a picture, in fractions of its upright width and height, and how they are painted."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from edge.errors import UserError
from edge.pictures import PICTURE_LIMIT_MP, open_header

Shape = tuple[int, int]
"""Height and width in pixels."""

_SUBPIXEL_BITS = 4


class Region(Protocol):
    """Anything that can mark its pixels on a canvas that stands for the whole picture."""

    def paint(self, canvas: NDArray[np.uint8]) -> None:
        """Set this region's pixels to 1."""


@dataclass(frozen=True, slots=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    def paint(self, canvas: NDArray[np.uint8]) -> None:
        height, width = canvas.shape
        canvas[_span(self.top, self.bottom, height), _span(self.left, self.right, width)] = 1


@dataclass(frozen=True, slots=True)
class Holding(Box):
    """A patch labelled as holding the plant somewhere, though perhaps not filled by it."""


WHOLE_PICTURE = Box(0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True, slots=True)
class Polygon:
    points_xy: tuple[tuple[float, float], ...]

    def paint(self, canvas: NDArray[np.uint8]) -> None:
        height, width = canvas.shape
        # OpenCV puts whole coordinates at pixel centres; labels put them at pixel corners.
        pixels = np.array(self.points_xy) * (width, height) - 0.5
        fixed_point = np.round(pixels * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(canvas, [fixed_point], (1,), shift=_SUBPIXEL_BITS)


@dataclass(frozen=True, slots=True)
class MaskFile:
    """The non-zero pixels of a picture file, which is read each time it is painted."""

    path: Path

    def paint(self, canvas: NDArray[np.uint8]) -> None:
        paint_mask(read_mask(self.path) > 0, canvas)


@dataclass(frozen=True, slots=True)
class Turned:
    """A region drawn on a file's stored pixels, whose EXIF orientation the labelling ignored."""

    region: Region
    quarter_turns: int
    """Anticlockwise turns that make the stored pixels upright."""

    def paint(self, canvas: NDArray[np.uint8]) -> None:
        height, width = np.rot90(canvas, -self.quarter_turns).shape
        stored = paint([self.region], (height, width))
        canvas[np.rot90(stored, self.quarter_turns)] = 1


def paint(regions: Iterable[Region], shape: Shape) -> NDArray[np.bool_]:
    """The union of the regions on a picture of this height and width."""
    canvas = np.zeros(shape, np.uint8)
    for region in regions:
        region.paint(canvas)
    return canvas.view(np.bool_)


def paint_mask(mask: NDArray[np.bool_], canvas: NDArray[np.uint8]) -> None:
    """Stretch a mask of any size over the canvas."""
    height, width = canvas.shape
    canvas |= resize_classes(mask.astype(np.uint8), (height, width))


def resize_classes(classes: NDArray[np.uint8], shape: Shape) -> NDArray[np.uint8]:
    resized = cv2.resize(classes, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return np.asarray(resized, np.uint8)


def read_mask(path: Path) -> NDArray[np.uint8]:
    """A mask's values: palette indices, grey levels, or the brightest channel of a colour."""
    try:
        with open_header(path) as stored:
            if stored.width * stored.height > PICTURE_LIMIT_MP * 1e6:
                raise UserError(f"The mask {path} is over {PICTURE_LIMIT_MP} MP. Reduce it.")
            lossy = stored.format == "JPEG"
            image = ImageOps.exif_transpose(stored)
            values = np.asarray(image)
    except OSError as error:
        raise UserError(f"The mask {path} cannot be read ({error}). Export it again.") from error
    if values.ndim == 3:
        values = _flatten_channels(values, transparent=image.mode.endswith("A"))
    if lossy:
        # JPEG rings round every edge, so only the bright half of the range is the mask.
        values = values > 127
    return np.asarray(values if values.dtype == np.uint8 else np.minimum(values, 255), np.uint8)


def _flatten_channels(values: NDArray[np.uint8], transparent: bool) -> NDArray[np.uint8]:
    if not transparent:
        return np.asarray(values.max(axis=2))
    return np.where(values[..., -1] > 0, values[..., :-1].max(axis=2), 0).astype(np.uint8)


def _span(start: float, end: float, pixels: int) -> slice:
    """The pixels between two fractions: at least one, so that no small plant vanishes."""
    first = min(max(round(start * pixels), 0), pixels - 1)
    return slice(first, max(round(end * pixels), first + 1))
