"""The British National Grid, by Ordnance Survey's OSTN15 transformation."""

import numpy as np
import shapely
from convertbng.cutil import convert_bng, convert_lonlat

from edge.errors import UserError
from edge.geo.distance import Floats

LETTERS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"
# OSTN15 also gives numbers in Ireland and at Calais, where a British grid reference would be wrong.
BRITAIN = shapely.from_wkt(
    "POLYGON ((-7 49.7, -2 50.1, 1 50.7, 1.5 51, 2 51.6, 2 53, 0 61, -2 61, -6.5 59.3, -8.8 58.2, -8.8 57, "
    "-7 55.75, -6 55.37, -5.9 55.15, -5.3 54.65, -5.2 54.2, -5.4 53, -5.9 51.8, -7 50.2, -7 49.7))"
)


def to_grid(lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    """Eastings and northings; NaN outside Great Britain and the Isle of Man."""
    grid = np.full((2, len(lat)), np.nan)
    inside = shapely.contains_xy(BRITAIN, lon, lat)
    if inside.any():
        grid[:, inside] = convert_bng(lon[inside], lat[inside])
    return grid[0], grid[1]


def from_grid(easting: Floats, northing: Floats) -> tuple[Floats, Floats]:
    """Latitudes and longitudes; NaN off the grid."""
    lon, lat = convert_lonlat(np.ascontiguousarray(easting), np.ascontiguousarray(northing))
    return lat, lon


def on_grid(lon_lat: Floats) -> Floats:
    """Rows of longitude and latitude as rows of easting and northing, which must exist."""
    grid = np.column_stack(to_grid(lon_lat[:, 1], lon_lat[:, 0]))
    if (np.isnan(grid) & ~np.isnan(lon_lat)).any():
        raise UserError(
            "This survey leaves Great Britain, where the National Grid ends. Export it in WGS 84."
        )
    return grid


def grid_reference(easting: float, northing: float, figures: int = 10) -> str:
    """Of the square that holds the point, such as TQ3062478388; empty for NaN."""
    if np.isnan(easting):
        return ""
    (column, east_m), (row, north_m) = divmod(int(easting), 100_000), divmod(int(northing), 100_000)
    major = LETTERS[(3 - row // 5) * 5 + column // 5 + 2]
    minor = LETTERS[(4 - row % 5) * 5 + column % 5]
    return major + minor + f"{east_m:05d}"[: figures // 2] + f"{north_m:05d}"[: figures // 2]
