"""What a leaf temperature model needs, and what it was measured to do."""

from typing import Literal

from pydantic import BaseModel, Field

from edge.modelfile import Card
from edge.spectral.mask import MaskRule

Split = Literal["plant", "region", "day"]
Architecture = Literal["linear", "hidden", "single-band", "per-day"]
Smoothing = Literal[1, 3, 5]  # the side of the mean filter over each band; 1 is none

INPUT = "inputs"  # float32 pixels x bands of smoothed reflectance, then the day if the model takes it
OUTPUT = "celsius"  # float32, one for each pixel

SKILL_RATIO = 0.9  # skill is an error at least a tenth below the baseline's


class Band(BaseModel, frozen=True):
    """An input, and the range of its smoothed reflectance in training."""

    wavelength_nm: float
    low: float
    high: float


class Score(BaseModel, frozen=True):
    """RMSE over held-out pixels, beside two predictors that ignore the spectrum."""

    split: Split
    folds: int
    pixels: int
    rmse_c: float
    mean_rmse_c: float
    day_mean_rmse_c: float | None  # a held-out day has no training mean of its own


class UnseenDays(BaseModel, frozen=True):
    """How well differences within a day are predicted when that day is held out."""

    error_c: float  # RMSE once each day's mean is taken from both sides
    spread_c: float  # the same for predicting no differences
    reversed_days: tuple[str, ...]  # on which the warmer pixels were predicted cooler
    plant_margin_c: float  # 95% of plants' mean errors lie within this


class ThermalCard(Card):
    kind: Literal["thermal"] = "thermal"
    architecture: Architecture
    bands: tuple[Band, ...] = Field(min_length=1)
    indices: tuple[str, ...]
    smoothing: Smoothing
    mask: MaskRule
    day_range: tuple[float, float] | None  # of a model that takes the day number
    temperature_range_c: tuple[float, float]
    days: tuple[str, ...]
    pictures: int
    pixels: int
    simulated: bool = False
    scores: tuple[Score, ...]
    unseen_days: UnseenDays | None

    def lack_of_skill(self) -> str | None:
        """Why the model cannot be trusted on a new day, or None if it was measured to work."""
        score = next((score for score in self.scores if score.split == "day"), None)
        days = self.unseen_days
        if score is None or days is None:
            return "the model was never tested on a held-out day"
        lack = "the model shows no skill on held-out days"
        if not score.rmse_c < SKILL_RATIO * score.mean_rmse_c:
            return f"{lack} (RMSE {score.rmse_c:.3f} °C; predicting the mean gives {score.mean_rmse_c:.3f})"
        if not days.error_c < SKILL_RATIO * days.spread_c:
            return (
                f"{lack} (RMSE within a day {days.error_c:.3f} °C; "
                f"predicting no differences gives {days.spread_c:.3f})"
            )
        if days.reversed_days:
            return f"{lack} (it has warm and cool reversed on day {', '.join(days.reversed_days)})"
        return None
