"""The one exception for trouble that a user can mend."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class UserError(Exception):
    """Its message names the cause and says what to do."""


def describe_invalid(error: "ValidationError") -> str:
    """Pydantic's findings as one line: `cameras.0.lag_s: Input should be a valid number`."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, found["loc"])), found["msg"]])) for found in error.errors()
    )
