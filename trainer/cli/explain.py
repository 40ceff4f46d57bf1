"""`trainer explain`"""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.progress import progress_bars
from edge.errors import UserError
from trainer.cli.sets import SpeciesOption, warn_and_describe
from trainer.data.labels import LabelledPicture, LabelledSet
from trainer.data.listing import list_set
from trainer.data.naming import name_key
from trainer.data.sets import read_set
from trainer.explain.explainers import open_explainer
from trainer.explain.masks import SOURCES_HELP, MaskSources
from trainer.explain.measures import HEADINGS, by_name, mean_measures
from trainer.explain.sheet import Job, explain_set, measured_count, write_sheet

UNUSUAL_PRINTED = 10


def explain(
    model: Annotated[
        Path, typer.Argument(help="A patch model (.onnx), or a classifier from `trainer rrr` (.safetensors).")
    ],
    data: Annotated[Path, typer.Argument(help="A folder of pictures, or a reviewed survey.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")] = Path("explained"),
    shown: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help="By default, each picture's own class.")
    ] = None,
    masks: Annotated[
        list[str] | None, typer.Option(help=f"{SOURCES_HELP} By default the set's boxes, if it has any.")
    ] = None,
    species: SpeciesOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Draw what a model looks at, measure it against masks, and rank the likely mislabels."""
    if out.resolve().is_relative_to(data.resolve()):
        raise UserError(f"Overlays in {out} would become part of the set. Give an --out outside {data}.")
    explainer = open_explainer(model)
    found = _read(data, species, explainer.classes)
    boxed = any(label.plants for picture in found.pictures for label in picture.labels.values())
    sources = MaskSources(masks or ["boxes"] * boxed, [found.root])
    with progress_bars() as progress:
        ranked = explain_set(Job(explainer, found, sources, out, shown), progress)
    write_sheet(ranked, f"What {model.name} looks at in {found.name}", out)

    explained = [each for each, _ in ranked]
    measured, means = measured_count(explained), by_name(mean_measures([each.measures for each in explained]))
    unusual = {each.name: odd.reason for each, odd in ranked[:UNUSUAL_PRINTED] if odd.reason}
    if as_json:
        print(json.dumps({"pictures": len(ranked), "measured": measured, **means, "unusual": unusual}))
        return
    if measured:
        pairs = zip(HEADINGS, means.values(), strict=True)
        figures = ", ".join(f"{heading} {value:.3f}" for heading, value in pairs if value is not None)
        print(f"Against the masks of {measured} pictures: {figures}")
    for name, reason in unusual.items():
        print(f"Unusual: {name} ({reason})")
    print(f"Explained {len(ranked)} pictures. Open {out / 'index.html'}")


def _read(data: Path, species: str | None, classes: list[str]) -> LabelledSet:
    """A folder that holds pictures and nothing else is explained without labels."""
    listing = list_set(data)
    if listing.pictures and listing.files == tuple(path for path in listing.pictures if path.parent == data):
        return LabelledSet(data, "no labels", (), tuple(LabelledPicture(path, {}) for path in listing.files))
    found = read_set(data, species)
    warn_and_describe([found])
    if found.species and not set(map(name_key, found.species)) & set(map(name_key, classes)):
        print(
            f"  The model knows {', '.join(classes)}, so these labels are not used to rank pictures. "
            "If they mean the same plant, name it with --species.",
            file=sys.stderr,
        )
    return found
