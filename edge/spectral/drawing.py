"""Temperatures and reflectance as pictures."""

from typing import TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.pictures import Pixels
from edge.spectral.cube import Cube
from edge.spectral.mask import Plane

Value = TypeVar("Value", bound=np.generic)

COMPOSITE_NM = (680.0, 550.0, 480.0)
OFF_PLANT = (226, 230, 225)
MAP_SIDE = 640
LEGEND_HEIGHT = 76
INK = (29, 38, 32)


def thinned(plane: NDArray[Value], longest: int) -> NDArray[Value]:
    step = -(-max(plane.shape[:2]) // longest)
    return plane[::step, ::step]


def colour_scale(celsius: Plane) -> tuple[float, float]:
    """The range of nearly all values, and at least 0.2 °C wide."""
    known = thinned(celsius, MAP_SIDE)
    known = known[np.isfinite(known)]
    low, high = np.quantile(known, [0.01, 0.99]) if known.size else (0.0, 0.0)
    short = max(0.0, 0.2 - (high - low)) / 2
    return float(low - short), float(high + short)


def false_colour(celsius: Plane, scale_c: tuple[float, float]) -> Pixels:
    low, high = scale_c
    level = np.nan_to_num((celsius - low) * (255 / (high - low))).clip(0, 255).astype(np.uint8)
    pixels = cv2.cvtColor(cv2.applyColorMap(level, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    pixels[np.isnan(celsius)] = OFF_PLANT
    return cast(Pixels, pixels)


def composite(cube: Cube) -> Pixels:
    """Natural colour, from the bands nearest to red, green and blue."""
    have = cube.wavelengths_nm
    planes = np.nan_to_num(cube.read(np.array([have[np.abs(have - nm).argmin()] for nm in COMPOSITE_NM])))
    white = max(float(np.quantile(thinned(planes[1], 200), 0.9)) * 1.5, 1e-6)
    pixels = ((planes / white).clip(0, 1) ** 0.7 * 255).astype(np.uint8)
    return np.ascontiguousarray(pixels.transpose(1, 2, 0))


def temperature_map(celsius: Plane, caption: str) -> Pixels:
    """The map above its colour bar and a caption in ASCII."""
    scale_c = colour_scale(celsius)
    small = false_colour(thinned(celsius, MAP_SIDE), scale_c)
    zoom = MAP_SIDE // max(small.shape[:2])
    drawn = small.repeat(zoom, axis=0).repeat(zoom, axis=1)
    picture = np.full((len(drawn) + LEGEND_HEIGHT, MAP_SIDE, 3), 255, np.uint8)
    left = (MAP_SIDE - drawn.shape[1]) // 2
    picture[: len(drawn), left : left + drawn.shape[1]] = drawn
    _draw_legend(picture[len(drawn) :], scale_c, caption)
    return picture


def _draw_legend(legend: Pixels, scale_c: tuple[float, float], caption: str) -> None:
    legend[8:24, 32:-32] = false_colour(np.linspace(*scale_c, MAP_SIDE - 64, dtype=np.float32)[None], scale_c)
    ticks = zip(np.linspace(32, MAP_SIDE - 32, 5), np.linspace(*scale_c, 5), strict=True)
    for x, celsius in ticks:
        _write(legend, f"{celsius:.2f}", (int(x), 42))
    _write(legend, caption, (MAP_SIDE // 2, 66))


def _write(pixels: Pixels, text: str, centre: tuple[int, int]) -> None:
    (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
    corner = (centre[0] - width // 2, centre[1])
    cv2.putText(pixels, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, INK, 1, cv2.LINE_AA)
