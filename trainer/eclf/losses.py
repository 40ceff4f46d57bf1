"""How a drawn leaf is compared with a real one, and how much a layout gives away."""

import torch
from torch import Tensor
from torch.nn import functional

from trainer.eclf.network import opacity

# Errors are in squared shares of white. These gains bring them to about 1, beside the class losses.
COLOUR_GAIN = 100.0
OUTLINE_GAIN = 10.0
CHROMA_WEIGHT = 4.0
LESION_WEIGHT = 3.0
LESION_REDNESS = 1 / 8
ROUGH_SHAPE_PIXELS = 8
PALETTE_PIXELS = 512
PALETTE_DIRECTIONS = 8


def reconstruction_loss(drawn: Tensor, real: Tensor) -> Tensor:
    """Squared error of the outline, and of the colour inside it.

    Lesions are small, and shading would drown them, so hue and pixels redder than their leaf count more.
    """
    (drawn_colour, drawn_outline), (colour, outline) = drawn.split(3, dim=1), real.split(3, dim=1)
    error = drawn_colour * outline - colour
    grey_error = error.mean(1, keepdim=True).square()
    squared = CHROMA_WEIGHT * (error * error).mean(1, keepdim=True) - (CHROMA_WEIGHT - 1) * grey_error
    redness = colour[:, :1] - colour[:, 1:2]
    usual = redness.sum((2, 3), keepdim=True) / outline.sum((2, 3), keepdim=True).clamp(min=1)
    weight = 1 + LESION_WEIGHT * ((redness - usual * outline) / LESION_REDNESS).clamp(0, 1)
    outline_error = functional.mse_loss(drawn_outline, outline)
    colour_error: Tensor = (weight * squared).mean()
    return COLOUR_GAIN * colour_error + OUTLINE_GAIN * outline_error


def swap_loss(drawn: Tensor, layout_giver: Tensor, feature_giver: Tensor) -> Tensor:
    """A leaf drawn from two others should have the outline of one and the mix of colours of the other.

    Without this the decoder never meets a healthy layout with diseased features, which is just what an
    explanation asks it to draw. The mixes are compared by their sliced Wasserstein distance.
    """
    colour, outline = drawn.split(3, dim=1)
    directions = functional.normalize(torch.randn(PALETTE_DIRECTIONS, 3, device=drawn.device))
    ours = _palette(colour, layout_giver[:, 3:], directions)
    theirs = _palette(feature_giver[:, :3], feature_giver[:, 3:], directions)
    # Only the rough shape must stay, since a toothed edge may well be what tells the classes apart.
    outline_error = functional.avg_pool2d(outline - layout_giver[:, 3:], ROUGH_SHAPE_PIXELS).square().mean()
    return COLOUR_GAIN * functional.mse_loss(ours, theirs) + OUTLINE_GAIN * outline_error


def edge_loss(drawn: Tensor, feature_giver: Tensor) -> Tensor:
    """A leaf drawn with another's features should have an edge as ragged as that one's."""
    return functional.mse_loss(_raggedness(opacity(drawn[:, 3:])), _raggedness(feature_giver[:, 3:]))


def class_gap(layouts: Tensor, labels: Tensor) -> Tensor:
    """How much more alike two layouts are within a class than across: 0 on average for equal class means."""
    flat = layouts.flatten(1)
    likeness = flat @ flat.T / flat.shape[1]
    across = labels[:, None] != labels
    within = ~across & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    return (likeness * within).sum() / within.sum() - (likeness * across).sum() / across.sum()


def _raggedness(outline: Tensor) -> Tensor:
    """How much of an outline's length is lost by blurring it, which only straightens teeth and lobes."""
    fine = functional.avg_pool2d(outline, 2, padding=1)
    blurred = functional.avg_pool2d(functional.avg_pool2d(fine, 5, 1, padding=2), 5, 1, padding=2)
    return 1 - _length(blurred) / _length(fine)


def _length(outline: Tensor) -> Tensor:
    framed = functional.pad(outline, (1, 1, 1, 1))
    down, across = framed.diff(dim=2)[..., 1:], framed.diff(dim=3)[..., 1:, :]
    return (down.square() + across.square() + 1e-8).sqrt().sum((1, 2, 3))


def _palette(colour: Tensor, outline: Tensor, directions: Tensor) -> Tensor:
    """A sample of each leaf's colours, sorted along each direction."""
    pixels = functional.avg_pool2d(colour, 2).flatten(2)
    inside = functional.avg_pool2d(outline, 2).flatten(1) > 0.99
    lots = torch.rand(inside.shape, device=inside.device) + inside
    chosen = lots.topk(min(PALETTE_PIXELS, inside.shape[1] // 4), sorted=False).indices
    sample = pixels.gather(2, chosen[:, None].expand(-1, 3, -1))
    vivid = 2 * sample - sample.mean(1, keepdim=True)
    return (directions @ vivid).sort(dim=2).values
