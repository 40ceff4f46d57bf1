"""Where an export goes: never over a survey's own files, and never half written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.errors import UserError
from edge.files import make_folder, replacing
from edge.findings.findings import Findings
from edge.survey.folder import DATABASE, FRAMES, GPS, MODELS

SHAPEFILE_INDEXES = (".qix", ".sbn", ".sbx")  # a GIS adds these, and they are wrong for a new file


@contextmanager
def staged(findings: Findings, out: Path) -> Iterator[Path]:
    """A path of the same name in an empty folder. What is written there moves beside `out` on success."""
    out = out.resolve()
    owned = [source.survey.folder / name for source in findings.sources for name in (FRAMES, GPS, MODELS)]
    if out.name.lower().startswith(DATABASE) or any(map(out.is_relative_to, owned)):
        raise UserError(f"{out} is among a survey's own files. Choose another place for the export.")
    if out.exists() and not out.is_file():
        raise UserError(f"{out} is not a plain file. Give the name of the file to write.")
    try:
        make_folder(out.parent)
        scratch = TemporaryDirectory(prefix=".export-", dir=out.parent)
    except OSError as error:
        raise UserError(f"Cannot write to {out.parent}: {error.strerror}. Choose another folder.") from error
    with scratch as folder:
        yield Path(folder, out.name)
        for written in Path(folder).iterdir():
            with replacing(out.with_name(written.name)) as partial:
                written.replace(partial)
            for suffix in SHAPEFILE_INDEXES if written.suffix == ".shp" else ():
                out.with_name(written.stem + suffix).unlink(missing_ok=True)
