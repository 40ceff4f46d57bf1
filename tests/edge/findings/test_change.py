import pytest
from support.surveys import BALSAM, JUNE_2025, YEAR_S, build_survey, survey_card

from edge.findings.change import changes
from edge.findings.distinct import distinct_stands
from edge.findings.editing import Editor
from edge.findings.findings import Findings

STAND = {40: 0.9, 41: 0.9, 42: 0.9}
ROAD = [(0, 0), (500, 0)]


def reviewed(folder, plants, status="confirmed", **options):
    build_survey(folder, **{"route": ROAD, "every_m": 5, "plants": plants, **options})
    findings = Findings.open([folder])
    if status and findings.stands():
        Editor(findings, "A").decide([stand.id for stand in findings.stands()], status)
    return [stand.id for stand in findings.stands()]


@pytest.mark.parametrize(
    ("this_year", "state"),
    [
        ({"plants": {41: 0.9}}, "still there"),
        ({"plants": {}}, "not seen"),
        ({"plants": STAND, "status": "rejected"}, "not seen"),
        ({"plants": {}, "route": ROAD[::-1], "bearings": (90,)}, "not seen"),
        ({"plants": STAND, "status": None}, "awaiting review"),
        ({"plants": STAND, "status": "unsure"}, "awaiting review"),
        ({"plants": {}, "route": [(0, 0), (100, 0)]}, "not surveyed"),
        ({"plants": {}, "route": ROAD[::-1]}, "not surveyed"),
        ({"plants": {}, "every_m": 30}, "not surveyed"),
        ({"plants": {}, "conditions": {41: "blurred"}}, "not surveyed"),
        ({"plants": {}, "bearings": (None,)}, "not surveyed"),
        ({"plants": {}, "card": survey_card([BALSAM])}, "not assessed"),
    ],
)
def test_last_years_stand_is_not_seen_only_where_this_year_looked(tmp_path, this_year, state):
    reviewed(tmp_path / "2025", STAND)
    reviewed(tmp_path / "2026", start_s=JUNE_2025 + YEAR_S, **this_year)
    assert [change.state for change in changes(Findings.open(list(tmp_path.iterdir())))] == [state]


def test_a_new_stand_says_whether_its_place_was_pictured_before(tmp_path):
    (old,) = reviewed(tmp_path / "2025", STAND, route=[(0, 0), (300, 0)])
    reviewed(tmp_path / "2026", {10: 0.9, 80: 0.9} | STAND, start_s=JUNE_2025 + YEAR_S)
    found = [(c.state, c.pictured, c.earlier) for c in changes(Findings.open(list(tmp_path.iterdir())))]
    assert found == [("new", 1, ()), ("still there", None, (old,)), ("new", 0, ())]


def test_surveys_either_side_of_new_year_are_one_season(tmp_path):
    for name, days in (("december", 200), ("january", 210)):
        reviewed(tmp_path / name, STAND, start_s=JUNE_2025 + days * 86400)
    assert changes(Findings.open(list(tmp_path.iterdir()))) == []


@pytest.mark.parametrize("status", ["confirmed", None])
def test_a_stand_reviewed_apart_in_two_surveys_counts_once_under_its_first_id(tmp_path, status):
    (first,) = reviewed(tmp_path / "monday", STAND)
    (second,) = reviewed(tmp_path / "tuesday", {42: 0.9, 43: 0.9}, status, start_s=JUNE_2025 + 86400)
    (stand,) = distinct_stands(Findings.open(list(tmp_path.iterdir())))
    assert (stand.id, stand.status, stand.twins) == (first, "confirmed", (second,))


def test_a_long_unreviewed_stand_is_not_hidden_by_a_short_confirmed_one(tmp_path):
    reviewed(tmp_path / "monday", STAND)
    reviewed(tmp_path / "tuesday", dict.fromkeys(range(40, 70), 0.9), None, start_s=JUNE_2025 + 86400)
    stands = distinct_stands(Findings.open(list(tmp_path.iterdir())))
    assert [stand.status for stand in stands] == ["confirmed", "unreviewed"]
