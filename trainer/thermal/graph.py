"""A perceptron as an ONNX graph, with its indices and standardisation inside."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from edge.spectral.card import INPUT, OUTPUT
from trainer.export.modelfile import make_model
from trainer.thermal.fitting import Features, Perceptron
from trainer.thermal.indices import SMALLEST_SUM


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, values: ArrayLike, dtype: type = np.float32) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name


def to_graph(model: Perceptron) -> onnx.ModelProto:
    graph = _Graph()
    values = graph.add("Sub", _features(graph, model.features), graph.constant(model.mean))
    for number, layer in enumerate(model.layers):
        weights = layer.weights if number else layer.weights / model.deviation[:, None]
        values = graph.add("Tanh", values) if number else values
        values = graph.add("Gemm", values, graph.constant(weights), graph.constant(layer.bias))
    graph.nodes.append(helper.make_node("Reshape", [values, graph.constant([-1], np.int64)], [OUTPUT]))
    width = len(model.features.bands_read) + model.features.takes_day
    inputs = [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["pixels", width])]
    outputs = [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["pixels"])]
    return make_model(helper.make_graph(graph.nodes, "leaf_temperature", inputs, outputs, graph.constants))


def _features(graph: _Graph, features: Features) -> str:
    if not features.differences:
        return INPUT
    read = features.bands_read

    def columns(numbers: list[int]) -> str:
        return graph.add("Gather", INPUT, graph.constant(numbers, np.int64), axis=1)

    first, second = (columns([read.index(pair[side]) for pair in features.differences]) for side in (0, 1))
    total = graph.add("Max", graph.add("Add", first, second), graph.constant(SMALLEST_SUM))
    parts = [columns([read.index(band) for band in features.bands])]
    parts.append(graph.add("Div", graph.add("Sub", first, second), total))
    if features.takes_day:
        parts.append(columns([len(read)]))
    return graph.add("Concat", *parts, axis=1)
