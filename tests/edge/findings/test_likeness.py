import numpy as np
import pytest
from support.surveys import BALSAM, KNOTWEED, PLANT_PATCH, build_survey, survey_card

from edge.errors import UserError
from edge.findings.editing import Editor
from edge.findings.findings import Findings
from edge.findings.frames import FrameRef
from edge.findings.likeness import PatchRef, rank_by_likeness, uncertain_and_varied, worth_labelling


def plant_in(frame):
    return PatchRef(FrameRef(0, frame + 1), PLANT_PATCH)


def test_patches_like_the_example_come_first(tmp_path):
    plants = {KNOTWEED: dict.fromkeys([5, 6, 7], 0.9), BALSAM: dict.fromkeys([20, 700, 1050], 0.9)}
    build_survey(tmp_path, 1100, plants=plants, card=survey_card(plants), embedding_size=16)
    assert set(rank_by_likeness(Findings.open([tmp_path]), [plant_in(20)], 2)) == {
        plant_in(700),
        plant_in(1050),
    }


def test_the_patches_offered_span_the_sure_alarms_the_doubtful_and_the_near_misses():
    kinds = np.repeat([0, 1, 2, 3], [11, 4, 15, 100])
    scores = np.array([0.55, 0.999, 0.4, 0.01])[kinds]
    chosen = uncertain_and_varied(scores, np.eye(4, dtype=np.float32)[kinds], 0.5, 3)
    assert sorted(kinds[chosen]) == [0, 1, 2]


def test_a_labelled_patch_is_not_offered_again(tmp_path):
    build_survey(tmp_path, 30, plants={5: 0.5, 9: 0.45, 20: 0.99}, embedding_size=8)
    findings = Findings.open([tmp_path])
    assert {plant_in(5), plant_in(9), plant_in(20)} < set(worth_labelling(findings, KNOTWEED, 4))
    Editor(findings, "A").label_patch(plant_in(5).frame, PLANT_PATCH, KNOTWEED, False)
    assert set(worth_labelling(findings, KNOTWEED, 2)) == {plant_in(9), plant_in(20)}


def test_a_model_without_embeddings_is_named_as_the_cause(tmp_path):
    build_survey(tmp_path, 10)
    with pytest.raises(UserError, match="no embeddings"):
        rank_by_likeness(Findings.open([tmp_path]), [plant_in(2)], 5)
