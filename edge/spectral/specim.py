"""A Specim IQ capture folder: reflectance in results/, counts and references in capture/."""

from pathlib import Path

from edge.errors import UserError
from edge.spectral.envi import find_beside

NOT_THE_SCENE = ("WHITEREF_", "DARKREF_", "WHITEDARKREF_", "REFLECTANCE_", ".")


def header_in(folder: Path) -> Path:
    """The camera's own reflectance if it made one, or else the counts."""
    headers = [
        header
        for place in (folder / "results", folder / "capture", folder)
        for header in sorted(place.glob("*.[hH][dD][rR]"))
    ]
    reflectance = [path for path in headers if path.name.upper().startswith("REFLECTANCE_")]
    counts = [path for path in headers if not path.name.upper().startswith(NOT_THE_SCENE)]
    found = reflectance or counts
    if len(found) != 1:
        raise UserError(
            f"{folder} holds {len(found)} cubes. A Specim IQ capture folder has one, as "
            "results/REFLECTANCE_NAME.hdr or capture/NAME.hdr. Name the cube files themselves."
        )
    return found[0]


def references_beside(data_path: Path) -> tuple[Path | None, Path | None]:
    """The white and the dark reference that Specim's software saves beside the counts."""
    return (
        find_beside(data_path, [f"WHITEREF_{data_path.stem}.hdr"]),
        find_beside(data_path, [f"DARKREF_{data_path.stem}.hdr"]),
    )
