"""Distillation: the small network learns to reproduce what a larger one sees in each cell."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.patches.network import NECK_WIDTH, Maps


class Teacher(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        model: Any = timm.create_model(name, pretrained=True, dynamic_img_size=True)
        self.hidden = [model.eval().requires_grad_(False)]
        self.project = nn.Conv2d(NECK_WIDTH, model.num_features, 1)
        self.centre = nn.BatchNorm2d(model.num_features, affine=False)

    def loss(self, maps: Maps, pictures: Tensor) -> Tensor:
        model = self.hidden[0].to(pictures.device)
        with torch.no_grad(), torch.autocast("cuda", torch.bfloat16, enabled=pictures.is_cuda):
            size = [14 * side for side in maps.features.shape[2:]]
            small = functional.interpolate((pictures - 114) / 58, size, mode="bilinear")
            seen = model.forward_intermediates(small, indices=1, norm=True, intermediates_only=True)[0]
        seen = self.centre(seen.float())
        return 1 - functional.cosine_similarity(self.project(maps.features[:, :NECK_WIDTH]), seen).mean()
