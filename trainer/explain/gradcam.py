"""Grad-CAM: which parts of a picture raise a class's logit."""

from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Heat = NDArray[np.float32]


class Network(Protocol):
    def features(self, pictures: Tensor) -> Tensor:
        """The last maps, [N,K,h,w]."""

    def head(self, maps: Tensor) -> Tensor:
        """Logits [N,classes], or [N,classes,h,w] from a network that scores each cell."""


def grad_cam(network: Network, pictures: Tensor, classes: Tensor) -> Heat:
    """[N,h,w]: for each picture, the map of its entry in `classes`. The network must be in eval mode."""
    with torch.no_grad():
        maps = network.features(pictures)
    with torch.enable_grad():
        logits = network.head(maps.requires_grad_())[torch.arange(len(classes)), classes]
        (gradient,) = torch.autograd.grad(logits.sum(), maps)
    weights = gradient.mean(dim=(2, 3), keepdim=True)
    return (weights * maps.detach()).sum(dim=1).relu().cpu().numpy()
