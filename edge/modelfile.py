"""One ONNX file is a whole model: its graph, and its card as JSON in the metadata."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from edge.errors import UserError, describe_invalid
from edge.files import checksum, read_limited

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

CARD_KEY = "vergescan.card"
CARD_FORMAT = 1
MODEL_LIMIT_MB = 2000


class Card(BaseModel):
    """What every card has. A kind of model subclasses it, with `kind: Literal[NAME] = NAME`."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    kind: str
    format: int = CARD_FORMAT


CardT = TypeVar("CardT", bound=Card)


@dataclass(frozen=True)
class ModelFile(Generic[CardT]):
    path: Path
    checksum: str
    card: CardT
    session: "InferenceSession"

    @property
    def metadata(self) -> dict[str, str]:
        return dict(self.session.get_modelmeta().custom_metadata_map)


def shipped_model(name: str) -> Path:
    return Path(str(resources.files("models") / f"{name}.onnx"))


def open_session(graph: bytes, *, threads: int = 1, gpu: bool = False) -> "InferenceSession":
    """A session that several threads may run at once. `threads=0` gives one run every core."""
    import onnxruntime

    if gpu and "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        raise UserError("This ONNX Runtime has no GPU provider. Install onnxruntime-gpu, or leave out --gpu.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    providers = ["CUDAExecutionProvider" if gpu else "CPUExecutionProvider"]
    try:
        return onnxruntime.InferenceSession(graph, options, providers=providers)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class
        raise UserError(f"ONNX Runtime cannot load the model: {error}") from error


def open_model(
    path: Path, card_type: type[CardT], *, threads: int = 1, gpu: bool = False
) -> ModelFile[CardT]:
    if not path.is_file():
        raise UserError(f"There is no model at {path}. Give the path of an .onnx file that `trainer` wrote.")
    graph = read_limited(path, MODEL_LIMIT_MB)
    try:
        session = open_session(graph, threads=threads, gpu=gpu)
        card = read_card(session.get_modelmeta().custom_metadata_map.get(CARD_KEY), card_type)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    return ModelFile(path, checksum(graph), card, session)


def read_card(text: str | None, card_type: type[CardT]) -> CardT:
    if text is None:
        raise UserError("the model has no card. `trainer patches adopt` gives your own classifier one.")
    try:
        found = Card.model_validate_json(text)
        wanted = card_type.model_fields["kind"].default
        if isinstance(wanted, str) and found.kind != wanted:
            raise UserError(f"it is a {found.kind} model, and this command needs a {wanted} model.")
        if found.format > CARD_FORMAT:
            raise UserError("a newer vergescan wrote this model. Upgrade vergescan.")
        return card_type.model_validate_json(text)
    except ValidationError as error:
        raise UserError(f"its card is damaged ({describe_invalid(error)}). Export it again.") from error
