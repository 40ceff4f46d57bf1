import numpy as np
import pytest
import torch

from edge.modelfile import open_session
from edge.scoring.grid import cut
from trainer.export.tracing import to_onnx
from trainer.patches.graph import QuickGraph, ScoringGraph, patch_means
from trainer.patches.network import Architecture, PatchNetwork


def network(backbone="test_resnet", **options):
    torch.manual_seed(0)
    return PatchNetwork(Architecture(backbone, ("a", "b"), (48, 32), **options), pretrained=False).eval()


def patches(seed=0):
    return torch.from_numpy(cut(np.random.default_rng(seed).integers(0, 256, (128, 192, 3), np.uint8)))


def test_cells_on_a_border_count_for_both_patches():
    cells = torch.rand(1, 2, 7, 9)
    pixels = cells[0].repeat_interleave(4, 1).repeat_interleave(4, 2).permute(1, 2, 0).numpy()
    assert np.allclose(patch_means(cells), cut(pixels).mean(axis=(1, 2)), atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"vegetation": True},
        {"half_detail": True},
        {"joined": False},
        {"backbone": "test_nfnet"},
        {"backbone": "test_convnext"},
        {"backbone": "test_mambaout"},
        {"backbone": "test_vit", "joined": False},
    ],
    ids=str,
)
@torch.no_grad()
def test_the_exported_graph_computes_what_was_trained(options):
    trained = network(**options)
    quick = QuickGraph(trained)
    graph = to_onnx(quick, {"patches": patches(1)}, quick.outputs)
    found = open_session(graph.SerializeToString()).run(None, {"patches": patches().numpy()})
    for exported, expected in zip(found, ScoringGraph(trained)(patches()), strict=True):
        assert np.allclose(exported, expected, atol=1e-3)


@pytest.mark.parametrize("joined", [True, False])
@torch.no_grad()
def test_only_a_joined_network_sees_across_patch_borders(joined):
    graph, changed = ScoringGraph(network(joined=joined)), patches().clone()
    changed[5] = 0
    moved = (graph(patches())[0] != graph(changed)[0]).any(dim=1)
    assert moved[5] and moved[6] == joined
