"""A grid of temperatures in a CSV or xlsx file, among whatever else the camera's software wrote."""

import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from edge.files import refuse_over
from edge.tables import parse_number, read_lines

Line = tuple[int, list[str]]

GRID_LIMIT_MB = 60
UNPACKED_LIMIT_MB = 300
MAX_GRID_CELLS = 5_000_000
NARROWEST_GRID = 4
UNIT = re.compile(r"\s*[°º]\s*[CF]$")
NO_READING = ("", "-", "na", "n/a", "#n/a", "null")


@dataclass(frozen=True)
class Grid:
    values: NDArray[np.float64]
    caption: str  # the text above the grid and its first cells, where a unit may be stated


def read_csv_grid(path: Path) -> Grid:
    refuse_over(path, GRID_LIMIT_MB)
    return _grid(path, [(n, cells if len(cells) > 1 else cells[0].split()) for n, cells in read_lines(path)])


def read_xlsx_grid(path: Path) -> Grid:
    """From the first sheet that holds a grid."""
    import openpyxl  # slow to import

    refuse_over(path, GRID_LIMIT_MB)
    try:
        with path.open("rb") as file:
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > UNPACKED_LIMIT_MB * 1e6:
                raise UserError(f"{path} unpacks to over the limit of {UNPACKED_LIMIT_MB} MB.")
            lines: list[Line] = []
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
                lines = _sheet_lines(path, sheet.iter_rows(values_only=True))
                if any(_is_grid_row(cells) for _, cells in lines):
                    break
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise UserError(f"{path} is not an xlsx workbook, or is cut short. Export it again.") from error
    width = max((len(cells) for _, cells in lines), default=0)
    _refuse_large(path, width * len(lines))
    return _grid(path, [(number, cells + [""] * (width - len(cells))) for number, cells in lines])


def _sheet_lines(path: Path, rows: Iterable[Sequence[object]]) -> list[Line]:
    lines, count = [], 0
    for number, row in enumerate(rows, start=1):
        count += len(row)
        _refuse_large(path, count)
        cells = ["" if cell is None else str(cell).strip() for cell in row]
        if any(cells):
            lines.append((number, cells))
    return lines


def _refuse_large(path: Path, cells: int) -> None:
    if cells > MAX_GRID_CELLS:
        raise UserError(f"{path} is over the limit of {MAX_GRID_CELLS:,} cells. Export one frame.")


def _grid(path: Path, lines: list[Line]) -> Grid:
    first = next((at for at, (_, cells) in enumerate(lines) if _is_grid_row(cells)), None)
    if first is None:
        raise UserError(f"{path} holds no grid of temperatures. Export the picture's values, a cell a pixel.")
    last = next((at for at in range(len(lines) - 1, first, -1) if not _is_footer(lines[at][1])), first)
    body = _without_margins(_without_frame_label(path, lines[first : last + 1]))
    _refuse_large(path, len(body) * len(body[0][1]))
    values = np.array([_row(path, number, cells, len(body[0][1])) for number, cells in body])
    return Grid(_without_numbering(values), " ".join(" ".join(cells[:8]) for _, cells in lines[: first + 1]))


def _without_frame_label(path: Path, lines: list[Line]) -> list[Line]:
    """FLIR's software writes "Frame 1" before the first row, and an empty cell before the others."""
    number, (label, *rest) = lines[0]
    if not label.lower().startswith("frame"):
        return lines
    if again := next((n for n, cells in lines[1:] if cells[0]), None):
        raise UserError(f"{path}, line {again}: a second frame starts here. Export one frame.")
    return [(number, ["", *rest]), *lines[1:]]


def _without_margins(lines: list[Line]) -> list[Line]:
    """Drop the columns on either side that are empty in every row."""
    left = min(next(at for at, cell in enumerate(cells) if cell) for _, cells in lines)
    right = max(next(at for at in reversed(range(len(cells))) if cells[at]) for _, cells in lines)
    return [(number, cells[left : right + 1]) for number, cells in lines]


def _value(cell: str) -> float | None:
    try:
        return parse_number(UNIT.sub("", cell))
    except ValueError:
        return np.nan if cell.lower() in NO_READING else None


def _is_grid_row(cells: list[str]) -> bool:
    """Mostly numbers. A few will do if the rest are gaps, but not one alone at the start, like a title."""
    values = [_value(cell) for cell in cells[1:] if cell]
    numbers = len(values) - values.count(None)
    if numbers >= NARROWEST_GRID - 1:
        return numbers > 0.8 * len(values)
    return len(cells) >= NARROWEST_GRID and 0 < numbers == len(values) and _value(cells[0]) is not None


def _is_footer(cells: list[str]) -> bool:
    return _value(next(cell for cell in cells if cell)) is None


def _row(path: Path, number: int, cells: list[str], width: int) -> NDArray[np.float64]:
    if len(cells) != width:
        raise UserError(f"{path}, line {number} has {len(cells)} values, not {width}. Export the grid again.")
    try:
        return np.array([parse_number(cell) for cell in cells])
    except ValueError:  # the slower way, for gaps and units
        values = [_value(cell) for cell in cells]
    if None in values:
        raise UserError(f"{path}, line {number}: {cells[values.index(None)]!r} is not a temperature.")
    return np.array(values)


def _without_numbering(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Some programs number the columns in a first row, and the rows in a first column."""

    def counts_up(line: NDArray[np.float64]) -> bool:
        return len(line) >= NARROWEST_GRID - 1 and line[0] in (0, 1, 2) and bool(np.all(np.diff(line) == 1))

    return values[int(counts_up(values[0, 1:])) :, int(counts_up(values[1:, 0])) :]
