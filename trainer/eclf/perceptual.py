"""The perceptual loss: a drawn and a real leaf compared in a pretrained network's first three layers."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from edge.errors import UserError

IMAGENET_MEAN = 0.45
IMAGENET_SPREAD = 0.225
# VGG-16's first layers cost ten times our encoder, so each step shows them two small crops.
CROP = 32
CROPS = 2


@dataclass(frozen=True)
class Perceptual:
    name: str
    layers: nn.ModuleList

    def loss(self, drawn: Tensor, real: Tensor) -> Tensor:
        """Both are batches of RGB pictures."""
        size = real.shape[-1]
        side = min(CROP, size * 3 // 4)
        corner = torch.randint(size // 8, size * 7 // 8 - side + 1, (2, 1), device=real.device)
        rows, columns = corner + torch.arange(side, device=real.device)
        ours, theirs = (
            (each[:CROPS].index_select(2, rows).index_select(3, columns) - IMAGENET_MEAN) / IMAGENET_SPREAD
            for each in (drawn, real)
        )
        errors = []
        for layer in self.layers:
            ours, theirs = layer(ours), layer(theirs)
            errors.append(functional.mse_loss(ours, theirs))
        return torch.stack(errors).mean()


def load_perceptual(choice: str, device: torch.device) -> Perceptual | None:
    """`auto` takes the first network whose weights can be had, and `none` does without."""
    if choice == "none":
        return None
    failure = None
    for name in NETWORKS if choice == "auto" else [choice]:
        try:
            layers = NETWORKS[name]()
        except OSError as error:
            failure = error
        else:
            return Perceptual(name, layers.eval().requires_grad_(False).to(device))
    raise UserError(
        "The perceptual loss's weights cannot be fetched from Hugging Face. "
        "Connect to the internet for the first fit, or use --perceptual none."
    ) from failure


def _vgg16() -> nn.ModuleList:
    first, second, third = nn.Conv2d(3, 64, 3), nn.Conv2d(64, 64, 3), nn.Conv2d(64, 128, 3)
    # Reading six tensors spares building the whole network's 138 million weights.
    with safe_open(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"), "pt") as file:
        for conv, index in ((first, 0), (second, 2), (third, 5)):
            names = ("weight", "bias")
            conv.load_state_dict({name: file.get_tensor(f"features.{index}.{name}") for name in names})
            conv.weight.data = conv.weight.data.contiguous(memory_format=torch.channels_last)
    return nn.ModuleList(
        [
            nn.Sequential(first, nn.ReLU()),
            nn.Sequential(second, nn.ReLU()),
            nn.Sequential(nn.MaxPool2d(2), third, nn.ReLU()),
        ]
    )


def _resnet18() -> nn.ModuleList:
    import timm

    parts = dict(timm.create_model("resnet18.a1_in1k", pretrained=True).named_children())
    stem = nn.Sequential(parts["conv1"], parts["bn1"], parts["act1"])
    return nn.ModuleList([stem, *parts["layer1"].children()])


NETWORKS: dict[str, Callable[[], nn.ModuleList]] = {"vgg16": _vgg16, "resnet18": _resnet18}
