"""A plain whole-picture classifier: convolutional maps, their mean, and one linear layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from edge.errors import UserError
from edge.modelfile import CARD_KEY, Card
from edge.progress import Progress, silent
from trainer.explain.penalty import Penalty
from trainer.patches.network import create_backbone
from trainer.patches.recipe import DEFAULT_BACKBONE
from trainer.training import Schedule, train, write_tensors

SMALL = "small"
"""Five convolutions, as AlexNet has, trained from nothing."""
SMALL_LAYERS = ((16, 2), (32, 2), (64, 2), (64, 1), (64, 1))  # channels and stride
BATCH = 16
LEARNING_RATE = 4e-3
PRETRAINED_RATE = 0.03  # a published backbone's share of it
LABEL_SMOOTHING = 0.1
LARGEST_ZOOM = 1.2
DEFAULT_PENALTY = Penalty(weight=0.3)
"""Lighter than a patch model's, whose penalty is a mean over cells that mostly do not change."""
IMAGENET_MEAN, IMAGENET_DEVIATION = 114.0, 57.6


@dataclass(frozen=True)
class Recipe:
    backbone: str = DEFAULT_BACKBONE
    size: int = 128
    steps: int = 300
    seed: int = 0
    device: str = "cpu"


@dataclass(frozen=True)
class Examples:
    pictures: NDArray[np.uint8]  # [N, size, size, RGB]
    labels: NDArray[np.intp]  # [N], the places of their classes
    useless: NDArray[np.bool_]  # [N, size, size]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: NDArray[np.intp] | slice) -> "Examples":
        return Examples(self.pictures[rows], self.labels[rows], self.useless[rows])


class ClassifierCard(Card):
    kind: Literal["classifier"] = "classifier"
    backbone: str
    size: int
    classes: list[str]


class Classifier(nn.Module):
    """Takes float RGB pictures [N,3,H,W] from 0 to 255, and gives each class's logit."""

    def __init__(self, card: ClassifierCard, pretrained: bool) -> None:
        super().__init__()
        self.card = card
        self.backbone = _Small() if card.backbone == SMALL else create_backbone(card.backbone, pretrained)
        with torch.no_grad():
            width = self.eval().features(torch.zeros(1, 3, card.size, card.size)).shape[1]
        self.linear = nn.Linear(width, len(card.classes))

    def train(self, mode: bool = True) -> Self:
        """A published backbone keeps its normalisation statistics: batches this small would spoil them."""
        return super().train(mode and self.card.backbone == SMALL)

    def features(self, pictures: Tensor) -> Tensor:
        settings = getattr(self.backbone, "pretrained_cfg", {})
        if settings.get("fixed_input_size"):
            pictures = functional.interpolate(pictures, settings["input_size"][1:], mode="bilinear")
        maps: Tensor = self.backbone((pictures - IMAGENET_MEAN) / IMAGENET_DEVIATION)[-1]
        return maps.permute(0, 3, 1, 2) if getattr(self.backbone, "output_fmt", None) == "NHWC" else maps

    def head(self, maps: Tensor) -> Tensor:
        logits: Tensor = self.linear(maps.mean(dim=(2, 3)))
        return logits

    def forward(self, pictures: Tensor) -> Tensor:
        return self.head(self.features(pictures))

    def batch(self, pictures_nhwc: NDArray[np.uint8]) -> Tensor:
        return torch.from_numpy(pictures_nhwc).to(self.linear.weight.device).permute(0, 3, 1, 2).float()

    @torch.no_grad()
    def probabilities(self, pictures_nhwc: NDArray[np.uint8]) -> NDArray[np.float32]:
        batches = np.split(pictures_nhwc, range(BATCH, len(pictures_nhwc), BATCH))
        return torch.cat([self.forward(self.batch(each)).softmax(dim=1) for each in batches]).cpu().numpy()


class _Small(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers, before = nn.Sequential(), 3
        for width, stride in SMALL_LAYERS:
            convolution = nn.Conv2d(before, width, 3, stride, padding=1, bias=False)
            self.layers.append(nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU()))
            before = width

    def forward(self, pictures: Tensor) -> list[Tensor]:
        return [self.layers(pictures)]


def fit_classifier(
    examples: Examples,
    classes: Sequence[str],
    recipe: Recipe,
    penalty: Penalty | None = None,
    progress: Progress = silent,
) -> Classifier:
    """With or without a penalty, one seed gives the same start, batches and augmentation."""
    torch.manual_seed(recipe.seed)
    card = ClassifierCard(backbone=recipe.backbone, size=recipe.size, classes=list(classes))
    network = Classifier(card, pretrained=True)
    network.to(recipe.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    chances = 1 / np.bincount(examples.labels)[examples.labels]
    chances /= chances.sum()

    def step_loss(step: int, random: np.random.Generator) -> Tensor:
        drawn = examples[random.choice(len(examples), BATCH, p=chances)]
        pictures, useless = augment(network.batch(drawn.pictures), torch.from_numpy(drawn.useless), random)
        labels = torch.from_numpy(drawn.labels).to(recipe.device)

        def forward(pictures: Tensor) -> tuple[Tensor, Tensor]:
            logits = network(pictures)
            loss = functional.cross_entropy(logits, labels, label_smoothing=LABEL_SMOOTHING)
            return loss, _log_odds(logits, labels)

        return penalty.loss(forward, pictures, useless) if penalty else forward(pictures)[0]

    def rate_of(name: str) -> float:
        return PRETRAINED_RATE if name.startswith("backbone") and recipe.backbone != SMALL else 1.0

    train(
        network, step_loss, Schedule(recipe.steps, LEARNING_RATE, seed=recipe.seed), progress, None, rate_of
    )
    return network


def augment(pictures: Tensor, useless: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Flip, turn by quarters, zoom and shift each picture, and its mask with it."""
    count = len(pictures)
    zoom = random.uniform(1, LARGEST_ZOOM, (count, 1, 1))
    turns = np.stack([random.permutation(np.eye(2)) for _ in range(count)])
    linear = turns * random.choice((-1, 1), (count, 2, 1)) / zoom
    shift = random.uniform(-1, 1, (count, 2, 1)) * (1 - 1 / zoom)
    planes = torch.cat([pictures, useless.unsqueeze(1).to(pictures)], dim=1)
    views = torch.from_numpy(np.concatenate([linear, shift], axis=2)).to(pictures)
    grid = functional.affine_grid(views, list(planes.shape), align_corners=False)
    moved = functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)
    return moved[:, :3].contiguous(memory_format=torch.channels_last), moved[:, 3] > 0.5


def _log_odds(logits: Tensor, labels: Tensor) -> Tensor:
    """Of each picture's own class. Summed over all classes, probabilities have no gradient."""
    own = labels.unsqueeze(1)
    return logits.gather(1, own).squeeze(1) - logits.scatter(1, own, -torch.inf).logsumexp(dim=1)


def save_classifier(network: Classifier, path: Path) -> None:
    write_tensors(path, network.state_dict(), {CARD_KEY: network.card.model_dump_json()})


def load_classifier(path: Path) -> Classifier:
    try:
        with safe_open(path, "pt") as file:
            card = ClassifierCard.model_validate_json((file.metadata() or {})[CARD_KEY])
    except (OSError, SafetensorError, KeyError, ValidationError) as error:
        raise UserError(
            f"{path} is not a classifier that `trainer rrr` wrote. For a patch model, give its .onnx file."
        ) from error
    network = Classifier(card, pretrained=False)
    network.load_state_dict(load_file(path))
    return network.eval()
