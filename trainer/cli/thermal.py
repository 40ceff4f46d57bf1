"""`trainer thermal`: fit a leaf temperature model, and explore masks and bands."""

import sys
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer
from pydantic import ValidationError

from edge.cli.progress import progress_bars
from edge.errors import UserError, describe_invalid
from edge.spectral.card import Architecture, Split, ThermalCard
from edge.spectral.wavelengths import spell, to_nanometres
from trainer.outputs import check_model_name, check_page_name
from trainer.thermal.fitting import Bands, Recipe, Selection
from trainer.thermal.indices import INDICES_NM
from trainer.thermal.manifest import read_manifest
from trainer.thermal.samples import SMOOTHINGS, load_dataset
from trainer.thermal.selection import PAPER_NM
from trainer.thermal.settings import Controls, Settings, read_settings, settings_path
from trainer.thermal.study import Study, outlook, run_study

Manifest = Annotated[
    Path,
    typer.Argument(metavar="PAIRS.csv", help="A table with the columns cube,thermal,day,plant[,points]."),
]


def fit(
    manifest: Manifest,
    out: Annotated[Path, typer.Option(help="The ONNX model to write.")],
    bands: Annotated[str, typer.Option(help="How many to choose, all, paper, or nm such as 682,820.")] = "8",
    select: Annotated[
        Selection, typer.Option(help="How to choose; correlation is the paper's way.")
    ] = "forward",
    model: Annotated[Architecture, typer.Option(help="linear is the single-layer perceptron.")] = "linear",
    index: Annotated[
        list[str] | None,
        typer.Option(help=f"A vegetation index to add: {', '.join(INDICES_NM)}. Repeatable."),
    ] = None,
    smooth: Annotated[
        Literal["auto", "1", "3", "5"],
        typer.Option(help="Side of the mean filter over each band; 1 is none."),
    ] = "auto",
    threshold: Annotated[float | None, typer.Option(help="Of the NDblue mask.  [default: 0.3]")] = None,
    band: Annotated[
        float | None, typer.Option(help="nm, for the a,b filter and one-band models.  [default: 820]")
    ] = None,
    above: Annotated[
        float | None, typer.Option(help="a: drop training pixels this far above the line, °C.")
    ] = None,
    below: Annotated[
        float | None, typer.Option(help="b: drop training pixels this far below it, °C.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML page of plots and maps.")] = None,
) -> None:
    """Fit leaf temperature to reflectance, and test it on held-out plants, regions and days.

    Settings saved by `trainer thermal explore` apply unless an option is given.
    """
    check_model_name(out)
    if report:
        check_page_name(report)
    entries = read_manifest(manifest)
    settings = _settings(manifest, threshold=threshold, band_nm=band, above_c=above, below_c=below)
    indices = tuple(dict.fromkeys(name.lower() for name in index or ()))
    smoothings = tuple(side for side in SMOOTHINGS if smooth in ("auto", str(side)))
    recipe = Recipe(model, _parse_bands(bands), select, indices, smoothings, settings.controls)
    with progress_bars() as progress:
        study = run_study(load_dataset(entries, settings, progress), recipe, progress)
    card = study.export(out)
    _print_study(study, card)
    print(f"Wrote {out}.")
    if report:
        from trainer.thermal.report import write_study  # matplotlib takes longer to import than a fit

        write_study(study, card, settings, report)
        print(f"Wrote {report}.")


def explore(
    manifest: Manifest,
    port: Annotated[int, typer.Option(help="0 takes any free port.")] = 0,
) -> None:
    """Try the mask, the band and the a,b filter in the browser, click point pairs, and save them for fit."""
    from edge.web.server import Server  # fit has no need of the web stack
    from trainer.thermal.explorer.app import explorer_app

    server = Server(explorer_app(manifest), port)
    print(f"The mask explorer is at {server.url} (Ctrl-C stops it).", flush=True)
    server.run()


def simulate(folder: Annotated[Path, typer.Argument(help="A new folder.")]) -> None:
    """Write a simulated drought experiment, to try fit and explore on."""
    from trainer.thermal.experiment import write_experiment

    print(f"Wrote simulated pairs, listed in {write_experiment(folder)}.")


def _settings(manifest: Path, **options: float | None) -> Settings:
    saved = read_settings(manifest)
    if settings_path(manifest).exists():
        print(f"Using the settings in {settings_path(manifest)}.")
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return saved.model_copy(update={"controls": Controls(**saved.controls.model_dump() | given)})
    except ValidationError as error:
        raise UserError(f"An option is out of range ({describe_invalid(error)}).") from error


def _parse_bands(text: str) -> Bands:
    if text.lower() == "all":
        return "all"
    if text.lower() == "paper":
        return PAPER_NM
    if text.isdecimal() and int(text) > 0:
        return int(text)
    try:
        return tuple(to_nanometres(map(float, text.split(",")), "--bands"))
    except (ValueError, UserError):
        raise UserError(f"--bands is {text!r}. Give a count, all, paper, or nm such as 682,820.") from None


def _print_study(study: Study, card: ThermalCard) -> None:
    for warning in study.warnings():
        print(f"Note: {warning}", file=sys.stderr)
    for picture in study.dataset.pictures:
        if picture.registration:
            print(f"Registered {picture.entry.name}: {picture.registration}.")
    print(f"Pairs: {card.pictures}. Days: {len(card.days)}. Plant pixels used: {card.pixels:,}.")
    inputs = ", ".join([spell(sorted(band.wavelength_nm for band in card.bands)), *card.indices])
    print(f"Model: {card.architecture}, on {inputs}, smoothed {card.smoothing}x{card.smoothing}.")
    print(f"\n{'Held-out RMSE, °C':<20}{'model':>7}{'mean':>8}{'per-day mean':>14}{'folds':>7}")
    scores = {score.split: score for score in card.scores}
    for split in get_args(Split):
        if score := scores.get(split):
            per_day = "-" if score.day_mean_rmse_c is None else f"{score.day_mean_rmse_c:.3f}"
            print(f"by {split:<17}{score.rmse_c:>7.3f}{score.mean_rmse_c:>8.3f}{per_day:>14}{score.folds:>7}")
        else:
            print(f"by {split:<19}not tested: there is only one {split}")
    print(f"\n{outlook(card)}")
