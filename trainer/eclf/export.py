"""The encoder, the classifier and the decoder as three branches of one ONNX graph."""

import onnx
import torch
from torch import Tensor, nn

from trainer.eclf.card import INPUTS, OUTPUTS
from trainer.eclf.network import RGBA, TiedVae, as_input, opacity
from trainer.export.tracing import to_onnx


def encode_views(vae: TiedVae, views: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """One leaf's features and their sigma, averaged over views and mirror images, and a layout for each."""
    pictures = as_input(views)
    pictures = torch.cat([pictures, pictures.flip(2)])
    pictures = torch.cat([pictures, pictures.flip(3)])
    features, layout = vae.encode(torch.cat([pictures, pictures.transpose(2, 3)]))
    return features.mean.mean(0), features.sigma.mean(0), layout.mean


class Branches(nn.Module):
    class_layouts: Tensor

    def __init__(self, vae: TiedVae, classifier: nn.Module, class_layouts: Tensor) -> None:
        """`class_layouts` has a row for each class: its mean layout, flattened."""
        super().__init__()
        self.vae, self.classifier = vae, classifier
        self.register_buffer("class_layouts", class_layouts - class_layouts.mean(0))

    def classless(self, layouts: Tensor, features: Tensor) -> Tensor:
        """Flat layouts without their diagnosed class's offset: too faint to see, but not to a regression."""
        offsets: Tensor = self.classifier(features).softmax(dim=1) @ self.class_layouts
        return layouts - offsets

    def forward(self, views: Tensor, samples: Tensor, drawn: Tensor, layouts: Tensor) -> tuple[Tensor, ...]:
        colour, outline = self.vae.decode(drawn, layouts).split(3, dim=1)
        pictures = (255 * colour.clamp(0, 1) * opacity(outline) + 0.5).to(torch.uint8).permute(0, 2, 3, 1)
        features, sigma, own = encode_views(self.vae, views)
        layout = self.classless(own[:1].flatten(1), features[None]).view_as(own[0])
        return features, sigma, layout, self.classifier(samples), pictures


def to_graph(branches: Branches, size: int) -> onnx.ModelProto:
    views = torch.zeros(1, size, size, RGBA, dtype=torch.uint8)
    with torch.no_grad():
        features, _, layouts = encode_views(branches.vae, views)
    examples = (views, features[None], features[None].clone(), layouts[:1])
    counts = {"views": "views", "samples": "samples", "logits": "samples"}
    counts |= dict.fromkeys(("drawn_features", "drawn_layouts", "pictures"), "pictures")
    axes = {name: {0: count} for name, count in counts.items()}
    return to_onnx(branches, dict(zip(INPUTS, examples, strict=True)), OUTPUTS, axes)
