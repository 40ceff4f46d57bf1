"""CSV that both Excel and scripts read as it is."""

import re
from pathlib import Path

from edge.export.table import Table, chunks
from edge.tables import as_text

NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')  # some locales' Excel splits at a semicolon


def write_csv_table(table: Table, path: Path) -> None:
    columns = [column.formatted(_cell, "") for column in table.columns]
    # Excel needs a byte order mark to read UTF-8. Tables that scripts read have one only if they need it.
    plain = table.name != "stands" and all("".join(c.values).isascii() for c in columns)
    with path.open("w", encoding="utf-8" if plain else "utf-8-sig", newline="") as file:
        file.write(",".join(column.name for column in columns) + "\r\n")
        for rows in chunks(columns):
            file.write("\r\n".join(map(",".join, rows)) + "\r\n")


def _cell(text: str) -> str:
    text = as_text(text)
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text
