"""The reference recipe: a frozen ImageNet ResNet-50, a linear head, separate patches, noisy-OR."""

from collections.abc import Sequence

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.outcome import Outcome
from edge import pictures
from edge.scoring.grid import GRID, PATCHES, cut
from edge.scoring.rules import FrameRule
from trainer.data.labels import LabelledPicture
from trainer.data.splits import split
from trainer.data.truth import POSITIVE, UNSURE, truth
from trainer.patches.calibration import threshold_for
from trainer.patches.evaluation.metrics import auc
from trainer.patches.frames import choose_patch_size
from trainer.patches.recipe import Recipe
from trainer.training import choose_device

NOISY_OR = FrameRule(name="noisy-or")
PENALTIES = (1e-4, 1e-3, 1e-2)


def reference_outcome(
    labelled: Sequence[LabelledPicture], test: Sequence[LabelledPicture], species: str, recipe: Recipe
) -> Outcome:
    """It gets the split, the patch size and the way of setting thresholds that `fit` uses."""
    parts = split(labelled, recipe.validation_share, recipe.seed)
    size = choose_patch_size(parts.train)
    training, validation, testing = (_features(part, size) for part in (parts.train, parts.held_out, test))
    patches, _ = _truths(parts.train, species)
    known = patches.ravel() != UNSURE
    heads = [make_pipeline(StandardScaler(), LogisticRegression(C=c, max_iter=300)) for c in PENALTIES]
    for head in heads:
        head.fit(training[known], patches.ravel()[known])
    patches, frames = _truths(parts.held_out, species)
    head = max(heads, key=lambda each: auc(each.predict_proba(validation)[:, 1], patches))
    checked, scores = (head.predict_proba(part)[:, 1].reshape(-1, PATCHES) for part in (validation, testing))
    frame_scores = NOISY_OR.apply(scores)
    return Outcome(
        scores,
        scores >= threshold_for(checked, patches, recipe.recall),
        frame_scores,
        frame_scores >= threshold_for(NOISY_OR.apply(checked), frames, recipe.recall),
        test,
        species,
    )


def _truths(labelled: Sequence[LabelledPicture], species: str) -> tuple[NDArray, NDArray]:
    """Every patch of a picture with a whole-picture label takes that label."""
    truths = [truth(picture.label(species)) for picture in labelled]
    patches = np.stack([each.patches for each in truths])
    patches[[picture.label(species).somewhere for picture in labelled]] = POSITIVE
    return patches, np.array([each.frame for each in truths])


@torch.no_grad()
def _features(labelled: Sequence[LabelledPicture], patch_size: tuple[int, int]) -> NDArray[np.float32]:
    device = choose_device()
    network = timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=0).eval().to(device)
    mean, deviation = (torch.tensor(network.pretrained_cfg[key], device=device) for key in ("mean", "std"))
    size = GRID * patch_size[0], GRID * patch_size[1]
    features = []
    for picture in labelled:
        patches = torch.from_numpy(cut(pictures.resize(pictures.decode(picture.path, size), size))).to(device)
        features.append(network(((patches / 255 - mean) / deviation).permute(0, 3, 1, 2)).cpu().numpy())
    return np.concatenate(features)
