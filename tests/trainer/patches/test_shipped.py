import numpy as np
import pytest
import torch

from edge.devices.demo.drive import STANDS, true_frames, write_drive
from edge.modelfile import shipped_model
from edge.pictures import find_pictures
from edge.scoring.grid import cut
from edge.scoring.model import PatchModel, self_test_frame
from edge.scoring.rules import logit
from trainer.patches.graph import ScoringGraph
from trainer.patches.network import load_network

STARTERS = ["starter", "starter-rrr"]


def test_the_demo_model_flags_the_demo_stands_and_nothing_else(tmp_path):
    model, photos = PatchModel.load(shipped_model("demo")), find_pictures(write_drive(tmp_path).photos)
    flags = model.card.flags(model.card.frame_scores([model.score(photo).scores for photo in photos]))
    assert model.card.simulated
    for name, flagged in zip(model.card.species_names, flags.T, strict=True):
        planted = {frame for stand in STANDS if stand.species == name for frame in true_frames(stand)}
        assert set(np.flatnonzero(flagged)) == planted


@pytest.mark.parametrize("name", STARTERS)
def test_the_starter_credits_its_pictures_and_gives_its_figures_and_limits(name):
    card = PatchModel.load(shipped_model(name)).card
    assert any("RRR" in note for note in card.tuning) == (name == "starter-rrr")
    assert (card.species_names, card.patch_width, card.patch_height) == (["Japanese knotweed"], 368, 248)
    assert len(card.training) == 3 and all("No licence stated" in each.credit for each in card.training)
    assert any(result.name.startswith("Unseen") and result.total for result in card.results)
    assert any(limit.startswith("Untested") for limit in card.limits)


@pytest.mark.parametrize("name", STARTERS)
@pytest.mark.parametrize("sky", [(255, 255, 255), (200, 200, 200), (130, 170, 230), (0, 0, 0)])
def test_the_starter_sees_no_plant_in_a_featureless_sky(name, sky):
    model = PatchModel.load(shipped_model(name))
    frame = self_test_frame(model.card).copy()
    frame[: len(frame) // 2] = sky
    top_row = model.run(frame).scores[:4]
    assert top_row.max() < model.card.species[0].patch_threshold


@torch.no_grad()
def test_the_starters_weights_are_those_of_its_int8_file():
    model, graph = PatchModel.load(), ScoringGraph(load_network(shipped_model("starter")))
    frame = self_test_frame(model.card)
    logits, heat, *_ = graph(torch.from_numpy(cut(frame)))
    (found,) = model.file.session.run(["heat"], {"patches": cut(frame)})
    assert np.corrcoef(found.ravel(), heat.ravel())[0, 1] > 0.9
    assert np.corrcoef(logit(model.run(frame).scores).ravel(), logits.ravel())[0, 1] > 0.9
