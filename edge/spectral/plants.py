"""Where the plants are, in cubes that show several pots."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from edge.errors import UserError
from edge.spectral.cube import Box
from edge.tables import Row, read_table

BOX_COLUMNS = ("x", "y", "width", "height")
MAX_PLANTS = 1_000
YES = ("1", "yes", "y", "true", "x")
NO = ("", "0", "no", "n", "false")


@dataclass(frozen=True)
class Plant:
    name: str
    box: Box
    is_control: bool = False


def read_plants(path: Path) -> list[Plant]:
    rows = read_table(path, ["plant", *BOX_COLUMNS])
    if not 0 < len(rows) <= MAX_PLANTS:
        raise UserError(f"{path} lists {len(rows):,} plants. List from 1 to {MAX_PLANTS:,}.")
    plants = [Plant(row["plant"], read_box(row), read_flag(row, "control")) for row in rows]
    name, count = Counter(plant.name for plant in plants).most_common(1)[0]
    if count > 1:
        raise UserError(f"{path} lists the plant {name!r} {count} times. Give each a name of its own.")
    for one, other in combinations(plants, 2):
        if _overlap(one.box, other.box):
            raise UserError(f"{path}: the boxes of {one.name} and {other.name} overlap. Shrink one.")
    return plants


def read_box(row: Row) -> Box:
    x, y, width, height = numbers = [row.number(column) for column in BOX_COLUMNS]
    if not (all(number.is_integer() for number in numbers) and min(x, y) >= 0 and min(width, height) > 0):
        raise UserError(f"{row.where}: x, y, width and height are whole pixels, from 0 at the top left.")
    return Box(*map(int, numbers))


def read_flag(row: Row, column: str) -> bool:
    if row[column].lower() not in YES + NO:
        raise UserError(f"{row.where}: {column} is {row[column]!r}. Write yes or no.")
    return row[column].lower() in YES


def _overlap(one: Box, other: Box) -> bool:
    return -other.width < other.x - one.x < one.width and -other.height < other.y - one.y < one.height
