"""Writes an ONNX graph and its card as one model file."""

from collections.abc import Mapping
from pathlib import Path

import onnx

from edge.files import write_durably
from edge.modelfile import CARD_KEY, Card, open_session
from edge.scoring.card import PatchCard

OPSET = 17
IR_VERSION = 8  # what the oldest supported ONNX Runtime reads, whichever onnx builds the graph


def write_model(
    graph: onnx.ModelProto, card: Card, path: Path, metadata: Mapping[str, str] | None = None
) -> None:
    """A patch model's card gets its self-test here. Other metadata in the graph is kept."""
    if isinstance(card, PatchCard):
        from edge.scoring.model import self_test  # slow to import, and the thermal fit has no use for it

        card = card.model_copy(update={"self_test": self_test(open_session(graph.SerializeToString()), card)})
    kept = {entry.key: entry.value for entry in graph.metadata_props}
    onnx.helper.set_model_props(graph, {**kept, **(metadata or {}), CARD_KEY: card.model_dump_json()})
    write_durably(path, graph.SerializeToString())


def make_model(graph: onnx.GraphProto) -> onnx.ModelProto:
    """A model of a graph that was built by hand."""
    opset = onnx.helper.make_opsetid("", OPSET)
    return onnx.helper.make_model(
        graph, opset_imports=[opset], ir_version=IR_VERSION, producer_name="vergescan"
    )
