"""The network as `edge` runs it: sixteen uint8 patches in, and what each one holds out."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.scoring.grid import GRID, PATCHES
from trainer.patches.network import Maps, PatchNetwork, pooled_logit

_PACKED_PIXELS = 4


class ScoringGraph(nn.Module):
    """Gives uncalibrated `logits`; calibration is added once the graph is quantised."""

    def __init__(self, network: PatchNetwork) -> None:
        super().__init__()
        self.network = network
        self.outputs = ["logits", "heat", "embedding"] + ["vegetation"] * network.architecture.vegetation

    def maps(self, patches_nhwc: Tensor) -> Maps:
        frame = _joined(patches_nhwc, channels=3).float()
        if self.network.architecture.half_detail:
            frame = functional.avg_pool2d(frame, 2)
        return frame_maps(self.network, frame)

    def forward(self, patches_nhwc: Tensor) -> tuple[Tensor, ...]:
        network, maps = self.network, self.maps(patches_nhwc)
        embeddings = [embed(level) for embed, level in zip(network.embedders, maps.levels, strict=True)]
        outputs = (
            pooled_logit(maps.species, patch_means),
            # The class activation map, which for a linear head is also the Grad-CAM.
            functional.relu(maps.species[0] - network.head_bias.view(-1, 1, 1)),
            torch.cat([patch_means(embedding) for embedding in embeddings], dim=1),
        )
        if maps.vegetation is None:
            return outputs
        return *outputs, patch_means(maps.vegetation.softmax(dim=1))


class QuickGraph(ScoringGraph):
    """The same arithmetic, laid out so that it stays in bytes from the first node on.

    ONNX Runtime's quick int8 kernels need a multiple of four channels. So neighbouring RGB pixels
    are read as one with many channels, and one convolution averages them, normalises them and gives
    each a blank fourth channel.
    """

    def __init__(self, network: PatchNetwork) -> None:
        super().__init__(copy.deepcopy(network).cpu())
        self.network.normalises = False
        first = next(layer for layer in self.network.backbone.modules() if isinstance(layer, nn.Conv2d))
        channels = 4 if type(first) is nn.Conv2d and first.in_channels == 3 else 3
        first.weight = nn.Parameter(functional.pad(first.weight, (0, 0, 0, 0, 0, channels - 3)))
        self.entry = _Entry(self.network, channels)

    def maps(self, patches_nhwc: Tensor) -> Maps:
        return frame_maps(self.network, self.entry(patches_nhwc))


class _Entry(nn.Module):
    """Patches to the normalised frame, by one convolution over several pixels at a time."""

    def __init__(self, network: PatchNetwork, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.step = step = 2 if network.architecture.half_detail else 1
        averaging = torch.eye(_PACKED_PIXELS).repeat_interleave(step, dim=1) / step**2
        scaling = torch.eye(channels, 3) / network.deviation.view(1, 3)
        weight = torch.kron(averaging, scaling)[..., None, None].repeat(1, 1, step, 1)
        bias = (-scaling @ network.mean.view(3)).repeat(_PACKED_PIXELS)
        self.convolution = nn.Conv2d(weight.shape[1], len(weight), (step, 1), stride=(step, 1))
        self.convolution.load_state_dict({"weight": weight, "bias": bias})

    def forward(self, patches_nhwc: Tensor) -> Tensor:
        packed: Tensor = self.convolution(_joined(patches_nhwc, self.convolution.in_channels).float())
        rows = patches_nhwc.shape[1] * (GRID // self.step)
        return packed.permute(0, 2, 3, 1).reshape(1, rows, -1, self.channels).permute(0, 3, 1, 2)


def _joined(patches_nhwc: Tensor, channels: int) -> Tensor:
    """The frame as [1, channels, rows, columns], with `channels` bytes of a row to each column."""
    height = patches_nhwc.shape[1]
    blocks = patches_nhwc.reshape(GRID, GRID, height, -1).transpose(1, 2)
    return blocks.reshape(1, GRID * height, -1, channels).permute(0, 3, 1, 2)


def frame_maps(network: PatchNetwork, frame: Tensor) -> Maps:
    """The maps of a whole frame [1,3,H,W], whether the network takes it joined or patch by patch."""
    if network.architecture.joined:
        return network.forward(frame)
    height, width = frame.shape[2] // GRID, frame.shape[3] // GRID
    blocks = frame[0, :, : GRID * height, : GRID * width].reshape(-1, GRID, height, GRID, width)
    maps = network.forward(blocks.permute(1, 3, 0, 2, 4).reshape(PATCHES, -1, height, width))
    vegetation = None if maps.vegetation is None else _join(maps.vegetation)
    return Maps(
        [_join(level) for level in maps.levels], _join(maps.features), vegetation, _join(maps.species)
    )


def patch_means(cells: Tensor) -> Tensor:
    """[1, channels, rows, columns] to [patches, channels]. A cell on a border counts for both sides."""
    rows, columns = (_patch_shares(cells.shape[axis], cells) for axis in (2, 3))
    return (rows @ cells[0] @ columns.T).flatten(1).T


def _patch_shares(count: int, like: Tensor) -> Tensor:
    """[GRID, count]: the share of each row or column of patches that each of the cells covers."""
    cell_edges = torch.arange(count + 1, device=like.device).float() / count * GRID
    covered = (cell_edges - torch.arange(GRID, device=like.device).float()[:, None]).clamp(0, 1)
    return covered[:, 1:] - covered[:, :-1]


def _join(patches: Tensor) -> Tensor:
    _, channels, rows, columns = patches.shape
    blocks = patches.reshape(GRID, GRID, channels, rows, columns).permute(2, 0, 3, 1, 4)
    return blocks.reshape(1, channels, GRID * rows, GRID * columns)
