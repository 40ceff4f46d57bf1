"""Training batches: even among the classes, mirrored and lit at random."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edge.progress import Progress
from trainer.eclf.leaves import Framing
from trainer.eclf.network import RGBA, as_input

MOST_VIEWS = 12
VIEWS_KEPT = 6_000  # in all, or one a picture if that is more
ZOOM_SPREAD = 0.1
LIGHT_SPREAD = 0.1
TINT_SPREAD = 0.035


@dataclass(frozen=True)
class LeafBank:
    """Turned copies of the training leaves, made once, because warping costs more than a step."""

    views: Tensor  # pictures x views x rows x columns x RGBA, uint8
    labels: Tensor
    counts: Tensor  # of each class
    by_class: Tensor  # the pictures' indices, in order of class

    def draw(self, batch: int) -> tuple[Tensor, Tensor]:
        """Pictures and labels. Neighbours differ in class, and a class that comes at all comes twice."""
        device, classes = self.labels.device, len(self.counts)
        order = torch.rand(classes, device=device).argsort()
        labels = order[torch.arange(batch, device=device) % min(classes, batch // 2)]
        first = self.counts.cumsum(0) - self.counts
        within = (torch.rand(batch, device=device) * self.counts[labels]).long()
        view = torch.randint(self.views.shape[1], (batch,), device=device)
        cutouts = self.views[self.by_class[first[labels] + within], view]
        return _relit(as_input(_mirrored(cutouts))), labels


def fill_bank(paths: Sequence[Path], labels: Tensor, framing: Framing, progress: Progress) -> LeafBank:
    count = max(1, min(MOST_VIEWS, VIEWS_KEPT // len(paths)))
    one_picture = np.dtype((np.uint8, (count, framing.size, framing.size, RGBA)))
    views = np.fromiter(framing.each(paths, progress, count, ZOOM_SPREAD), one_picture, len(paths))
    return LeafBank(torch.from_numpy(views).to(labels.device), labels, labels.bincount(), labels.argsort())


def _mirrored(cutouts: Tensor) -> Tensor:
    """Each picture in one of a square's eight orientations. A pixel moves as one 32-bit number."""
    pixels = cutouts.view(torch.int32)
    across, down, diagonal = torch.rand(3, len(pixels), 1, 1, 1, device=pixels.device) < 0.5
    pixels = torch.where(across, pixels.flip(2), pixels)
    pixels = torch.where(down, pixels.flip(1), pixels)
    pixels = torch.where(diagonal, pixels.transpose(1, 2), pixels)
    return pixels.flatten().view(torch.uint8).view(cutouts.shape)


def _relit(pictures: Tensor) -> Tensor:
    light = LIGHT_SPREAD * torch.randn(len(pictures), 1, device=pictures.device)
    tint = TINT_SPREAD * torch.randn(len(pictures), 3, device=pictures.device)
    gain = 1 + functional.pad(light + tint, (0, 1))
    return (pictures * gain[:, :, None, None]).clamp_(0, 1)
