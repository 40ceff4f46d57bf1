"""`trainer gather`."""

import re
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.progress import progress_bars
from trainer.data.formats.table import CREDITS_FILE
from trainer.data.gather import gather_pictures
from trainer.data.gbif import API, Gbif


def gather(
    species: Annotated[str, typer.Argument(help='A scientific name, such as "Impatiens glandulifera".')],
    out: Annotated[
        Path | None, typer.Option(help="The folder to fill. By default, named after the species.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=20_000, help="Pictures of it, and of other plants.")] = 400,
    look_alike: Annotated[
        list[str] | None, typer.Option(help="A species to add to its relatives and common verge plants.")
    ] = None,
    country: Annotated[str | None, typer.Option(help="Only records from there, such as GB.")] = None,
    api: Annotated[str, typer.Option(help="GBIF's API, or a mirror of it.")] = API,
) -> None:
    """Fetch openly licensed pictures of a species and its look-alikes from GBIF, ready for `patches fit`."""
    out = out or Path(re.sub(r"\W+", "-", species.strip().lower()))
    with closing(Gbif(api, country)) as gbif, progress_bars() as progress:
        gathered = gather_pictures(gbif, species, look_alike or [], count, out, progress)
    print(f"{out} holds {gathered.species} pictures of {species} and {gathered.others} of other plants.")
    print(f"Keep {out / CREDITS_FILE} with them. Delete any that show no living plant, then run:")
    print(f"  trainer patches fit {out} --out model.onnx")
