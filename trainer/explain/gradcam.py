"""Grad-CAM: which parts of a picture raise a class's logit."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Heat = NDArray[np.float32]


def grad_cam(head: Callable[[Tensor], Tensor], maps: Tensor, classes: Tensor) -> Heat:
    """[N,h,w]: for each picture's last maps [N,K,h,w], the heat of its entry in `classes`.

    `head` is the rest of the network. If it gives a logit for each cell, their sum is explained.
    """
    leaf = maps.detach().clone().requires_grad_()
    with torch.enable_grad():
        logits = head(leaf)[torch.arange(len(classes)), classes]
        (gradient,) = torch.autograd.grad(logits.sum(), leaf)
    weights = gradient.mean(dim=(2, 3), keepdim=True)
    return (weights * maps.detach()).sum(dim=1).relu().cpu().numpy()
