"""The loss of a stage that gives a logit for each patch and species."""

import torch
from torch import Tensor
from torch.nn import functional

from trainer.data.truth import POSITIVE, UNSURE


def patch_loss(logits: Tensor, patch_truth: Tensor, frame_truth: Tensor) -> Tensor:
    """Cross-entropy on the patches whose truth is known. Logits are [frames, patches, species].

    Under a whole-picture label, the patch that scores highest stands for all sixteen.
    """
    known = patch_truth != UNSURE
    positive = patch_truth == POSITIVE
    losses = functional.binary_cross_entropy_with_logits(logits, positive.float(), reduction="none")
    unplaced = (frame_truth == POSITIVE) & ~positive.any(dim=1) & ~known.all(dim=1)
    best = logits.masked_fill(known, -torch.inf).amax(dim=1)[unplaced]
    total = losses[known].sum() + logits.shape[1] * functional.softplus(-best).sum()
    return total / logits.numel()
