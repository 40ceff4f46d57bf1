import numpy as np
import pytest

from trainer.explain.measures import by_name, mean_measures, measure


def left_half_useless():
    useless = np.zeros((10, 10), bool)
    useless[:, :5] = True
    return useless


def test_heat_that_is_the_useful_region_is_perfect():
    useless = left_half_useless()
    assert measure(7 * (~useless).astype(np.float32), useless) == pytest.approx([0, 1, 1, 1, 1])


def test_measures_match_arithmetic():
    heat = np.zeros((10, 10), np.float32)
    heat[0, 0] = 4  # the hottest pixel is useless
    heat[:4, 9] = 2
    heat[:5, 1] = 1
    assert by_name(measure(heat, left_half_useless())) == pytest.approx(
        {
            "rmse": np.sqrt((1 + 4 * 0.5**2 + 5 * 0.25**2 + 46) / 100),
            "cosine": 4 * 2 / np.sqrt((16 + 4 * 4 + 5) * 50),
            "pip1": 0,
            "pip5": 4 / 5,
            "pip10": 4 / 10,
        }
    )


def test_a_cold_map_scores_chance_wherever_the_useful_region_lies():
    cold = np.zeros((10, 10), np.float32)
    for turns in range(4):
        assert measure(cold, np.rot90(left_half_useless(), turns))[1:] == pytest.approx([0, 0.5, 0.5, 0.5])


def test_pip_is_left_out_where_the_region_is_smaller_than_its_percentage():
    useless = np.ones((10, 10), bool)
    useless[0, :7] = False
    found = by_name(measure((~useless).astype(np.float32), useless))
    assert (found["pip5"], found["pip10"]) == (1, None)


def test_pictures_without_a_mask_do_not_count_in_the_mean():
    useless = left_half_useless()
    heat = (~useless).astype(np.float32)
    rows = [measure(heat, useless), measure(1 - heat, np.zeros_like(useless))]
    assert mean_measures(rows) == pytest.approx([0, 1, 1, 1, 1])
