import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from edge.geo.distance import components, distance_m, moved
from edge.geo.fix import Fix
from edge.geo.track import Track

GEOD = Geod(ellps="WGS84")


def at(heading_deg, metres, lat=52.0, lon=-1.0):
    return GEOD.fwd(lon, lat, heading_deg, metres)[1::-1]


def north(times, speed=20):
    return [Fix(time, *at(0, speed * time), speed, 0) for time in times]


@given(st.floats(-70, 70), st.floats(-180, 180), st.floats(0, 360), st.floats(0, 10_000))
def test_distances_agree_with_geodesics_also_across_the_date_line(lat, lon, heading, metres):
    assert distance_m(lat, lon, *at(heading, metres, lat, lon)) == pytest.approx(metres, abs=0.02)
    near = moved(lat, lon, *components(metres / 100, heading))
    assert GEOD.inv(*near[::-1], *at(heading, metres / 100, lat, lon)[::-1])[2] < 0.01


@given(st.floats(0, 10))
def test_a_bend_at_100_kmh_with_a_fix_every_two_seconds_is_followed_within_10_cm(time):
    def on_bend(time):
        turned_deg = math.degrees(27.8 * time / 200)
        return Fix(time, *at(turned_deg, 200), 27.8, turned_deg + 90)

    position, truth = Track.of(map(on_bend, range(0, 12, 2))).at(time), on_bend(time)
    assert GEOD.inv(position.lon, position.lat, truth.lon, truth.lat)[2] < 0.1
    assert (position.speed_mps, position.heading_deg) == pytest.approx((27.8, truth.heading_deg), abs=0.1)


def test_without_reported_speeds_the_path_is_straight_and_gives_them():
    position = Track.of([Fix(0, *at(0, 0)), Fix(2, *at(90, 40))]).at(0.5)
    assert (position.lat, position.lon) == pytest.approx(at(90, 10), abs=1e-7)
    assert (position.speed_mps, position.heading_deg) == pytest.approx((20, 90), abs=0.01)


def test_there_is_no_position_outside_the_track_or_in_a_long_gap():
    found = Track.of(north([0, 1, 2, 40, 41])).at_each([-0.1, 0, 2, 2.1, 39, 40, 41, 41.1, np.nan])
    assert [bool(each) for each in found] == [False, True, True, False, False, True, True, False, False]
    assert Track.of([]).at(0) is None


def test_a_parked_vehicle_has_a_place_but_no_heading():
    position = Track.of([Fix(0, *at(0, 0), 0, 10), Fix(60, *at(0, 1), 0, 200)]).at(30)
    assert position.heading_deg is None


def test_a_fix_that_jumps_away_and_back_is_dropped():
    fixes = north(range(6))
    fixes[3] = Fix(3, *at(90, 5000), 20, 0)
    assert Track.of(fixes).at(2.5) is None
    position = Track.of(fixes).without_jumps().at(3)
    assert (position.lat, position.lon) == pytest.approx(at(0, 60), abs=1e-7)


def test_uncertainty_grows_with_the_gap_and_the_doubt_about_time():
    track = Track.of(north([0, 1, 9]))
    assert track.at(0.5).uncertainty_m < track.at(5).uncertainty_m
    assert track.at(0.5, timing_error_s=2).uncertainty_m > 40
