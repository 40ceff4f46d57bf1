import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import UserError
from edge.spectral.cube import Box
from trainer.thermal.registration import read_points, register

SQUARE = [(0, 0), (30, 0), (30, 20), (0, 20), (12, 7)]


@pytest.mark.parametrize(("name", "count", "rms_px"), [("points_pot", 6, 0.794), ("points_box", 5, 0.760)])
def test_the_authors_points_leave_the_known_error(shared, name, count, rms_px):
    registration = register(read_points(shared / f"spectral/wheat/{name}.csv"), name)
    assert (len(registration.errors_px), registration.rms_px) == (count, pytest.approx(rms_px, abs=1e-3))


@given(angle=st.floats(0, 6.28), zoom=st.floats(0.8, 2))
def test_a_turned_and_scaled_ramp_lands_where_arithmetic_says(angle, zoom):
    turn = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    points = [(*point, *(turn @ np.subtract(point, (15, 10)) + 50)) for point in SQUARE]
    rows, columns = np.mgrid[:21, :31]
    warped = register(points, "pot").warp((20 + 0.1 * columns + 0.2 * rows).astype("f4"), Box(10, 20, 90, 80))
    x, y = np.linalg.solve(turn, (3, -2)) + np.array([15, 10])
    assert warped[48 - 20, 53 - 10] == pytest.approx(20 + 0.1 * x + 0.2 * y, abs=0.006)
    assert np.isnan(warped[-1, -1])


@pytest.mark.parametrize(
    ("thermal", "cube", "cause"),
    [
        (SQUARE[:3], SQUARE[:3], "has 3 point pairs"),
        ([(n, 2 * n) for n in range(5)], SQUARE, "collinear"),
        (SQUARE[:4], [(0, 0), (10, 0.1), (20, 0), (5, 30)], "collinear"),
        ([*SQUARE[:3], SQUARE[0]], [*SQUARE[:3], SQUARE[0]], "collinear"),
        (SQUARE[:4], [(0, 0), (30, 0), (2, 23), (33, 20)], "do not match"),
        ([*SQUARE, (20, 15)], [*SQUARE, (2, 2)], "do not match"),
    ],
)
def test_unusable_points_are_refused_by_cause(thermal, cube, cause):
    with pytest.raises(UserError, match=cause):
        register([(*one, *other) for one, other in zip(thermal, cube, strict=True)], "pot")
