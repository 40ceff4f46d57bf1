"""Predicting a plant's temperature map from its cube, in one pass over the bands needed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from edge.modelfile import open_model
from edge.spectral.card import INPUT, OUTPUT, ThermalCard
from edge.spectral.cube import Cube, Planes
from edge.spectral.mask import FEWEST_PIXELS, Mask, Plane, ndblue, plant_mask

RANGE_SLACK = 0.1  # of a band's training range, on either side


@dataclass(frozen=True)
class Reading:
    """One plant's predicted temperature."""

    pixels: int
    mean_c: float
    sd_c: float
    in_range: float  # the share of its pixels with every band inside the training range
    taken_on: str | None


class ThermalModel:
    def __init__(self, path: Path, day: float | None = None) -> None:
        file = open_model(path, ThermalCard)
        self.card = file.card
        self._session = file.session
        if self.card.day_range and day is None:
            raise UserError(f"{path} is a per-day model. Give the day number with --day.")
        self.day = day if self.card.day_range else None
        self.wavelengths_nm = np.array([band.wavelength_nm for band in self.card.bands])

    def predict(self, spectra: NDArray[np.float32]) -> NDArray[np.float32]:
        """°C for pixels x bands of smoothed reflectance."""
        if self.day is not None:
            spectra = np.column_stack([spectra, np.full(len(spectra), self.day, np.float32)])
        celsius: NDArray[np.float32] = self._session.run([OUTPUT], {INPUT: spectra})[0]
        return celsius

    def measure(self, cube: Cube, name: str) -> tuple[Plane, Reading]:
        """The map, which is NaN off the plant, and its summary."""
        celsius, index, inside = self._scan(cube)
        plant = plant_mask(index, self.card.mask, name) & np.isfinite(celsius)
        del index
        pixels = int(np.count_nonzero(plant))
        if pixels < FEWEST_PIXELS:
            raise UserError(f"{name} has no readings on the plant in some of the model's bands.")
        celsius[~plant] = np.nan
        values = celsius[plant]
        mean_c = float(values.mean(dtype=np.float64))
        values -= mean_c
        sd_c = float(np.sqrt(np.square(values, out=values).mean(dtype=np.float64)))
        in_range = np.count_nonzero(inside & plant) / pixels
        return celsius, Reading(pixels, mean_c, sd_c, float(in_range), cube.stored.taken_on)

    def _scan(self, cube: Cube) -> tuple[Plane, Plane, Mask]:
        """The mask needs the whole picture's extremes, so every pixel is predicted before it is known."""
        celsius, index = np.empty(cube.shape, np.float32), np.empty(cube.shape, np.float32)
        inside = np.empty(cube.shape, bool)
        wanted_nm = np.concatenate([self.card.mask.wavelengths_nm, self.wavelengths_nm])
        for strip in cube.strips(wanted_nm, self.card.smoothing):
            planes = strip.planes(self.card.smoothing)[2:]
            spectra = np.ascontiguousarray(planes.reshape(len(planes), -1).T)
            celsius[strip.rows] = self.predict(spectra).reshape(planes.shape[1:])
            index[strip.rows] = ndblue(strip.planes())
            inside[strip.rows] = self._in_training_range(planes)
        return celsius, index, inside

    def _in_training_range(self, planes: Planes) -> Mask:
        inside = np.ones(planes.shape[1:], bool)
        for plane, band in zip(planes, self.card.bands, strict=True):
            slack = RANGE_SLACK * (band.high - band.low)
            inside &= (plane >= band.low - slack) & (plane <= band.high + slack)
        return inside
