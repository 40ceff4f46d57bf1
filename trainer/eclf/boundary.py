"""A linear model of the decision boundary between two classes, near one leaf."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge.rates import Rate
from trainer.eclf.model import Floats

SAMPLES = 100_000
NEAR_SHARE = 0.05  # of the samples, taken from each side of the boundary
WANTED_SHARE = 0.1  # of the samples, on the other class's side
WIDENING_STEP = 1.25
MOST_WIDENINGS = 40
TRIAL_SAMPLES = 2_000

Scores = Callable[[Floats], Floats]
"""From rows of features to rows of two scores: the leaf's own class's, then the other's."""


@dataclass(frozen=True)
class Boundary:
    weights: Floats  # 2 x features: W_A and W_B
    samples: int
    widening: float
    crossed: int
    """The samples that fell on the other class's side."""
    near_agreement: Rate
    """With the classifier, on samples near the boundary that the fit did not see."""
    agreement: Rate
    """With the classifier, on every sample."""


def fit_boundary(scores: Scores, centre: Floats, sigma: Floats, count: int = SAMPLES) -> Boundary:
    noise = sigma * np.random.default_rng(0).standard_normal((count, len(centre)), np.float32)
    widening = _widening(scores, centre, noise[:TRIAL_SAMPLES])
    noise *= widening
    scored = scores(centre + noise)
    margins = scored[:, 0] - scored[:, 1]
    by_distance = np.argsort(np.abs(margins))
    crossed = margins[by_distance] < 0
    sides = [by_distance[side][: int(NEAR_SHARE * count)] for side in (crossed, ~crossed)]
    fitted, checked = np.concatenate(sides)[::2], np.concatenate(sides)[1::2]
    design = np.column_stack([noise[fitted], np.ones(len(fitted))])
    solution = np.linalg.lstsq(design, scored[fitted], rcond=None)[0].astype(np.float32)
    difference = solution[:, 0] - solution[:, 1]
    agrees = (noise @ difference[:-1] + difference[-1] < 0) == (margins < 0)
    return Boundary(
        weights=solution[:-1].T,
        samples=count,
        widening=widening,
        crossed=int(crossed.sum()),
        near_agreement=Rate(int(agrees[checked].sum()), len(checked)),
        agreement=Rate(int(agrees.sum()), count),
    )


def _widening(scores: Scores, centre: Floats, noise: Floats) -> float:
    """The least factor on sigma that sends enough samples across, or the greatest that is tried."""
    for step in range(MOST_WIDENINGS):
        widening = WIDENING_STEP**step
        if scores(centre + widening * noise).argmax(axis=1).mean() >= WANTED_SHARE:
            break
    return widening
