"""The manifest: a row for each pair of a cube and its thermal picture."""

import re
from dataclasses import dataclass
from pathlib import Path

from edge.errors import UserError
from edge.spectral.cube import Box
from edge.spectral.envi import without_time
from edge.spectral.opening import Companions, identity
from edge.spectral.plants import BOX_COLUMNS, read_box, read_flag
from edge.tables import Row, parse_number, read_table
from trainer.thermal.pictures import Scale

REQUIRED = ("cube", "thermal", "day", "plant")
MAX_PAIRS = 1_000


@dataclass(frozen=True)
class Entry:
    key: str  # the row's own words, which stay the same when the folder moves
    cube: Path
    thermal: Path
    day: str
    plant: str
    points: Path | None  # without any, the pair is already registered
    companions: Companions
    scale: Scale | None
    box: Box | None
    simulated: bool

    @property
    def name(self) -> str:
        return f"{self.plant} on day {self.day}"


def read_manifest(path: Path) -> list[Entry]:
    rows = read_table(path, REQUIRED)
    if not 0 < len(rows) <= MAX_PAIRS:
        raise UserError(f"{path} lists {len(rows):,} pairs. List from 1 to {MAX_PAIRS:,}.")
    spellings: dict[str, str] = {}
    entries: dict[tuple[Path, Box | None], Entry] = {}
    for row in rows:
        entry = _entry(row, path.parent, spellings)
        if entries.setdefault((identity(entry.cube), entry.box), entry) is not entry:
            raise UserError(
                f"{row.where} repeats the cube {row['cube']}, which would be tested on itself. Remove the "
                "row, or give each pot in the cube its own x, y, width and height."
            )
    _refuse_mixed_dates(path, [entry.day for entry in entries.values()])
    return list(entries.values())


def _refuse_mixed_dates(path: Path, days: list[str]) -> None:
    """A date is only a name here, so one day spelled two ways would be held out against itself."""
    dates = (day for day in days if re.search(r"\d\W.*\d", day) and day_number(day) is None)
    by_form = list({re.sub(r"\w+", "", day): day for day in dates}.values())
    if len(by_form) > 1:
        raise UserError(f"{path} spells dates in two ways, {by_form[0]} and {by_form[1]}. Keep to one.")


def day_number(day: str) -> float | None:
    found = re.fullmatch(r"(?:d|day)?[\s_]*(\d{1,4}(?:[.,]\d+)?)", day, re.IGNORECASE)
    return parse_number(found[1]) if found else None


def _entry(row: Row, folder: Path, spellings: dict[str, str]) -> Entry:
    """`spellings` keeps the first spelling of each name, so that C5 and c5 are one plant."""

    def file(column: str) -> Path | None:
        return folder / row[column].replace("\\", "/") if row[column] else None

    def label(text: str) -> str:
        return spellings.setdefault(" ".join(text.casefold().split()), text)

    cube, thermal = file("cube"), file("thermal")
    if not (cube and thermal and row["day"] and row["plant"]):
        empty = next(column for column in REQUIRED if not row[column])
        raise UserError(f"{row.where} has no {empty}. Each pair needs {', '.join(REQUIRED)}.")
    number = day_number(row["day"])
    day = label(without_time(row["day"])) if number is None else f"{number:g}"
    return Entry(
        key=" | ".join([row["cube"], row["thermal"], row["plant"]]),
        cube=cube,
        thermal=thermal,
        day=day,
        plant=label(row["plant"]),
        points=file("points"),
        companions=Companions(file("white"), file("dark"), file("wavelengths")),
        scale=_scale(row),
        box=read_box(row) if any(row[column] for column in BOX_COLUMNS) else None,
        simulated=read_flag(row, "simulated"),
    )


def _scale(row: Row) -> Scale | None:
    if not (row["scale"] or row["offset"]):
        return None
    return Scale(row.number("scale") if row["scale"] else 1.0, row.number("offset") if row["offset"] else 0.0)
