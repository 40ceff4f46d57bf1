"""Joins a fast graph and a slow one, so that the slow one runs only for suspect frames."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import compose, helper, numpy_helper


def branch_on_suspicion(
    fast: onnx.ModelProto, slow: onnx.ModelProto, gates: Sequence[float]
) -> onnx.ModelProto:
    """The fast model with `logits` in place of its `scores`.

    They are the slow graph's if any patch reaches its species' gate. That graph reads the inputs
    `patches` and `fast_logits`.
    """
    joined = compose.add_prefix(fast, "fast/", rename_inputs=False, rename_outputs=False)
    graph = joined.graph
    sigmoid = next(node for node in graph.node if "scores" in node.output)
    sigmoid.output[0] = "fast_scores"
    next(output for output in graph.output if output.name == "scores").name = "logits"
    graph.initializer.append(numpy_helper.from_array(np.array(gates, np.float32), "gates"))
    graph.node.extend(
        [
            helper.make_node("Identity", sigmoid.input, ["fast_logits"]),
            helper.make_node("GreaterOrEqual", ["fast_scores", "gates"], ["suspect_patches"]),
            helper.make_node("Cast", ["suspect_patches"], ["suspicions"], to=onnx.TensorProto.FLOAT),
            helper.make_node("ReduceMax", ["suspicions"], ["suspicion"], keepdims=0),
            helper.make_node("Cast", ["suspicion"], ["suspect"], to=onnx.TensorProto.BOOL),
            helper.make_node(
                "If", ["suspect"], ["logits"], then_branch=_inside(slow), else_branch=_unchanged()
            ),
        ]
    )
    return joined


def _inside(slow: onnx.ModelProto) -> onnx.GraphProto:
    """A branch declares no inputs: it reads them from the graph round it."""
    branch = compose.add_prefix_graph(slow.graph, "slow/", rename_inputs=False, rename_outputs=False)
    del branch.input[:]
    return branch


def _unchanged() -> onnx.GraphProto:
    output = helper.make_tensor_value_info("unchanged", onnx.TensorProto.FLOAT, None)
    return helper.make_graph(
        [helper.make_node("Identity", ["fast_logits"], [output.name])], "fast", [], [output]
    )
