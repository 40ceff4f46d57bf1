import math

import numpy as np
import pytest

from edge.rates import Rate
from trainer.patches.evaluation.measures import Judged, reliability
from trainer.patches.evaluation.metrics import auc, confusion, fpr_at_recall, threshold_for_recall
from trainer.patches.evaluation.resampling import Resampling

SCORES = [0.9, 0.8, 0.7, 0.6, 0.3, 0.2, 0.95]
TRUTH = [1, 0, 1, 0, 1, 0, -1]


def test_auc_is_the_share_of_pairs_in_order_and_ignores_the_unsure():
    assert auc(SCORES, TRUTH) == pytest.approx((3 + 2 + 1) / 9)
    assert math.isnan(auc([0.1, 0.2], [1, -1]))


@pytest.mark.parametrize(("recall", "threshold", "alarms"), [(1 / 3, 0.9, 0), (0.5, 0.7, 1), (0.9, 0.3, 2)])
def test_the_threshold_for_a_recall_is_the_highest_that_reaches_it(recall, threshold, alarms):
    assert threshold_for_recall(SCORES, TRUTH, recall) == threshold
    assert fpr_at_recall(SCORES, TRUTH, recall) == Rate(alarms, 3)


def test_a_score_at_the_threshold_is_flagged():
    counts = confusion(SCORES, TRUTH, 0.6)
    assert (counts.recall, counts.precision) == (Rate(2, 3), Rate(2, 4))


def test_misses_that_cluster_in_groups_widen_the_interval():
    groups, everything = [str(n // 50) for n in range(500)], np.ones(500, bool)
    spread = Resampling.of(groups).rate(np.arange(500) % 2 == 0, everything)
    clustered = Resampling.of(groups).rate(np.arange(500) < 250, everything)
    assert (spread.low, spread.high) == pytest.approx((0.456, 0.544), abs=0.001)
    # Ten coin tosses give 2 to 8 heads 95 times in 100.
    assert (clustered.low, clustered.high) == pytest.approx((0.2, 0.8), abs=0.1)


def test_drawing_every_group_once_gives_the_plain_figures():
    once = Resampling(np.arange(7), np.ones((1, 7), int))
    assert once.rankings(np.array(SCORES), np.array(TRUTH))[0] == pytest.approx([6 / 9, 2 / 3])


def test_reliability_sets_each_bands_score_beside_its_share_of_positives():
    judged = Judged(np.array([0.11, 0.13, 1.0]), np.array([0, 1, 1]), 0.5, Resampling.of(["a"] * 3))
    assert np.array(reliability(judged)) == pytest.approx(np.array([[0.12, 1], [0.5, 1], [2, 1]]))
