import numpy as np
import pytest
from scipy.stats import norm

from trainer.eclf.boundary import fit_boundary

CENTRE = np.array([4, 0, 0], np.float32)
SIGMA = np.full(3, 0.1, np.float32)


def test_a_linear_classifier_is_recovered_after_widening_sigma():
    weights = np.array([[1.0, 2.0, 0.0], [-1.0, 0.5, 0.0]], np.float32)
    boundary = fit_boundary(lambda rows: rows @ weights.T, CENTRE, SIGMA)
    np.testing.assert_allclose(boundary.weights, weights, atol=1e-3)
    assert boundary.agreement.value > 0.999
    # The margin is 8 at the centre, with a spread of 0.1 * |(2, 1.5, 0)| = 0.25 before widening.
    assert boundary.crossed / 100_000 == pytest.approx(norm.cdf(-8 / 0.25 / boundary.widening), abs=0.005)
    assert 0.09 < boundary.crossed / 100_000 < 0.17


def test_a_curved_boundary_is_reported_as_a_poor_fit():
    def ball(rows):
        return np.column_stack([np.ones(len(rows)), np.linalg.norm(rows - CENTRE, axis=1)])

    assert fit_boundary(ball, CENTRE, SIGMA).near_agreement.value < 0.6


def test_a_class_that_no_sample_reaches_gives_a_count_of_none():
    boundary = fit_boundary(lambda rows: np.tile([1.0, 0.0], (len(rows), 1)), CENTRE, SIGMA, 2_000)
    assert boundary.crossed == 0
    assert np.isfinite(boundary.weights).all()
