"""A command line whose commands are imported only when run, and whose errors are printed in one place."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from edge.errors import UserError

EXTRAS = {
    "trainer": (
        "torch",
        "timm",
        "onnx",
        "sklearn",
        "matplotlib",
        "safetensors",
        "supervision",
        "scipy",
        "openpyxl",
        "tifffile",
        "httpx",
        "huggingface_hub",
        "yaml",
    ),
    "cluster": ("dask", "distributed"),
    "flir": ("flyr",),
}
CAPTURE_MODULES = ("gphoto2", "termios", "fcntl")


@dataclass(frozen=True)
class Command:
    function: str  # module:name
    summary: str


@dataclass(frozen=True)
class Group:
    summary: str
    commands: Mapping[str, "Command | Group"]


def build(group: Group) -> typer.Typer:
    class LazyGroup(TyperGroup):
        def __init__(self, **settings: Any) -> None:
            super().__init__(**settings)
            # Placeholders are enough for --help, which so imports no command.
            for name, entry in group.commands.items():
                self.add_command(TyperCommand(name=name, help=entry.summary))

        def resolve_command(self, ctx: Any, args: list[str]) -> Any:
            if args[0] in group.commands:
                self.add_command(load(group.commands[args[0]]), args[0])
            return super().resolve_command(ctx, args)

        def invoke(self, ctx: Any) -> Any:
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except (UserError, OSError, ModuleNotFoundError) as error:
                print(f"Error: {_explain(error)}", file=sys.stderr)
                raise typer.Exit(1) from error

    app = _typer(cls=LazyGroup, no_args_is_help=True)
    app.callback(help=group.summary)(lambda: None)
    return app


def load(entry: Command | Group) -> Any:
    """The runnable command of a table entry."""
    if isinstance(entry, Group):
        return typer.main.get_command(build(entry))
    module, name = entry.function.split(":")
    app = _typer()
    app.command()(getattr(import_module(module), name))
    return typer.main.get_command(app)


def _typer(**settings: Any) -> typer.Typer:
    return typer.Typer(
        add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, **settings
    )


def _explain(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError):
        for extra, modules in EXTRAS.items():
            if error.name in modules:
                return f"this needs {error.name}. Install vergescan with its [{extra}] extra."
        if error.name in CAPTURE_MODULES:
            return "capture needs gphoto2 on Linux or macOS. Import, scoring, review and export work here."
        raise error
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path, its permissions and the free space."
    return str(error)
