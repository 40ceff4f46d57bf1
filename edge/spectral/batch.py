"""One day's cubes against their controls: a map for each cube and a row for each plant."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.errors import UserError
from edge.files import replacing
from edge.progress import Progress, silent
from edge.spectral.cube import Cube
from edge.spectral.maps import write_maps
from edge.spectral.mask import Plane
from edge.spectral.model import Reading, ThermalModel
from edge.spectral.names import map_names
from edge.spectral.opening import NO_COMPANIONS, Companions, open_cube
from edge.spectral.plants import Plant
from edge.spectral.stress import Call, call_stress
from edge.tables import write_csv

TABLE = "stress.csv"
COLUMNS = (
    *("cube", "plant", "pixels", "mean_c", "sd_c", "in_range"),
    *("difference_c", "margin_c", "call", "reason", "simulated_model"),
)


@dataclass(frozen=True)
class Result:
    cube: Path
    plant: str
    reading: Reading | None  # None if it could not be measured, for the reason in the call
    call: Call
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Batch:
    model: ThermalModel
    out: Path
    companions: Companions = NO_COMPANIONS
    plants: Sequence[Plant] = ()  # without any, a cube is one plant

    def run(
        self, cubes: Sequence[Path], controls: Sequence[Path], progress: Progress = silent
    ) -> list[Result]:
        """Controls come first. A bad control stops the run; another bad cube does not."""
        names = map_names([*controls, *cubes])
        shared: list[Reading] = []
        results: list[Result] = []
        for done, (path, name) in enumerate(names.items(), start=1):
            if path in controls:
                results += self._cube(path, name, None)
                shared = [result.reading for result in results if result.reading]
            else:
                try:
                    results += self._cube(path, name, shared)
                except UserError as error:
                    results.append(_failed(path, name, error))
            progress("Cubes", done, len(names))
        return results

    def _cube(self, path: Path, name: str, shared: Sequence[Reading] | None) -> list[Result]:
        """`shared` holds the control cubes' plants, and is None if this is one of those cubes."""
        cube = open_cube(path, self.companions)
        plants = self.plants or [Plant(name, cube.box)]
        celsius, readings, errors = self._measure(cube, path, plants)
        write_maps(celsius, self.out, name, self.model.card.simulated)
        controls = [*(shared or ()), *(readings[one] for one in readings if one.is_control)]
        results = []
        for plant in plants:
            if plant in errors:
                results.append(_failed(path, plant.name, errors[plant]))
                continue
            call = Call("control")
            if shared is not None and not plant.is_control:
                call = call_stress(readings[plant], controls, self.model.card, self.model.day)
            results.append(Result(path, plant.name, readings[plant], call, cube.stored.notes))
        return results

    def _measure(
        self, cube: Cube, path: Path, plants: Sequence[Plant]
    ) -> tuple[Plane, dict[Plant, Reading], dict[Plant, UserError]]:
        if not self.plants:
            celsius, reading = self.model.measure(cube, str(path))
            return celsius, {plants[0]: reading}, {}
        celsius = np.full(cube.shape, np.nan, np.float32)
        readings, errors = {}, {}
        for plant in plants:
            crop = cube.cropped(plant.box)
            try:
                part, readings[plant] = self.model.measure(crop, f"{plant.name} in {path}")
                celsius[plant.box.slices] = part
            except UserError as error:  # one empty pot does not spoil the tray
                errors[plant] = error
        if not readings:
            raise errors[plants[0]]
        return celsius, readings, errors

    def write_table(self, results: Sequence[Result]) -> None:
        rows = [[*_cells(result), int(self.model.card.simulated)] for result in results]
        with (
            replacing(self.out / TABLE) as partial,
            partial.open("w", encoding="utf-8-sig", newline="") as file,
        ):
            write_csv(file, COLUMNS, rows)


def _failed(path: Path, plant: str, error: UserError) -> Result:
    return Result(path, plant, None, Call("no call", reasons=(str(error),)))


def _cells(result: Result) -> list[object]:
    reading, call = result.reading, result.call
    measured = (reading.pixels, reading.mean_c, reading.sd_c, reading.in_range) if reading else (None,) * 4
    numbers = [None if n is None else round(n, 3) for n in (*measured, call.difference_c, call.margin_c)]
    return [str(result.cube), result.plant, *numbers, call.outcome, "; ".join(call.reasons)]
