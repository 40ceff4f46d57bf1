"""Files as each release wrote them must open whole. Never regenerate them: add a folder for a new format."""

import shutil
from pathlib import Path

import pytest
from support.cards import exported, lat_at, shoot
from support.commands import edge

from edge.spectral.model import ThermalModel
from edge.survey.folder import Survey
from edge.survey.labels import read_answers, read_boxes

RELEASES = sorted((Path(__file__).parent / "released").iterdir())
SCHEMA = "SELECT sql FROM sqlite_schema ORDER BY name"


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "release")


def test_a_released_survey_keeps_its_frames_scores_and_verdicts(release):
    folder = release / "survey"
    edge("survey", "check", folder)
    frames = exported(folder)
    assert [row["flagged"] for row in frames] == ["1", "0", "1"]
    assert [float(row["lat"]) for row in frames] == pytest.approx([lat_at(n) for n in (10, 30, 50)], abs=1e-6)
    assert sorted(row["status"] for row in exported(folder, "stands")) == ["confirmed", "unreviewed"]
    with Survey.open(folder) as survey:
        assert [box.x1 for box in read_boxes(survey)[1]] == [0.5]
        assert [(answer.frame, answer.present) for answer in read_answers(survey)] == [(2, False)]


def test_released_models_still_run(release):
    card = shoot(release / "card/new.jpg", red_patch=0).parent
    assert "flagged for knotweed: 3" in edge("survey", "import", card, "--dir", release / "survey").stdout
    assert ThermalModel(release / "thermal.onnx").card.simulated


def test_migrating_gives_the_schema_of_a_new_survey(release):
    with Survey.open(release / "survey") as old, Survey.open_or_create(release / "new") as new:
        assert old.rows(SCHEMA) == new.rows(SCHEMA)
