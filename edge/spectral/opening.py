"""From the path a user gives to a calibrated cube."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edge.errors import UserError
from edge.spectral import specim
from edge.spectral.calibration import Calibration, by_references, by_scale, holds_counts
from edge.spectral.cube import Box, Cube
from edge.spectral.envi import open_envi
from edge.spectral.npy import open_npy
from edge.spectral.stored import StoredCube


@dataclass(frozen=True)
class Companions:
    """Files that complete a cube: references for counts, wavelengths for a .npy file."""

    white: Path | None = None
    dark: Path | None = None
    wavelengths: Path | None = None


NO_COMPANIONS = Companions()


def open_cube(path: Path, companions: Companions = NO_COMPANIONS) -> Cube:
    stored = open_stored(path, companions.wavelengths)
    rows, columns, _ = stored.layout.shape
    return Cube(stored, _calibration(stored, companions), Box(0, 0, columns, rows))


def open_stored(path: Path, wavelengths: Path | None = None) -> StoredCube:
    if not path.exists():
        raise UserError(f"There is no cube at {path}. Check the path.")
    if path.is_dir():
        return open_envi(specim.header_in(path))
    if path.suffix.lower() == ".npy":
        return open_npy(path, wavelengths)
    return open_envi(path)


def identity(path: Path) -> Path:
    """The same for a cube's header, its data file and its capture folder."""
    with suppress(UserError):  # a cube that cannot be opened says why when it is read
        path = open_stored(path).path
    return path.parent.resolve() / path.name


def _calibration(cube: StoredCube, companions: Companions) -> Calibration:
    counts = holds_counts(cube)
    white_path, dark_path = companions.white, companions.dark
    if counts:
        white_beside, dark_beside = specim.references_beside(cube.path)
        white_path, dark_path = white_path or white_beside, dark_path or dark_beside
    if white_path and dark_path:
        white = open_stored(white_path, companions.wavelengths)
        if holds_counts(white) != counts:
            raise UserError(
                f"Only one of {cube.path} and the white reference {white.path} holds raw counts. "
                "Give references of the cube's own kind, and none with reflectance."
            )
        return by_references(cube, white, open_stored(dark_path, companions.wavelengths))
    if white_path or dark_path:
        missing = "dark" if white_path else "white"
        raise UserError(f"{cube.path} lacks its {missing} reference. Calibration needs both.")
    if counts:
        raise UserError(
            f"{cube.path} holds raw counts, not reflectance, and has no white and dark references. "
            "Give both (--white and --dark, or columns of those names in a manifest). If it is "
            "scaled reflectance, state that in its header: reflectance scale factor = 10000."
        )
    return by_scale(cube)
