"""The names that the trainer will write to. A slip must not cost a model or a label file."""

from pathlib import Path

from edge.errors import UserError


def check_model_name(path: Path) -> None:
    _check(path, "model file", (".onnx",))


def check_page_name(path: Path) -> None:
    _check(path, "page", (".html", ".htm"))


def _check(path: Path, kind: str, suffixes: tuple[str, ...]) -> None:
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UserError(f"{path} cannot be the {kind}. Give a name that ends in {suffixes[0]}.")
