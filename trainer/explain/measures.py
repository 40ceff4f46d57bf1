"""How well a heat map agrees with the useful part of its picture."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

PIP_PERCENTS = (1, 5, 10)
MEASURES = ("rmse", "cosine", *(f"pip{percent}" for percent in PIP_PERCENTS))
HEADINGS = ("RMSE", "Cosine", *(f"PIP {percent}%" for percent in PIP_PERCENTS))

Measures = NDArray[np.float64]
"""In the order of MEASURES; NaN where one does not apply."""


def spread_over(heat: NDArray[np.float32], shape: Sequence[int]) -> NDArray[np.float32]:
    """The map at a picture's height and width, with its peak at 1."""
    spread = np.asarray(cv2.resize(heat, (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR), np.float32)
    return spread / spread.max() if spread.max() > 0 else spread


def measure(heat: NDArray[np.float32], useless: NDArray[np.bool_]) -> Measures:
    """A picture without a mask, or with nothing useful in it, has no measures."""
    if useless.all() or not useless.any():
        return np.full(len(MEASURES), np.nan)
    values, useful = spread_over(heat, useless.shape).ravel(), ~useless.ravel()
    rmse = np.sqrt(np.mean((values - useful) ** 2))
    lengths = np.linalg.norm(values) * np.sqrt(useful.sum())
    cosine = values[useful].sum() / lengths if lengths else 0.0
    return np.array([rmse, cosine, *(_pip(values, useful, percent / 100) for percent in PIP_PERCENTS)])


def mean_measures(rows: Sequence[Measures]) -> Measures:
    """Each measure's mean over the pictures that it applies to."""
    table = np.ma.masked_invalid(np.reshape(rows, (-1, len(MEASURES))))
    return np.asarray(table.mean(axis=0).filled(np.nan))


def by_name(measures: Measures) -> dict[str, float | None]:
    """For JSON, which has no NaN."""
    pairs = zip(MEASURES, measures, strict=True)
    return {name: None if np.isnan(value) else float(value) for name, value in pairs}


def _pip(values: NDArray[np.float32], useful: NDArray[np.bool_], share: float) -> float:
    """The share of the hottest pixels that are useful. Ties share the last places, so flat is chance."""
    if useful.mean() < share:
        return np.nan
    count = max(1, round(share * values.size))
    cut = np.partition(values, -count)[-count]
    above = useful[values > cut]
    return float(above.sum() + (count - above.size) * useful[values == cut].mean()) / count
