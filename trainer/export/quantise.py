"""Static int8 quantisation that gives the same answers on every processor.

Without VNNI, x86 multiplies bytes in pairs into a 16-bit sum that can overflow. Weights of 7 bits
cannot overflow it, and ARM reads the same file.
"""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from trainer.export.balance import Inputs, balanced

_BYTE = {"scale": np.array(1, np.float32), "zero_point": np.array(0, np.uint8)}


class _Examples(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, examples: Iterable[Inputs]) -> None:
        self._examples = iter(examples)

    def get_next(self) -> Inputs | None:
        return next(self._examples, None)


def quantise(model: onnx.ModelProto, examples: Sequence[Inputs], nodes: Sequence[str]) -> onnx.ModelProto:
    """Quantise the named nodes. The examples set each activation's range.

    The graph's first Cast must be the one that turns its uint8 pixels into floats.
    """
    bytes_as_floats = _pixel_cast(model.graph).output[0]
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        onnx.save(balanced(model, examples, nodes), source)
        logging.disable(logging.WARNING)  # it advises a preprocessing step that tracing has already done
        try:
            quantize_static(
                source,
                target,
                _Examples(examples),
                quant_format=QuantFormat.QDQ,
                nodes_to_quantize=list(nodes),
                per_channel=True,
                reduce_range=True,
                activation_type=QuantType.QUInt8,
                weight_type=QuantType.QInt8,
                # The mean of the examples' ranges: one extreme frame must not coarsen all the others.
                extra_options={
                    "CalibMovingAverage": True,
                    "TensorQuantOverrides": {bytes_as_floats: [_BYTE]},
                },
            )
        finally:
            logging.disable(logging.NOTSET)
        return _without_pixel_cast(onnx.load(target))


def _pixel_cast(graph: onnx.GraphProto) -> onnx.NodeProto:
    to_float = onnx.helper.make_attribute("to", onnx.TensorProto.FLOAT)
    nodes: Iterable[onnx.NodeProto] = graph.node
    return next(node for node in nodes if node.op_type == "Cast" and to_float in node.attribute)


def _without_pixel_cast(model: onnx.ModelProto) -> onnx.ModelProto:
    """Pixels are bytes already: turning them into floats and back only costs time."""
    nodes = model.graph.node
    cast = _pixel_cast(model.graph)
    back = next(
        node for node in nodes if node.op_type == "QuantizeLinear" and node.input[0] == cast.output[0]
    )
    back.CopyFrom(onnx.helper.make_node("Identity", cast.input, back.output))
    nodes.remove(cast)
    return model
