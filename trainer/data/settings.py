"""`labels.toml`, in which a set says what its label files cannot."""

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from edge.errors import UserError, describe_invalid
from edge.tables import read_text
from trainer.data.listing import in_any_case

SETTINGS_FILE = "labels.toml"


class SetSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    species: str | None = None
    unboxed: Literal["clear", "unknown"] = "clear"
    sequence: bool = False
    credit: str = ""
    synonyms: dict[str, str] = {}


def read_settings(root: Path) -> SetSettings:
    path = in_any_case(root / SETTINGS_FILE)
    if not path.is_file():
        return SetSettings()
    try:
        return SetSettings.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}. Correct that line.") from error
    except ValidationError as error:
        keys = ", ".join(SetSettings.model_fields)
        raise UserError(f"{path}: {describe_invalid(error)}. The settings are {keys}.") from error
