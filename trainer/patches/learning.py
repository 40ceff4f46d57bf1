"""Training a patch network in rounds, each on a pool of pictures that fits in memory."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.progress import Progress, silent
from edge.scoring.grid import GRID
from trainer.data.labels import LabelledPicture
from trainer.explain.masks import MaskSources
from trainer.explain.penalty import Penalty
from trainer.patches.frames import COARSE, Frame, load_frame
from trainer.patches.graph import frame_maps
from trainer.patches.loss import label_loss
from trainer.patches.network import PatchNetwork
from trainer.patches.recipe import Recipe
from trainer.patches.sampling import Sampler, pool_for_round
from trainer.training import Checkpoint, Schedule, train

POOL_PIXELS = 220_000_000
POOL_PICTURES = 2000
ROUND_STEPS = 250
FROZEN_SHARE = 0.26
"""Of the weights, from the input on. It leaves the default backbone's last two stages free."""


@dataclass(frozen=True)
class Reasons:
    """Right for the right reasons: where the useless pixels are, and how leaning on them is punished."""

    masks: MaskSources
    penalty: Penalty
    note: str
    """For the card."""

    @classmethod
    def named(cls, sources: Sequence[str], roots: Sequence[Path], penalty: Penalty) -> "Reasons":
        """From the sources as the command line names them. The card gets no local paths."""
        names = ", ".join(Path(source).name for source in sources)
        note = f"Tuned with RRR ({penalty.form} penalty, weight {penalty.weight:g}) on masks from: {names}."
        return cls(MaskSources(sources, roots), penalty, note)


@dataclass(frozen=True)
class Lesson:
    """What to learn from, and how."""

    pictures: Sequence[LabelledPicture]
    recipe: Recipe
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    reasons: Reasons | None = None


def learn(
    network: PatchNetwork, lesson: Lesson, progress: Progress = silent, checkpoint: Checkpoint | None = None
) -> None:
    recipe = lesson.recipe
    learner = Learner(network, lesson, progress)
    learner.to(lesson.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def rate_of(name: str) -> float:
        return recipe.backbone_rate if recipe.pretrained and name.startswith("network.backbone") else 1.0

    schedule = Schedule(recipe.steps, recipe.learning_rate, seed=recipe.seed)
    train(learner, learner.step_loss, schedule, progress, checkpoint, rate_of)


class Learner(nn.Module):
    """A network with the rest of what a checkpoint must hold for an exact resume."""

    heat: Tensor

    def __init__(self, network: PatchNetwork, lesson: Lesson, progress: Progress) -> None:
        super().__init__()
        self.network, self.lesson, self.progress = network, lesson, progress
        recipe, architecture = lesson.recipe, network.architecture
        width, height = architecture.frame_size
        self.pool_size = min(POOL_PIXELS // (width * height), POOL_PICTURES, len(lesson.pictures))
        self.crop_size = (
            (min(recipe.crop, width), min(recipe.crop, height))
            if architecture.joined
            else (width // GRID, height // GRID)
        )
        self.register_buffer("heat", torch.ones(self.pool_size, len(architecture.species), COARSE, COARSE))
        self._frames: list[Frame] = []
        self._sampler: Sampler | None = None
        located = sum(any(label.plants for label in each.labels.values()) for each in lesson.pictures)
        if recipe.pretrained and located < recipe.pictures_to_unfreeze:
            _freeze_start(network.backbone, FROZEN_SHARE)

    def train(self, mode: bool = True) -> "Learner":
        super().train(mode)
        for layer in self.network.backbone.modules():
            if isinstance(layer, nn.BatchNorm2d) and not layer.weight.requires_grad:
                layer.eval()
        return self

    def step_loss(self, step: int, random: np.random.Generator) -> Tensor:
        recipe, reasons = self.lesson.recipe, self.lesson.reasons
        if self._sampler is None or step % ROUND_STEPS == 0:
            self._sampler = self._start_round(step)
        # Small crops come in greater numbers, so that a step always sees as many pixels.
        count = recipe.batch * min(4, max(1, recipe.crop**2 // (self.crop_size[0] * self.crop_size[1])))
        crops = [self._sampler.draw(random) for _ in range(count)]
        pictures = self._batch([crop.pixels for crop in crops]).permute(0, 3, 1, 2).float()
        labels = self._batch([crop.labels for crop in crops])

        def forward(pictures: Tensor) -> tuple[Tensor, Tensor]:
            maps = self.network(pictures)
            return label_loss(maps, labels), maps.species

        if reasons is None:
            return forward(pictures)[0]
        return reasons.penalty.loss(forward, pictures, self._batch([crop.useless for crop in crops]))

    def _batch(self, arrays: Sequence[np.ndarray]) -> Tensor:
        batch, device = torch.from_numpy(np.stack(arrays)), self.lesson.device
        return batch.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else batch

    def _start_round(self, step: int) -> Sampler:
        recipe = self.lesson.recipe
        if not self._frames or self.pool_size < len(self.lesson.pictures):
            self._frames.clear()  # the last pool goes before the next one comes
            self._load(pool_for_round(self.lesson.pictures, self.pool_size, step // ROUND_STEPS, recipe.seed))
        if step and step % ROUND_STEPS == 0:
            self._look_over_pool()
        return Sampler.over(self._frames, self.heat.cpu().numpy(), recipe, self.crop_size)

    def _load(self, pool: Sequence[LabelledPicture]) -> None:
        masks = self.lesson.reasons.masks if self.lesson.reasons else None
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            for frame in threads.map(lambda p: load_frame(p, self.network.architecture, masks), pool):
                self._frames.append(frame)
                self.progress("Reading pictures", len(self._frames), len(pool))
        if masks and len(pool) == len(self.lesson.pictures):
            masks.check_all_used()

    @torch.no_grad()
    def _look_over_pool(self) -> None:
        """Find the false alarms, and the likely plants under whole-picture labels."""
        self.eval()
        for number, frame in enumerate(self._frames):
            picture = self._batch([frame.pixels]).permute(0, 3, 1, 2).float()
            logits = frame_maps(self.network, picture).species
            self.heat[number] = functional.adaptive_max_pool2d(logits, COARSE)[0].sigmoid()
        self.train()


def _freeze_start(backbone: nn.Module, share: float) -> None:
    """Trained on few pictures, the early layers learn their cameras and forget other plants."""
    parameters = list(backbone.parameters())
    totals = list(accumulate(parameter.numel() for parameter in parameters))
    for parameter, total in zip(parameters, totals, strict=True):
        parameter.requires_grad_(total > share * totals[-1])
