"""The options and messages shared by the commands that read labelled sets."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from edge.errors import UserError
from trainer.data.labels import LabelledSet
from trainer.data.sets import read_sets
from trainer.outputs import check_page_name

DataArgument = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="Folders of labelled pictures, or reviewed surveys.")
]
SpeciesOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The one species of a set whose own label is missing or obscure."),
]
SynonymOption = Annotated[
    list[str] | None,
    typer.Option("--synonym", metavar="OLD=NEW", help="Rename a class; OLD=other makes it background."),
]
ReportOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE.html", help="Where to write the page. By default, in this folder."),
]


def report_path(given: Path | None, default_stem: str) -> Path:
    path = given or Path(f"{default_stem}.html")
    check_page_name(path)
    return path


def read_and_describe(
    paths: Sequence[Path], species: str | None = None, synonyms: Sequence[str] | None = None
) -> list[LabelledSet]:
    """Read the sets, and say on stderr how each was understood."""
    sets = read_sets(paths, species, parse_synonyms(synonyms))
    warn_and_describe(sets)
    return sets


def warn_and_describe(sets: Sequence[LabelledSet]) -> None:
    for each in sets:
        print(describe(each), file=sys.stderr)
        if each.problems:
            first = each.problems[0]
            print(
                f"  Faults: {len(each.problems)}. The first: {first.file} {first.text}. "
                f"`trainer patches check {each.root}` lists them.",
                file=sys.stderr,
            )


def describe(found: LabelledSet) -> str:
    counts = [
        f"{name} in {sum(picture.label(name).present for picture in found.pictures)}"
        for name in found.species
    ]
    renamed = "".join(f"; {old!r} is taken as {new}" for old, new in found.renamed.items())
    labelled = ", ".join(counts) or "no species labels"
    return f"{found.root}: {len(found.pictures)} pictures ({found.format}); {labelled}{renamed}."


def parse_synonyms(options: Sequence[str] | None) -> dict[str, str]:
    synonyms = {}
    for option in options or ():
        old, _, new = map(str.strip, option.partition("="))
        if not (old and new):
            raise UserError(f"--synonym {option!r} is not OLD=NEW. Write it like Duizendknoop=knotweed.")
        synonyms[old] = new
    return synonyms
