"""Figures from scores and their truth (1, 0, or -1 for unsure, which every figure leaves out)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import metrics

from edge.rates import Rate
from trainer.data.truth import NEGATIVE, POSITIVE, UNSURE


@dataclass(frozen=True)
class Confusion:
    found: int
    missed: int
    false_alarms: int
    passed: int

    @property
    def recall(self) -> Rate:
        return Rate(self.found, self.found + self.missed)

    @property
    def false_positive_rate(self) -> Rate:
        return Rate(self.false_alarms, self.false_alarms + self.passed)

    @property
    def precision(self) -> Rate:
        return Rate(self.found, self.found + self.false_alarms)


def known(scores: ArrayLike, truth: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The flat scores whose truth is known, and which of them are positive."""
    flat_scores, flat_truth = np.ravel(scores).astype(np.float64), np.ravel(truth).astype(np.int8)
    sure = flat_truth != UNSURE
    return flat_scores[sure], flat_truth[sure] == POSITIVE


def has_both(truth: ArrayLike) -> bool:
    return bool(np.any(np.equal(truth, POSITIVE)) and np.any(np.equal(truth, NEGATIVE)))


def auc(scores: ArrayLike, truth: ArrayLike) -> float:
    """The area under the ROC curve, or NaN without both positives and negatives."""
    values, positive = known(scores, truth)
    return float(metrics.roc_auc_score(positive, values)) if has_both(truth) else math.nan


def average_precision(scores: ArrayLike, truth: ArrayLike) -> float:
    values, positive = known(scores, truth)
    return float(metrics.average_precision_score(positive, values)) if has_both(truth) else math.nan


def confusion(scores: ArrayLike, truth: ArrayLike, threshold: float) -> Confusion:
    """What is flagged at or above the threshold."""
    values, positive = known(scores, truth)
    flagged = values >= threshold
    cells = (flagged & positive, ~flagged & positive, flagged & ~positive, ~flagged & ~positive)
    return Confusion(*(int(cell.sum()) for cell in cells))


def threshold_for_recall(scores: ArrayLike, truth: ArrayLike, recall: float) -> float:
    """The highest threshold that flags this share of the positives, of which there must be some."""
    values, positive = known(scores, truth)
    needed = max(1, math.ceil(round(recall * positive.sum(), 9)))
    return float(np.sort(values[positive])[-needed])


def fpr_at_recall(scores: ArrayLike, truth: ArrayLike, recall: float) -> Rate:
    """A point on the ROC curve. Its threshold is set on these same scores, so it flatters."""
    return confusion(scores, truth, threshold_for_recall(scores, truth, recall)).false_positive_rate
