"""A frame's habitat, classified from the patch model's stored outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.errors import UserError
from edge.progress import Progress, silent
from edge.rates import Rate
from edge.scoring.card import Result
from edge.scoring.model import PatchModel
from edge.scoring.second_stage import as_stored
from edge.survey.scores import PatchOutputs
from trainer.data.labels import VEGETATION_CLASSES, LabelledPicture
from trainer.data.splits import Split
from trainer.data.truth import vegetation_classes
from trainer.patches.evaluation.scoring import score_pictures
from trainer.training import Schedule, train

_SCHEDULE = Schedule(steps=200, learning_rate=0.03, weight_decay=0.0)
_PENALTY = 0.02
_LEAST_COVER = 0.2
_HABITAT_OF_COVER = {"grass": "grassland", "low": "scrub", "high": "woodland"}


class HabitatClassifier(nn.Module):
    """From a frame's summary to the logits of its habitats."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, summaries: Tensor, habitats: Sequence[str]) -> None:
        super().__init__()
        self.habitats = list(habitats)
        self.register_buffer("mean", summaries.mean(dim=0))
        self.register_buffer("deviation", summaries.std(dim=0) + 1e-3)
        self.linear = nn.Linear(summaries.shape[1], len(habitats))

    def forward(self, summaries: Tensor) -> Tensor:
        return torch.as_tensor(self.linear((summaries - self.mean) / self.deviation))


@dataclass(frozen=True)
class LearntHabitats:
    classifier: HabitatClassifier
    results: list[Result]
    note: str


def stored_features(outputs: PatchOutputs) -> dict[str, Tensor]:
    """What a survey keeps of each patch beside its scores, by the name of the graph's input."""
    named = {"embedding": outputs.embedding, "vegetation": outputs.vegetation}
    return {name: torch.tensor(as_stored(name, x)) for name, x in named.items() if x is not None}


def summarise(features: Sequence[Tensor]) -> Tensor:
    """A frame's [patches, width] features as one vector."""
    return torch.cat([each.mean(dim=0) for each in features])


def habitat_of(picture: LabelledPicture) -> str | None:
    """The picture's own habitat label, or else the kind of vegetation that covers most of its mask."""
    classes = None if picture.habitat else vegetation_classes(picture, (64, 64))
    if classes is None:
        return picture.habitat
    shares = np.bincount(classes.ravel(), minlength=len(VEGETATION_CLASSES)) / classes.size
    cover = dict(zip(VEGETATION_CLASSES, shares, strict=True))
    if 1 - cover["none"] < _LEAST_COVER:
        return "bare"
    return _HABITAT_OF_COVER[max(_HABITAT_OF_COVER, key=cover.__getitem__)]


def learn_habitats(model: PatchModel, split: Split, progress: Progress) -> LearntHabitats:
    summaries, names = _examples(model, split.train, progress)
    habitats = sorted(set(names))
    if len(habitats) < 2:
        raise UserError(
            "The habitat stage needs pictures of two or more habitats. Add a set with vegetation/ masks "
            "or a habitats.csv, or leave the stage out."
        )
    inputs, targets = torch.stack(summaries), torch.tensor([habitats.index(name) for name in names])
    torch.manual_seed(0)
    classifier = HabitatClassifier(inputs, habitats)

    def loss(step: int, generator: np.random.Generator) -> Tensor:
        penalty = _PENALTY * classifier.linear.weight.square().sum()
        return functional.cross_entropy(classifier(inputs), targets) + penalty

    train(classifier, loss, _SCHEDULE, silent)
    derived = sum(each.habitat is None and each.vegetation is not None for each in split.train)
    note = f"Habitats come from {len(names)} pictures; {derived} labels are derived from vegetation masks."
    commonest = max(habitats, key=names.count)
    results = _results(
        classifier.requires_grad_(False), commonest, *_examples(model, split.held_out, progress)
    )
    return LearntHabitats(classifier, results, note)


def _examples(
    model: PatchModel, pictures: Sequence[LabelledPicture], progress: Progress
) -> tuple[list[Tensor], list[str]]:
    names = {each.path: name for each in pictures if (name := habitat_of(each))}
    if not names:
        return [], []
    scored = score_pictures(model, [each for each in pictures if each.path in names], progress)
    summaries = [summarise(list(stored_features(window[-1]).values())) for window in scored.windows]
    return summaries, [names[each.path] for each in scored.pictures]


def _results(
    classifier: HabitatClassifier, commonest: str, summaries: list[Tensor], names: list[str]
) -> list[Result]:
    guesses = [classifier.habitats[classifier(each).argmax()] for each in summaries]
    rates = {
        "habitat accuracy, validation": Rate(sum(map(str.__eq__, guesses, names)), len(names)),
        "habitat accuracy of always guessing the commonest": Rate(names.count(commonest), len(names)),
    }
    return [Result.of(name, rate) for name, rate in rates.items() if rate.total]
