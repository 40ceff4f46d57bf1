"""A CSV of whole-picture labels: a column of class names, or a column of yes and no for each class."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.errors import UserError
from edge.tables import Row, parse_number, read_lines, read_table
from trainer.data.labels import ABSENT, NEGATIVE_CLASS, SOMEWHERE, LabelledPicture, LabelledSet, Problem
from trainer.data.listing import Listing, in_any_case
from trainer.data.naming import name_key

HABITATS_FILE = "habitats.csv"
CREDITS_FILE = "credits.csv"
_FILE_COLUMNS = ("file", "filename", "file_name", "image", "image_name", "picture", "photo", "path", "source")
_LABEL_COLUMNS = ("species", "label", "labels", "class", "classes", "choice", "category")
_YES, _NO = ("1", "yes", "y", "true", "present"), ("0", "no", "n", "false", "absent")
_ANSWERS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)

Said = dict[str, bool | None]
"""Whether a row finds each class that it names. None is a blank, which is unknown."""


def read_csv(listing: Listing) -> LabelledSet | None:
    tables = [
        p for p in listing.with_suffix(".csv", ".tsv") if p.name.lower() not in (HABITATS_FILE, CREDITS_FILE)
    ]
    rows = [
        (table, *row) for table in tables for row in _statements(_rows(table), listing.root.resolve().name)
    ]
    if not rows:
        return None
    said: dict[Path, Said] = defaultdict(dict)
    problems = []
    for table, row, classes in rows:
        path = listing.picture_named(row["file"], table)
        if path is None:
            problems.append(
                Problem(row["file"], f"is named in {row.where}, but no one picture has that name; left out")
            )
        elif all(answer is None for answer in classes.values()):
            problems.append(
                Problem(row["file"], f"has a blank label, where {NEGATIVE_CLASS!r} means no plant; left out")
            )
        else:
            _join(said[path], classes, row)
    named = {listing.picture_named(row["file"], table) for table, row, _ in rows}
    problems += [
        Problem(listing.name_of(p), "has no labels; left out") for p in listing.pictures if p not in named
    ]
    species = tuple(sorted({name for classes in said.values() for name in classes}))
    pictures = tuple(_picture(path, said[path], species) for path in sorted(said))
    return LabelledSet(
        listing.root, "CSV of whole-picture labels", species, pictures, problems=tuple(problems)
    )


def read_habitats(listing: Listing, labelled: Sequence[Path]) -> dict[Path, str]:
    """Each picture's habitat, from the set's habitats.csv if it has one."""
    table = in_any_case(listing.root / HABITATS_FILE)
    if not table.is_file():
        return {}
    pictures, habitats = Listing(listing.root, tuple(labelled)), {}
    for row in read_table(table, ["file", "habitat"], dict.fromkeys(_FILE_COLUMNS, "file")):
        path = pictures.picture_named(row["file"], table) or listing.picture_named(row["file"], table)
        if path is None:
            raise UserError(f"{row.where}: no one picture is called {row['file']!r}. Correct the name.")
        habitats[path] = row["habitat"].casefold()
    return habitats


def _rows(table: Path) -> list[Row]:
    """The rows of a table that has a column of file names."""
    for _, cells in read_lines(table):
        names = [name_key(cell).replace(" ", "_") for cell in cells]
        if column := next((name for name in _FILE_COLUMNS if name in names and len(names) > 1), None):
            return [row for row in read_table(table, ["file"], {column: "file"}) if row["file"]]
    return []


def _statements(rows: Sequence[Row], unnamed: str) -> Iterator[tuple[Row, Said]]:
    columns = list(
        dict.fromkeys(name for row in rows for name in row.cells if name not in ("", "file", "id"))
    )
    label = next((name for name in _LABEL_COLUMNS if name in columns), None)
    ticked = [name for name in columns if _holds_answers(rows, name)]
    if label and label not in ticked:
        for row in rows:
            answer = _answer(row, "present") if "present" in columns else True
            yield row, dict.fromkeys(_class_names(row[label]), answer)
    elif label or "present" in ticked:
        yield from ((row, {unnamed: _answer(row, label or "present")}) for row in rows)
    elif ticked:
        yield from ((row, {name.replace("_", " "): _answer(row, name) for name in ticked}) for row in rows)


def _holds_answers(rows: Sequence[Row], column: str) -> bool:
    """Mostly is enough, so that one slip is reported and does not turn the column into names."""
    cells = [row[column] for row in rows if row[column]]
    return 2 * sum(_plain(cell) in _ANSWERS for cell in cells) > len(cells)


def _answer(row: Row, column: str) -> bool | None:
    if row[column] and _plain(row[column]) not in _ANSWERS:
        raise UserError(
            f"{row.where}: {column} is {row[column]!r}. Write 1 or 0, or leave it blank if unknown."
        )
    return _ANSWERS.get(_plain(row[column]))


def _plain(cell: str) -> str:
    try:
        return f"{parse_number(cell):g}"
    except ValueError:
        return cell.casefold()


def _class_names(cell: str) -> list[str]:
    """One name or several, also as Label Studio's {"choices": ["a", "b"]}."""
    listed = re.sub(r'^\{"choices":|["\[\]{}]', "", cell)
    return [name.strip() for name in re.split(r"[;|,]", listed) if name.strip()]


def _join(said: Said, more: Said, row: Row) -> None:
    for name, answer in more.items():
        if {said.get(name), answer} == {True, False}:
            raise UserError(
                f"{row.where} contradicts an earlier row about {name} in {row['file']}. Remove one."
            )
        said[name] = said.get(name) if answer is None else answer


def _picture(path: Path, said: Said, species: Sequence[str]) -> LabelledPicture:
    answers = {name: said.get(name, False) for name in species}
    return LabelledPicture(
        path, {name: SOMEWHERE if yes else ABSENT for name, yes in answers.items() if yes is not None}
    )
