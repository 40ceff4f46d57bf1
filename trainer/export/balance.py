"""Rewrites a network's convolutions, to the same effect, so that they survive rounding to int8.

A tensor gets one scale for all its channels, so a quiet channel beside a loud one is rounded away.
Quiet channels are therefore amplified where they are made and damped where they are read. Then the
weights are rounded, and each bias takes up the shift that this gives the average input.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from scipy.cluster.hierarchy import DisjointSet

from edge.modelfile import open_session

WEIGHT_LEVELS = 64
"""Either side of zero: seven bits."""
LARGEST_RATIO = 32.0
_SCALE_PASSES_THROUGH = ("Add", "Relu")

Floats = NDArray[np.float32]
Inputs = Mapping[str, np.ndarray]


@dataclass
class _Convolution:
    node: onnx.NodeProto
    weight: Floats
    bias: Floats

    def along_inputs(self, channels: Floats) -> Floats:
        """A value for each input channel, laid out like the weight."""
        grouped = channels.reshape(-1, self.weight.shape[1])
        return grouped.repeat(len(self.weight) // len(grouped), axis=0)[..., None, None]


def balanced(model: onnx.ModelProto, examples: Iterable[Inputs], names: Sequence[str]) -> onnx.ModelProto:
    """A copy in which the named convolutions are balanced and have 7-bit weights."""
    result = onnx.ModelProto()
    result.CopyFrom(model)
    convolutions = _convolutions(result.graph, set(names))
    tensors = sorted({each.node.input[0] for each in convolutions})
    peaks, means = _channel_statistics(model, tensors, examples)
    for stream in _streams(result.graph, convolutions):
        peak = np.max([peaks[name] for name in stream if name in peaks], axis=0)
        # The root shares the unevenness between the activations and the weights that read them.
        gain = np.sqrt(peak.max() / peak.clip(min=max(peak.max() / LARGEST_RATIO, 1e-9)))
        _amplify(stream, gain.clip(min=1), convolutions, means)
    initializers = {each.name: each for each in result.graph.initializer}
    for each in convolutions:
        _round(each, means[each.node.input[0]])
        for name, values in zip(each.node.input[1:], (each.weight, each.bias), strict=True):
            initializers[name].CopyFrom(numpy_helper.from_array(values.astype(np.float32), name))
    return result


def _convolutions(graph: onnx.GraphProto, names: set[str]) -> list[_Convolution]:
    """The named ones whose weight and bias are constants of their own."""
    uses = Counter(name for node in graph.node for name in node.input)
    own = {each.name: numpy_helper.to_array(each) for each in graph.initializer if uses[each.name] == 1}
    return [
        _Convolution(node, own[node.input[1]], own[node.input[2]])
        for node in graph.node
        if node.op_type == "Conv" and node.name in names and sum(name in own for name in node.input) == 2
    ]


def _channel_statistics(
    model: onnx.ModelProto, tensors: Sequence[str], examples: Iterable[Inputs]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Each channel's largest magnitude in any example, and its mean."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    outputs = [f"{name}/{kind}" for name in tensors for kind in ("ReduceMax", "ReduceMin", "ReduceMean")]
    for output in outputs:
        name, _, kind = output.rpartition("/")
        probe.graph.node.append(helper.make_node(kind, [name], [output], axes=[0, 2, 3], keepdims=0))
        probe.graph.output.append(helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None))
    session = open_session(probe.SerializeToString())
    found = [np.stack(each) for each in zip(*(session.run(outputs, dict(e)) for e in examples), strict=True)]
    peaks = (np.maximum(high, -low).max(axis=0) for high, low in zip(found[::3], found[1::3], strict=True))
    means = (each.mean(axis=0) for each in found[2::3])
    return dict(zip(tensors, peaks, strict=True)), dict(zip(tensors, means, strict=True))


def _streams(graph: onnx.GraphProto, convolutions: Sequence[_Convolution]) -> Iterator[set[str]]:
    """Tensors that must be scaled as one, where only these convolutions make and read them."""
    linked = DisjointSet(name for node in graph.node for name in (*node.input, *node.output))
    known = {each.node.name for each in convolutions}
    touching: dict[str, set[str]] = defaultdict(set)
    for node in graph.node:
        for name in (*node.input, *node.output):
            if node.op_type in _SCALE_PASSES_THROUGH:
                linked.merge(name, node.output[0])
            elif node.op_type != "Shape":
                touching[name].add(node.name)
    fixed = {each.name for each in (*graph.input, *graph.output, *graph.initializer)}
    read = {each.node.input[0] for each in convolutions}
    for stream in linked.subsets():
        if stream & read and not stream & fixed and all(touching[name] <= known for name in stream):
            yield stream


def _amplify(
    stream: set[str], gain: Floats, convolutions: Sequence[_Convolution], means: dict[str, Floats]
) -> None:
    for each in convolutions:
        if each.node.output[0] in stream:
            each.weight, each.bias = each.weight * gain[:, None, None, None], each.bias * gain
        if each.node.input[0] in stream:
            each.weight = each.weight / each.along_inputs(gain)
    for name in stream & means.keys():
        means[name] = means[name] * gain


def _round(convolution: _Convolution, mean_input: Floats) -> None:
    weight = convolution.weight
    step = np.abs(weight).max(axis=(1, 2, 3), keepdims=True).clip(min=1e-12) / WEIGHT_LEVELS
    convolution.weight = (weight / step).round() * step
    shift = ((convolution.weight - weight) * convolution.along_inputs(mean_input)).sum(axis=(1, 2, 3))
    convolution.bias = convolution.bias - shift
