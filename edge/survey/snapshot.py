"""A survey's database as one consistent file, and bringing an earlier copy up to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.errors import UserError
from edge.survey import review_merge
from edge.survey.folder import Survey

# The original is the authority on these. Rows of every other table are only ever added, on either side.
RECORDED = ("runs", "mounts", "fixes", "frames", "events", "tags")
LOOK = ("condition", "problem", "width", "height", "sharpness", "fingerprint")  # the copy may be ahead


def write_snapshot(survey: Survey, path: Path) -> None:
    """Also while the survey runs. The file has no write-ahead log beside it."""
    survey.rows("VACUUM INTO ?", str(path))


def refuse_if_diverged(copy: Survey, snapshot: Path) -> None:
    with _attached(copy, snapshot):
        for columns, table in (("path, frame", "files"), ("id, kind, origin", "runs"), ("*", "mounts")):
            if copy.rows(f"SELECT {columns} FROM main.{table} EXCEPT SELECT {columns} FROM original.{table}"):
                raise UserError(
                    f"{copy.folder} has frames or runs that the original lacks, so it is left as it is. "
                    "Offload to another folder."
                )


def merge_snapshot(copy: Survey, snapshot: Path) -> None:
    """In one transaction, so the copy may be open for review meanwhile."""
    with _attached(copy, snapshot), copy.writing():
        copy.rows("PRAGMA defer_foreign_keys = ON")
        for (table,) in copy.rows("SELECT name FROM main.sqlite_schema WHERE type = 'table'"):
            if table in RECORDED:
                _overwrite(copy, table)
            elif table not in ("survey", "actions", *review_merge.TABLES):
                copy.rows(f'INSERT OR IGNORE INTO main."{table}" SELECT * FROM original."{table}"')
        review_merge.merge_review(copy, "original")
        copy.rows("UPDATE main.survey SET model = ifnull(model, (SELECT model FROM original.survey))")


@contextmanager
def _attached(copy: Survey, snapshot: Path) -> Iterator[None]:
    copy.rows("ATTACH ? AS original", str(snapshot))
    try:
        yield
    finally:
        copy.rows("DETACH original")


def _overwrite(copy: Survey, table: str) -> None:
    columns = [column.name for column in copy.db[table].columns if column.name != "id"]
    changes = ", ".join(
        f"{name} = ifnull(excluded.{name}, {name})" if name in LOOK else f"{name} = excluded.{name}"
        for name in columns
    )
    copy.rows(
        f"INSERT INTO main.{table} SELECT * FROM original.{table} WHERE true "
        f"ON CONFLICT (id) DO UPDATE SET {changes}"
    )
