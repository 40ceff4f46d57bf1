"""`edge stress`: leaf temperature maps and a stress call, from hyperspectral cubes."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.progress import progress_bars
from edge.errors import UserError
from edge.modelfile import shipped_model
from edge.spectral.batch import TABLE, Batch, Result
from edge.spectral.model import ThermalModel
from edge.spectral.opening import Companions
from edge.spectral.plants import read_plants
from edge.spectral.simulation import write_demo_cubes

DEMO_MODEL = "thermal-simulated"


def stress(
    cubes: Annotated[
        list[Path] | None,
        typer.Argument(metavar="CUBE...", help="ENVI files, Specim IQ folders or .npy files."),
    ] = None,
    model: Annotated[Path | None, typer.Option(help="A model from `trainer thermal fit`.")] = None,
    out: Annotated[Path, typer.Option(help="Folder for NAME.tif, NAME.png and stress.csv.")] = Path("stress"),
    control: Annotated[
        list[Path] | None, typer.Option(help="A watered plant's cube from the same day. Repeat for more.")
    ] = None,
    plants: Annotated[
        Path | None, typer.Option(help="For several pots a cube: CSV of plant,x,y,width,height,control.")
    ] = None,
    white: Annotated[Path | None, typer.Option(help="White reference, for raw counts.")] = None,
    dark: Annotated[Path | None, typer.Option(help="Dark reference, for raw counts.")] = None,
    wavelengths: Annotated[Path | None, typer.Option(help="Band centres, for .npy cubes.")] = None,
    day: Annotated[float | None, typer.Option(help="The day number, for a per-day model.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Run on simulated plants, with no data.")] = False,
) -> None:
    """Predict leaf temperature from hyperspectral cubes, and call stress against same-day controls.

    The call is not validated on real plants.
    """
    if demo:
        if cubes or control:
            raise UserError("--demo makes its own cubes, and its model fits no real plant. Leave one out.")
        model = model or shipped_model(DEMO_MODEL)
        cubes, control = write_demo_cubes(out / "simulated-cubes")
    if not cubes or model is None:
        raise UserError("Give one or more cubes and --model FILE, or try --demo.")
    companions = Companions(white, dark, wavelengths)
    batch = Batch(ThermalModel(model, day), out, companions, read_plants(plants) if plants else ())
    with progress_bars() as progress:
        results = batch.run(cubes, control or [], progress)
    _report(batch, results)
    if failures := [result.call.reasons[0] for result in results if result.reading is None]:
        raise UserError("\n".join(failures))


def _report(batch: Batch, results: list[Result]) -> None:
    measured = [(result, result.reading) for result in results if result.reading]
    if not measured:
        return
    batch.write_table(results)
    for note in dict.fromkeys(note for result in results for note in result.notes):
        print(f"Note: {note}", file=sys.stderr)
    if batch.model.card.simulated:
        print("SIMULATED: this model was fitted on simulated plants, and says nothing about real ones.")
    for result, reading in measured:
        name = f"{result.plant} in {result.cube}" if batch.plants else result.plant
        print(f"{name}: {reading.mean_c:.2f} °C over {reading.pixels:,} pixels{_verdict(result)}")
    print(f"Wrote the maps and {TABLE} to {batch.out}. The stress call is not validated on real plants.")


def _verdict(result: Result) -> str:
    call = result.call
    margin = "" if call.margin_c is None else f" ± {call.margin_c:.2f}"
    difference = (
        "" if call.difference_c is None else f", {call.difference_c:+.2f}{margin} °C from the controls"
    )
    reasons = f", as {'; '.join(call.reasons)}" if call.reasons else ""
    return f"{difference}: {call.outcome}{reasons}"
