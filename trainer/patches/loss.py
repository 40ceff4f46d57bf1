"""How wrong a network is about a batch of crops, where their labels say anything."""

import torch
from torch import Tensor
from torch.nn import functional

from trainer.data.labels import VEGETATION_CLASSES
from trainer.data.truth import NEGATIVE, POSITIVE
from trainer.patches.frames import BAG
from trainer.patches.network import Maps

VEGETATION_WEIGHT = 0.3
BAG_SHARE = 0.3


def label_loss(maps: Maps, labels: Tensor) -> Tensor:
    """`labels` is [crops, species + 1, rows, columns], with the vegetation class last."""
    logits = maps.species.float()
    plant, clear, bag = (_share(labels[:, :-1] == kind, logits) for kind in (POSITIVE, NEGATIVE, BAG))
    loss = _cell_loss(logits, plant + bag * _likeliest(logits, bag), clear)
    if maps.vegetation is not None:
        loss = loss + VEGETATION_WEIGHT * _vegetation_loss(maps.vegetation.float(), labels[:, -1:])
    return loss


def _share(pixels: Tensor, cells: Tensor) -> Tensor:
    return functional.adaptive_avg_pool2d(pixels.float(), (cells.shape[2], cells.shape[3]))


def _cell_loss(logits: Tensor, plant: Tensor, clear: Tensor) -> Tensor:
    """Cross-entropy over the known parts: an unknown part is neither plant nor clear."""
    misses = plant * functional.softplus(-logits) + clear * functional.softplus(logits)
    return misses.sum() / (plant + clear).sum().clamp(min=1)


def _likeliest(logits: Tensor, bag: Tensor) -> Tensor:
    """Multiple-instance learning: the highest-scoring cells of each bag stand for its plant."""
    inside = (bag > 0).flatten(2)
    order = logits.detach().flatten(2).masked_fill(~inside, -torch.inf).argsort(dim=2, descending=True)
    return (order.argsort(dim=2) < BAG_SHARE * inside.sum(dim=2, keepdim=True)).view_as(logits)


def _vegetation_loss(logits: Tensor, classes: Tensor) -> Tensor:
    every_class = torch.arange(len(VEGETATION_CLASSES), device=classes.device).view(1, -1, 1, 1)
    shares = _share(classes == every_class, logits)
    return -(shares * logits.log_softmax(dim=1)).sum() / shares.sum().clamp(min=1)
