import numpy as np
import pytest

from edge.scoring.grid import cut, patch_box_xyxy
from edge.scoring.rules import FrameRule

PATCHES = [0.5, 0.9, *[0.1] * 14]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (FrameRule(name="max"), 0.9),
        (FrameRule(name="noisy-or"), 1 - 0.5 * 0.1 * 0.9**14),
        (FrameRule(name="top-k", k=2), 0.7),
        (FrameRule(name="learnt", weights=(0.5, 7.0), bias=np.log(2)), 6 / 7),  # odds of 9^0.5 x 1^7 x 2
    ],
)
def test_each_rule_gives_the_score_worked_out_by_hand(rule, expected):
    assert rule.apply([PATCHES] * 2) == pytest.approx([expected] * 2)


def test_each_patch_is_the_part_of_the_frame_that_its_box_names():
    frame = np.arange(8 * 12 * 3).reshape(8, 12, 3)
    assert patch_box_xyxy(6, 12, 8) == (6, 2, 9, 4)
    for number, patch in enumerate(cut(frame)):
        left, top, right, bottom = patch_box_xyxy(number, 12, 8)
        assert np.array_equal(patch, frame[top:bottom, left:right])
