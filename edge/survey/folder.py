"""A survey is one folder: survey.db, the camera's untouched files and the raw GPS log."""

import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from sqlite_utils import Database

from edge.errors import UserError
from edge.files import make_folder, sync_folder
from edge.survey.migrations import SCRIPTS, format_version, migrate
from edge.times import now_s

DATABASE = "survey.db"
FRAMES = "frames"
GPS = "gps"
MODELS = "models"
BUSY_TIMEOUT_S = 30


class Survey:
    """An open survey. Threads may share it: each gets its own connection."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._local = threading.local()

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not is_survey(folder):
            raise UserError(f"{folder} is not a survey: it has no {DATABASE}. Give a survey's folder.")
        return cls(folder)._prepared()

    @classmethod
    def open_or_create(cls, folder: Path) -> Self:
        try:
            make_folder(folder.resolve() / FRAMES)
        except OSError as error:
            raise UserError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from error
        survey = cls(folder)._prepared()
        sync_folder(survey.folder)
        return survey

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close this thread's connection. The next use opens another."""
        if db := vars(self._local).pop("db", None):
            db.close()

    @property
    def db(self) -> Database:
        if not hasattr(self._local, "db"):
            connection = sqlite3.connect(self.folder / DATABASE, timeout=BUSY_TIMEOUT_S, isolation_level=None)
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA foreign_keys = ON")
            self._local.db = Database(connection, execute_plugins=False)
        db: Database = self._local.db
        return db

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """One transaction, which may be nested. It takes the write lock first, so it cannot deadlock."""
        db = self.db
        if db.conn.in_transaction:
            yield db
            return
        db.conn.execute("BEGIN IMMEDIATE")
        try:
            yield db
            db.conn.commit()
        except BaseException:
            db.conn.rollback()
            raise

    def rows(self, sql: str, *values: object) -> list[Any]:
        """For this package's queries."""
        return self.db.conn.execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def insert(self, table: str, **columns: object) -> int:
        """Add a row and give its id. sqlite-utils' own insert inspects the schema on every call."""
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        with self.writing() as db:
            return db.conn.execute(sql, tuple(columns.values())).lastrowid or 0

    def file(self, relative: str) -> Path:
        """The file that a row names. A path that leads out of the folder is refused."""
        parts = relative.replace("\\", "/").split("/")
        if ".." in parts or not parts[0] or ":" in relative:
            raise UserError(f"{self.folder} names a file outside itself: {relative}. The survey is damaged.")
        return self.folder.joinpath(*parts)

    @property
    def uuid(self) -> str:
        return str(self.value("SELECT uuid FROM survey"))

    @property
    def name(self) -> str:
        return str(self.value("SELECT name FROM survey"))

    @property
    def simulated(self) -> bool:
        return bool(self.value("SELECT max(simulated) FROM runs"))

    def _prepared(self) -> Self:
        try:
            if format_version(self.db) != len(SCRIPTS):
                self.db.enable_wal()
                with self.writing() as db:
                    migrate(db)
                    if not self.rows("SELECT 1 FROM survey"):
                        self.insert(
                            "survey", uuid=str(uuid.uuid4()), name=self.folder.name, created_s=now_s()
                        )
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"Cannot open {self.folder / DATABASE}: {error}. Check that the folder can be written, "
                "or restore the file from a copy."
            ) from error
        return self


def is_survey(folder: Path) -> bool:
    return (folder / DATABASE).is_file()


def find_surveys(parent: Path) -> list[Path]:
    """The folder itself if it is a survey, else the surveys up to two levels below it."""
    if is_survey(parent):
        return [parent]
    return sorted(path.parent for depth in ("*", "*/*") for path in parent.glob(f"{depth}/{DATABASE}"))
