"""A cut-out drawing that is made once and pasted into many scenes."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

PIXELS_PER_M = 112
SUBPIXEL_BITS = 3

Rgba = NDArray[np.uint8]
Colour = tuple[float, float, float]
"""Red, green and blue, from 0 to 255."""


def shade(colour: Colour, light: float) -> Colour:
    red, green, blue = colour
    return red * light, green * light, blue * light


@dataclass(frozen=True)
class Sprite:
    """RGBA pixels. Shapes are given in metres, rightwards and upwards from the foot of the plant."""

    rgba: Rgba

    @classmethod
    def blank(cls, width_m: float, height_m: float) -> Self:
        size = round(height_m * PIXELS_PER_M), round(width_m * PIXELS_PER_M)
        return cls(np.zeros((*size, 4), np.uint8))

    def polygon(self, points_m: ArrayLike, colour: Colour) -> None:
        cv2.fillPoly(self.rgba, [self._pixels(points_m)], (*colour, 255), shift=SUBPIXEL_BITS)

    def line(self, points_m: ArrayLike, colour: Colour, width_px: int = 1) -> None:
        points = [self._pixels(points_m)]
        cv2.polylines(self.rgba, points, False, (*colour, 255), width_px, shift=SUBPIXEL_BITS)

    def dot(self, centre_m: ArrayLike, radius_m: float, colour: Colour) -> None:
        radius = round(radius_m * PIXELS_PER_M * 2**SUBPIXEL_BITS)
        centre = self._pixels(centre_m).tolist()
        cv2.circle(self.rgba, centre, radius, (*colour, 255), cv2.FILLED, shift=SUBPIXEL_BITS)

    def paste(self, picture: Rgba, foot_x: int, foot_y: int) -> None:
        """Draws the sprite on an RGBA picture, with its foot at the given pixel."""
        height, width = self.rgba.shape[:2]
        left, top = foot_x - width // 2, foot_y - height
        target = picture[max(top, 0) : foot_y, max(left, 0) : max(left + width, 0)]
        source = self.rgba[max(-top, 0) :, max(-left, 0) :][: target.shape[0], : target.shape[1]]
        if target.size:
            np.copyto(target.view(np.uint32), source.view(np.uint32), where=source[..., 3:] > 0)

    def _pixels(self, points_m: ArrayLike) -> NDArray[np.int32]:
        height, width = self.rgba.shape[:2]
        pixels = np.asarray(points_m) * (PIXELS_PER_M, -PIXELS_PER_M) + (width / 2, height)
        return np.asarray(pixels * 2**SUBPIXEL_BITS, np.int32)
