import numpy as np
import torch
from torch import nn

from edge.modelfile import open_session
from trainer.export.quantise import quantise
from trainer.export.tracing import to_onnx


class Uneven(nn.Module):
    """A residual stream whose first channel is a hundred times the louder, and which nothing needs."""

    def __init__(self):
        super().__init__()
        self.stem, self.branch = nn.Conv2d(4, 8, 1), nn.Conv2d(8, 8, 1)
        self.depthwise, self.head = nn.Conv2d(8, 8, 3, groups=8), nn.Conv2d(8, 1, 1)
        self.stem.weight.data /= 255
        self.stem.weight.data[0] *= 100
        self.branch.weight.data[:, 0] /= 100
        self.depthwise.weight.data[0] /= 100

    def forward(self, pixels):
        stream = self.stem(pixels.float())
        return self.head(self.depthwise(stream + self.branch(stream)))


def test_quiet_channels_survive_beside_a_loud_one(monkeypatch):
    torch.manual_seed(0)
    network, pixels = Uneven(), torch.randint(0, 256, (1, 4, 32, 32), dtype=torch.uint8)
    graph, inputs = to_onnx(network, {"pixels": pixels}, ["out"]), {"pixels": pixels.numpy()}
    expected = network(pixels).detach().numpy()

    def error():
        int8 = quantise(graph, [inputs], [node.name for node in graph.graph.node])
        return np.std(open_session(int8.SerializeToString()).run(None, inputs)[0] - expected) / expected.std()

    balanced = error()
    monkeypatch.setattr("trainer.export.quantise.balanced", lambda model, *_: model)
    assert balanced < 0.2 < error() / 3
