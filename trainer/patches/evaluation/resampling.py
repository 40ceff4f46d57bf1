"""Intervals that resample whole groups. Neighbouring pictures are alike, so they are not independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from edge.rates import Rate
from trainer.data.truth import POSITIVE, UNSURE
from trainer.patches.evaluation.results import Estimate

DRAWS = 200
COMPARED_RECALL = 0.9


@dataclass(frozen=True)
class Resampling:
    group_of: NDArray[np.intp]
    """For each picture."""
    draws: NDArray[np.int64]
    """[DRAWS, groups]: how often each draw takes each group."""

    @classmethod
    def of(cls, groups: Sequence[str]) -> Self:
        names, group_of = np.unique(groups, return_inverse=True)
        count = len(names)
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), DRAWS)
        return cls(group_of, draws if count > 1 else draws[:0])

    def rate(self, hit: NDArray[np.bool_], among: NDArray[np.bool_]) -> Estimate:
        """Arrays are [pictures, ...]. It is never narrower than Wilson's interval."""
        hits, totals = (
            np.bincount(self.group_of, each.reshape(len(each), -1).sum(axis=1))
            for each in (hit & among, among)
        )
        drawn = self.draws[self.draws @ totals > 0]
        return counted(Rate(int(hits.sum()), int(totals.sum())), drawn @ hits / (drawn @ totals))

    def rankings(self, scores: NDArray[np.floating], truth: NDArray[np.int8]) -> NDArray[np.float64]:
        """[draws, 2]: each draw's AUC and false-positive rate at COMPARED_RECALL, or NaN."""
        known = truth != UNSURE
        group_of = self.group_of[np.nonzero(known)[0]]
        order = np.argsort(scores[known])  # sorted once, since each draw would sort again
        group_of, values, positive = group_of[order], scores[known][order], truth[known][order] == POSITIVE
        figures = np.full((len(self.draws), 2), np.nan)
        for row, draw in zip(figures, self.draws, strict=True):
            weights = draw[group_of]
            if weights[positive].any() and weights[~positive].any():
                false, true, _ = roc_curve(positive, values, sample_weight=weights, drop_intermediate=False)
                row[:] = np.trapezoid(true, false), false[np.searchsorted(true, COMPARED_RECALL - 1e-9)]
        return figures


def counted(rate: Rate, draws: NDArray[np.float64] | None = None) -> Estimate:
    if not rate.total:
        return Estimate(hits=0, total=0)
    ends = [*rate.interval, *([] if draws is None else _ends(draws))]
    return Estimate(value=rate.value, low=min(ends), high=max(ends), hits=rate.hits, total=rate.total)


def drawn(value: float, draws: NDArray[np.float64] | None = None) -> Estimate:
    if np.isnan(value):
        return Estimate()
    low, high = (draws is not None and _ends(draws)) or (None, None)
    return Estimate(value=value, low=low, high=high)


def _ends(draws: NDArray[np.float64]) -> list[float]:
    finite = draws[np.isfinite(draws)]
    return np.quantile(finite, [0.025, 0.975]).tolist() if finite.size else []
