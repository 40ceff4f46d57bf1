"""Band centres in nanometres, and finding one camera's bands in another's."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError

Nanometres = NDArray[np.float64]

SAME_BAND_NM = 0.05  # headers round their wavelengths
NEAR_BAND_NM = 3.0  # about one band of a field camera
WIDEST_GAP_NM = 15.0  # across more, a straight line misses the bend of the red edge
NOMINAL_REACH_NM = 20.0
LIGHT_NM = (200.0, 20_000.0)


def to_nanometres(values: Iterable[float], source: str) -> Nanometres:
    """Take micrometres or nanometres. Light's ranges in the two units do not overlap."""
    listed = np.fromiter(values, dtype=np.float64)
    for nm in (listed, listed * 1000):
        if nm.size and np.all((nm >= LIGHT_NM[0]) & (nm <= LIGHT_NM[1])):
            return nm
    raise UserError(
        f"{source}: the wavelengths are neither nanometres nor micrometres of light. "
        "List the centre of each band, such as 397.32, 400.20 and so on."
    )


def spell(wavelengths_nm: Iterable[float]) -> str:
    names = [f"{nm:.0f}" for nm in wavelengths_nm]
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return f"{', '.join(names[:12])} nm{more}"


def nearest_band(available_nm: Nanometres, nominal_nm: float, purpose: str) -> int:
    """The band that stands for a nominal wavelength, such as an index's 670 nm."""
    band = int(np.abs(available_nm - nominal_nm).argmin())
    if not abs(available_nm[band] - nominal_nm) <= NOMINAL_REACH_NM:
        raise UserError(
            f"There is no band near {nominal_nm:.0f} nm, which {purpose} needs. "
            f"The cubes cover {available_nm.min():.0f} to {available_nm.max():.0f} nm."
        )
    return band


@dataclass(frozen=True)
class BandMatch:
    """Each wanted wavelength as a blend of two stored bands, which may be the same one."""

    below: NDArray[np.intp]
    above: NDArray[np.intp]
    share_above: NDArray[np.float32]
    found: NDArray[np.bool_]


def match_bands(stored_nm: Nanometres, good: NDArray[np.bool_], wanted_nm: Nanometres) -> BandMatch:
    bands = np.flatnonzero(good)
    bands = bands[np.argsort(stored_nm[bands])]
    position = np.searchsorted(stored_nm[bands], wanted_nm)
    below = bands[np.clip(position - 1, 0, len(bands) - 1)]
    above = bands[np.clip(position, 0, len(bands) - 1)]
    to_below = np.abs(wanted_nm - stored_nm[below])
    to_above = np.abs(wanted_nm - stored_nm[above])
    nearest = np.where(to_below <= to_above, below, above)
    distance = np.minimum(to_below, to_above)
    gap = stored_nm[above] - stored_nm[below]
    blended = (distance > SAME_BAND_NM) & (gap > 0) & (gap <= WIDEST_GAP_NM)
    share = np.divide(to_below, gap, out=np.zeros_like(gap), where=blended)
    return BandMatch(
        below=np.where(blended, below, nearest),
        above=np.where(blended, above, nearest),
        share_above=share.astype(np.float32),
        found=blended | (distance <= NEAR_BAND_NM),
    )
