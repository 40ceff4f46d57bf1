"""The stage under test averages its window, so each score shows which frames it was given."""

import base64

import pytest
from onnx import TensorProto, helper
from support.models import redness_card, redness_graph
from support.pictures import jpeg, texture

from edge.errors import UserError
from edge.scoring.card import SecondStageCard
from edge.scoring.model import PatchModel
from edge.scoring.scorer import score_survey
from edge.scoring.second_stage import GRAPH_KEY
from edge.survey.folder import Survey
from edge.survey.frames import add_frame, store_file
from edge.survey.runs import Mount, Run, add_mount, add_run
from edge.survey.scores import read_scores
from trainer.export.modelfile import make_model, write_model

CARD = redness_card(second_stage=SecondStageCard(frames_before=2, gap_s=5))
# Camera, seconds, what patch 0 shows, and the share of red frames in its window.
DRIVE = [
    (0, 0, "red", 1),
    (1, 0, "green", 0),
    (0, 1, "green", 1 / 2),
    (1, 1, "red", 1 / 2),
    (0, 2, "green", 1 / 3),
    (0, 3, "green", 0),
    (0, 4, "red", 1 / 3),
    (0, 10, "green", 0),
    (0, 11, "red", 1 / 2),
    (0, 12, "black", None),
    (0, 13, "green", 0),
]
EXPECTED = pytest.approx([share for *_, share in DRIVE if share is not None], abs=0.02)


@pytest.fixture
def model(tmp_path):
    window = helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["frames", 16, 1])
    mean = helper.make_tensor_value_info("mean", TensorProto.FLOAT, [16, 1])
    node = helper.make_node("ReduceMean", ["scores"], ["mean"], axes=[0], keepdims=0)
    stage = make_model(helper.make_graph([node], "mean", [window], [mean])).SerializeToString()
    write_model(redness_graph(), CARD, tmp_path / "m.onnx", {GRAPH_KEY: base64.b64encode(stage).decode()})
    return PatchModel.load(tmp_path / "m.onnx")


def drive(folder, after_each=lambda survey: None):
    survey = Survey.open_or_create(folder)
    run = add_run(survey, Run("capture"))
    mounts = [add_mount(survey, Mount(run, side)) for side in ("left", "right")]
    for n, (camera, clock_s, shown, _) in enumerate(DRIVE):
        pixels = texture(n, red_patch=0 if shown == "red" else None) * (shown != "black")
        file = store_file(survey, f"frames/{n}.jpg", f"{n}.jpg", jpeg(pixels))
        add_frame(survey, mounts[camera], file, clock_s=clock_s)
        after_each(survey)
    return survey


def stored(survey, model):
    return read_scores(survey, model.file.checksum).values


def test_scores_are_the_same_live_and_afterwards_and_reset_at_gaps_for_each_camera(tmp_path, model):
    with (
        drive(tmp_path / "live", lambda survey: score_survey(survey, model)) as live,
        drive(tmp_path / "later") as later,
    ):
        score_survey(later, model)
        assert stored(live, model)[:, 0, 0] == EXPECTED
        assert (stored(live, model) == stored(later, model)).all()


def test_a_frame_that_is_scored_late_corrects_those_after_it(tmp_path, model):
    with drive(tmp_path / "survey") as survey:
        away = survey.file("frames/0.jpg").rename(tmp_path / "away.jpg")
        score_survey(survey, model)
        away.rename(survey.file("frames/0.jpg"))
        score_survey(survey, model)
        assert stored(survey, model)[:, 0, 0] == EXPECTED


def test_a_model_that_has_lost_its_stage_does_not_score_without_it(tmp_path):
    write_model(redness_graph(), CARD, tmp_path / "m.onnx")
    with drive(tmp_path / "survey") as survey, pytest.raises(UserError, match="lost the second stage"):
        score_survey(survey, PatchModel.load(tmp_path / "m.onnx"))
