"""Static int8 quantisation that gives the same answers on every processor.

Without VNNI, x86 multiplies bytes in pairs into a 16-bit sum that can overflow. Weights of 7 bits
cannot overflow it, and ARM reads the same file.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

Inputs = Mapping[str, np.ndarray]


class _Examples(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, examples: Iterable[Inputs]) -> None:
        self._examples = iter(examples)

    def get_next(self) -> Inputs | None:
        return next(self._examples, None)


def quantise(model: onnx.ModelProto, examples: Iterable[Inputs], nodes: Sequence[str]) -> onnx.ModelProto:
    """Quantise the named nodes. The examples, taken one at a time, set each activation's range."""
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        onnx.save(model, source)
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
                extra_options={"CalibMovingAverage": True},
            )
        finally:
            logging.disable(logging.NOTSET)
        return onnx.load(target)
