"""How each band goes with temperature, and the a,b filter round one band's line."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.spectral.mask import Mask
from trainer.thermal.samples import Samples, Spectra
from trainer.thermal.settings import Controls

Floats = NDArray[np.floating[Any]]


def correlations(spectra: Spectra, celsius: Floats) -> NDArray[np.float64]:
    """Pearson's r for each band; 0 where either side is constant."""
    x = spectra - spectra.mean(axis=0, dtype=np.float64).astype(np.float32)
    y = (celsius - celsius.mean(dtype=np.float64)).astype(np.float32)
    spread = np.sqrt(np.einsum("pb,pb->b", x, x) * (y @ y))
    r: NDArray[np.float64] = np.divide(y @ x, spread, out=np.zeros(len(spread)), where=spread > 0)
    return r


def correlations_by_day(samples: Samples) -> NDArray[np.float64]:
    """Days x bands, over unsmoothed pixels."""
    days = (samples.day == day for day in np.unique(samples.day))
    return np.array([correlations(samples.raw[rows], samples.celsius[rows]) for rows in days])


@dataclass(frozen=True)
class Line:
    slope: float
    intercept: float

    def __call__(self, x: Floats) -> Floats:
        return self.slope * x + self.intercept


def fit_line(x: Floats, celsius: Floats) -> Line:
    """Least squares. Its slope is r·σT/σx: the paper's predictor omits r, and so the sign."""
    x, celsius = x.astype(np.float64), celsius.astype(np.float64)
    variance = x.var()
    slope = float(np.mean((x - x.mean()) * (celsius - celsius.mean())) / variance) if variance else 0.0
    return Line(slope, float(celsius.mean() - slope * x.mean()))


def near_line(residual_c: Floats, controls: Controls) -> Mask:
    above, below = (np.inf if limit is None else limit for limit in (controls.above_c, controls.below_c))
    return (residual_c <= above) & (residual_c >= -below)


def filter_training(train: Samples, band: int, controls: Controls) -> Samples:
    """The a,b filter, round each picture's own line. It reads true temperatures, so never test pixels."""
    kept = np.empty(len(train), bool)
    for picture in np.unique(train.picture):
        rows = train.picture == picture
        x, celsius = train.raw[rows, band], train.celsius[rows]
        kept[rows] = near_line(celsius - fit_line(x, celsius)(x), controls)
    return train[kept]
