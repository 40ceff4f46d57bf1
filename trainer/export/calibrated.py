"""Puts a patch model's calibration inside its graph."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edge.scoring.card import Species
from edge.scoring.grid import PATCHES


def with_scores(model: onnx.ModelProto, species: Sequence[Species]) -> onnx.ModelProto:
    """A copy whose output `logits`, [patches, species], has become the calibrated `scores`."""
    calibrated = onnx.ModelProto()
    calibrated.CopyFrom(model)
    graph = calibrated.graph
    scale, shift = np.array([kind.calibration for kind in species], np.float32).T
    graph.initializer.extend(
        [
            numpy_helper.from_array(scale, "calibration/scale"),
            numpy_helper.from_array(shift, "calibration/shift"),
        ]
    )
    graph.node.extend(
        [
            helper.make_node("Mul", ["logits", "calibration/scale"], ["calibration/scaled"]),
            helper.make_node("Add", ["calibration/scaled", "calibration/shift"], ["calibration/shifted"]),
            helper.make_node("Sigmoid", ["calibration/shifted"], ["scores"]),
        ]
    )
    output = next(output for output in graph.output if output.name == "logits")
    output.CopyFrom(helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, [PATCHES, len(species)]))
    return calibrated
