import numpy as np
import pytest

from edge.errors import UserError
from edge.spectral.mask import MaskRule, plant_mask, threshold_mask


def scene(side, leaf):
    index = np.random.default_rng(0).normal(0.02, 0.003, (side, side)).astype(np.float32)
    index[leaf] += 0.15
    return index


@pytest.mark.parametrize("glint", [3.0, -3.0, np.nan])
def test_one_wild_pixel_does_not_move_the_mask(glint):
    index = scene(40, np.s_[10:30, 10:30])
    index[2, 2] = glint
    mask = threshold_mask(index, 0.3)
    assert mask[10:30, 10:30].all()
    assert mask.sum() == 400


@pytest.mark.parametrize(("leaf", "pixels"), [(np.s_[50:56, 50:56], 36), (np.s_[50, 50:90], 40)])
def test_a_seedling_in_a_wide_frame_is_no_outlier(leaf, pixels):
    assert threshold_mask(scene(300, leaf), 0.3).sum() == pixels


@pytest.mark.parametrize(
    ("index", "rule"),
    [
        (np.zeros((20, 20), np.float32), MaskRule()),
        (np.full((20, 20), np.nan, np.float32), MaskRule()),
        (scene(40, np.s_[10:30, 10:30]), MaskRule(threshold=1)),
        (scene(40, np.s_[:0]), MaskRule(least_ndblue=0.05)),
    ],
    ids=["black", "no readings", "threshold too high", "bare soil"],
)
def test_an_empty_mask_is_refused(index, rule):
    with pytest.raises(UserError, match="mask of pot is empty"):
        plant_mask(index, rule, "pot")
