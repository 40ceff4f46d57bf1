import numpy as np

from trainer.data.truth import NEGATIVE, POSITIVE, UNSURE
from trainer.explain.unusual import Evidence, oddities

DOCK = np.array([POSITIVE, NEGATIVE])
BALSAM = DOCK[::-1]


def usual():
    random = np.random.default_rng(0)
    return [Evidence(truth, truth * random.uniform(4, 5), 0.1) for truth in [DOCK, BALSAM] * 10]


def test_a_picture_that_looks_like_another_class_ranks_first_and_says_why():
    found = oddities([*usual(), Evidence(DOCK, np.array([0.5, 5.0]), 0.1)], ["dock", "balsam"])
    assert np.argmax([each.score for each in found]) == 20
    assert found[20].reason == "much heat for balsam, little heat for dock"
    assert not any(each.reason for each in found[:20])


def test_heat_on_useless_pixels_is_unusual_and_a_very_clear_picture_is_not():
    extra = [Evidence(DOCK, np.array([4.5, 0]), 0.9), Evidence(DOCK, np.array([9.0, 0]), 0.0)]
    *_, astray, clear = oddities(usual() + extra, ["dock", "balsam"])
    assert (astray.reason, clear.score) == ("heat on useless pixels", 0)


def test_a_likely_mislabel_ranks_above_a_clear_picture_whose_heat_strays():
    extra = [Evidence(DOCK, np.array([0.5, 4.0]), 0.1), Evidence(DOCK, np.array([4.5, 0]), 0.9)]
    *_, mislabelled, astray = oddities(usual() + extra, ["dock", "balsam"])
    assert mislabelled.score > astray.score > 0


def test_pictures_without_labels_are_never_called_mislabelled():
    unknown = [Evidence(np.array([UNSURE]), np.array([strength]), np.nan) for strength in (0.0, 0.1, 9.0)]
    assert [each.score for each in oddities(unknown, ["dock"])] == [0, 0, 0]
