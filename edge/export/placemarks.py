"""Stands for a site visit: KML for Google Earth and GPX waypoints for a handheld receiver."""

from dataclasses import dataclass
from pathlib import Path

from edge.export.markup import render
from edge.export.request import Exported, ExportRequest
from edge.export.stand_entries import current_entries
from edge.export.stand_table import table_of
from edge.findings.findings import Findings
from edge.findings.places import Place

LOOKALIKES = str.maketrans("<>", "\u2039\u203a")  # viewers take a name for HTML, even when it is escaped
SUMMARY = ("status", "change", "length_m", "side", "uncertainty_m", "grid_ref", "miles_chains", "note")


@dataclass(frozen=True)
class Placemark:
    name: str
    summary: list[str]
    place: Place
    cells: dict[str, str]


def write_placemarks(findings: Findings, request: ExportRequest, path: Path) -> Exported:
    entries = current_entries(findings, request.statuses)
    records = table_of(findings, entries, request.centreline).records()
    marks = [_mark(cells, entry.place) for entry, cells in zip(entries, records, strict=True) if entry.place]
    title = "Simulated stands" if findings.simulated else "Stands"
    path.write_bytes(render(f"stands.{request.format}", title=title, marks=marks))
    left = len(entries) - len(marks)
    return Exported(len(marks), (f"{left} with no position left out. CSV lists them.",) if left else ())


def _mark(cells: dict[str, str], place: Place) -> Placemark:
    name = f"{'SIMULATED ' * int(cells['simulated'])}{cells['species']} {cells['id'][:8]}"
    summary = [f"{key.replace('_', ' ')}: {cells[key]}" for key in SUMMARY if cells.get(key)]
    return Placemark(name.translate(LOOKALIKES), summary, place, cells)
