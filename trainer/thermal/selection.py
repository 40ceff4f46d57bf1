"""Choosing bands. Both ways see training pixels only, and pass over empty bands."""

import numpy as np

from edge.errors import UserError
from edge.spectral.card import Smoothing
from edge.spectral.mask import Mask
from trainer.thermal.correlation import correlations_by_day
from trainer.thermal.samples import Samples, empty_bands

PAPER_NM = (682.0, 757.0, 769.0, 781.0, 820.0, 875.0, 884.0, 893.0)


def forward_selection(train: Samples, count: int, smoothing: Smoothing) -> list[int]:
    """Add, `count` times, the band that most reduces the least-squares error."""
    open_bands = _candidates(train, count)
    spectra = train.smoothed(smoothing)
    table = np.empty((len(train), spectra.shape[1] + 1))
    table[:, :-1], table[:, -1] = spectra, train.celsius
    table -= np.ones(len(table)) @ table / len(table)
    # Each choice is swept out of the covariances, so no step goes back to the pixels.
    covariance = table.T @ table
    noise = 1e-10 * covariance.diagonal()[:-1]
    chosen = []
    for _ in range(count):
        variance = covariance.diagonal()[:-1]
        adds = variance > noise
        gain = np.divide(covariance[-1, :-1] ** 2, variance, out=np.zeros(len(variance)), where=adds)
        band = int(np.where(open_bands, gain, -1).argmax())
        if adds[band]:
            covariance -= np.outer(covariance[band], covariance[band]) / covariance[band, band]
        open_bands[band] = False
        chosen.append(band)
    return chosen


def correlation_peaks(train: Samples, count: int) -> list[int]:
    """The paper's way: the highest local maxima of |r| averaged over days, then the next best bands."""
    usable = _candidates(train, count)
    curve = np.where(usable, np.abs(correlations_by_day(train)).mean(axis=0), -1)
    padded = np.pad(curve, 1, constant_values=-1)
    is_peak = usable & (curve > padded[:-2]) & (curve >= padded[2:])
    return sorted(np.lexsort((-curve, ~is_peak))[:count].tolist())


def _candidates(train: Samples, count: int) -> Mask:
    usable = ~empty_bands(train.raw)
    if count > usable.sum():
        raise UserError(
            f"Only {usable.sum()} bands are not empty, so {count} cannot be chosen. Lower --bands."
        )
    return usable
