"""The track segments of a GPX file, read as a stream."""

from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

from edge.errors import UserError
from edge.geo.fix import Fix
from edge.tables import parse_number


def read_gpx(path: Path) -> list[list[Fix]]:
    """The timed points of each segment. A point whose receiver had no fix is left out."""
    segments: list[list[Fix]] = [[]]
    try:
        for _, element in ElementTree.iterparse(path):
            name = _name(element.tag)
            if name == "trkpt":
                segments[-1] += _fixes(path, element)
                element.clear()
            elif name in ("trkseg", "trk"):
                segments.append([])
                element.clear()
    except (ElementTree.ParseError, LookupError) as error:
        raise UserError(f"{path} is not whole GPX ({error}). Export the track again.") from None
    return [segment for segment in segments if segment]


def _fixes(path: Path, point: ElementTree.Element) -> list[Fix]:
    cells = {_name(child.tag): child.text.strip() for child in point.iter() if child.text}
    for key, value in point.items():
        cells[_name(key)] = value
    if not cells.get("time") or cells.get("fix", "").lower() == "none":
        return []
    try:
        moment = datetime.fromisoformat(cells["time"].upper())
        lat, lon = parse_number(cells.get("lat", "")), parse_number(cells.get("lon", ""))
        extras = [parse_number(cells[key]) if cells.get(key) else None for key in ("speed", "course", "hdop")]
        if not (abs(lat) <= 90 and abs(lon) <= 180):
            raise ValueError(f"{lat}, {lon} is not on the Earth")
    except ValueError as error:
        raise UserError(
            f"{path}: cannot read the point at {cells['time']} ({error}). "
            "GPX needs times like 2026-06-01T09:30:00Z and positions in decimal degrees."
        ) from None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)  # GPX defines a bare time as UTC
    return [Fix(moment.timestamp(), lat, lon, extras[0], extras[1], extras[2])] if lat or lon else []


@lru_cache(maxsize=256)
def _name(tag: str) -> str:
    return tag.rpartition("}")[2].lower()
