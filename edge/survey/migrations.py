"""Brings a survey's database up to date. A released file in schema/ never changes: add the next one."""

import sqlite3
from collections.abc import Iterator
from importlib import resources

from sqlite_utils import Database

from edge.errors import UserError

SCRIPTS = sorted(
    (
        script
        for script in (resources.files("edge.survey") / "schema").iterdir()
        if script.name.endswith(".sql")
    ),
    key=lambda script: script.name,
)


def format_version(db: Database) -> int:
    """The number of scripts applied."""
    return int(db.conn.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: Database) -> None:
    """Call inside a write transaction, so that a crash or a second process finds all of it or none."""
    version = format_version(db)
    if version > len(SCRIPTS):
        raise UserError("A newer vergescan wrote this survey. Upgrade vergescan to open it.")
    for script in SCRIPTS[version:]:
        for statement in _statements(script.read_text(encoding="utf-8")):
            db.conn.execute(statement)
    db.conn.execute(f"PRAGMA user_version = {len(SCRIPTS)}")


def _statements(script: str) -> Iterator[str]:
    # sqlite3's executescript would commit the transaction first.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
