"""Vegetation indices as extra inputs. Each is a normalised difference, (a - b) / (a + b)."""

from edge.errors import UserError
from edge.spectral.wavelengths import Nanometres, nearest_band

INDICES_NM = {
    "ndvi": (800.0, 670.0),
    "gndvi": (800.0, 550.0),
    "ndre": (790.0, 720.0),
    "pri": (531.0, 570.0),
    "nwi": (970.0, 900.0),
}
SMALLEST_SUM = 1e-3  # keeps the quotient finite on black pixels


def index_bands(name: str, wavelengths_nm: Nanometres) -> tuple[int, int]:
    if name not in INDICES_NM:
        raise UserError(f"There is no vegetation index {name!r}. Choose from {', '.join(INDICES_NM)}.")
    first, second = (nearest_band(wavelengths_nm, nm, name.upper()) for nm in INDICES_NM[name])
    return first, second
