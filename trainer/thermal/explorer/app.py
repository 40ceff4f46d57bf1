"""The explorer's routes. A pair is named by its place in the manifest, never by a path."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from fastapi import FastAPI
from pydantic import BaseModel, NonNegativeInt

from edge.errors import UserError
from edge.spectral.cube import Box
from edge.spectral.drawing import colour_scale, false_colour
from edge.web.server import create_app
from trainer.thermal.explorer.panels import Panels, draw_panels, panel_uri
from trainer.thermal.explorer.scene import Scene, load_scene
from trainer.thermal.manifest import Entry, read_manifest
from trainer.thermal.pairs import points_of
from trainer.thermal.registration import PointPair, overlay, register
from trainer.thermal.settings import Controls, Settings, read_settings, settings_path, write_settings

STATIC = Path(__file__).parent / "static"
SCENES_KEPT = 16
Points = tuple[PointPair, ...]


class View(BaseModel, allow_inf_nan=False):
    pair: NonNegativeInt
    controls: Controls = Controls()
    points: Points | None = None  # clicked, and not saved yet


class Choices(BaseModel, allow_inf_nan=False):
    controls: Controls
    points: dict[NonNegativeInt, Points]


@dataclass(frozen=True)
class Overview:
    manifest: str
    simulated: bool
    pairs: list[tuple[str, str]]  # day, plant
    controls: Controls


@dataclass(frozen=True)
class Pictures:
    wavelengths_nm: list[float]
    cube: str
    box: Box
    thermal: str
    thermal_box: Box
    points: Points


@dataclass(frozen=True)
class Overlay:
    picture: str
    summary: str
    errors_px: list[float]


class Explorer:
    def __init__(self, manifest: Path) -> None:
        self._manifest = manifest
        self._entries = read_manifest(manifest)
        self._settings = read_settings(manifest)
        self._load = lru_cache(SCENES_KEPT)(load_scene)
        self._saving = threading.Lock()

    def overview(self) -> Overview:
        pairs = [(entry.day, entry.plant) for entry in self._entries]
        simulated = any(entry.simulated for entry in self._entries)
        return Overview(self._manifest.name, simulated, pairs, self._settings.controls)

    def pictures(self, pair: int) -> Pictures:
        scene = self._scene(pair)
        rows, columns = scene.thermal.shape
        return Pictures(
            wavelengths_nm=scene.cube.wavelengths_nm.tolist(),
            cube=panel_uri(scene.composite),
            box=scene.cube.box,
            thermal=panel_uri(false_colour(scene.thermal, colour_scale(scene.thermal))),
            thermal_box=Box(0, 0, columns, rows),
            points=points_of(scene.entry, self._settings) or (),
        )

    def panels(self, view: View) -> Panels:
        scene = self._scene(view.pair)
        return draw_panels(scene, scene.pair(self._points(view)).celsius, view.controls)

    def overlay(self, view: View) -> Overlay:
        scene = self._scene(view.pair)
        pair = scene.pair(self._points(view))
        picture = panel_uri(overlay(scene.composite, pair.celsius))
        if pair.registration is None:
            return Overlay(picture, "no point pairs: taken as already registered", [])
        return Overlay(picture, str(pair.registration), pair.registration.errors_px.tolist())

    def save(self, choices: Choices) -> str:
        """Returns the file's name. Points that `fit` would refuse are refused here."""
        clicked = {self._entry(pair): points for pair, points in choices.points.items()}
        for entry, points in clicked.items():
            if points:
                register(points, entry.name)
        with self._saving:
            saved = read_settings(self._manifest)
            merged = saved.points | {entry.key: points for entry, points in clicked.items()}
            kept = {key: points for key, points in merged.items() if points}
            settings = Settings(controls=choices.controls, points=kept)
            write_settings(settings, self._manifest)
            self._settings = settings
        return settings_path(self._manifest).name

    def _points(self, view: View) -> Points | None:
        if view.points is None:
            return points_of(self._entry(view.pair), self._settings)
        return view.points or points_of(self._entry(view.pair), Settings())

    def _entry(self, pair: int) -> Entry:
        if not 0 <= pair < len(self._entries):
            raise UserError(f"The manifest has no pair number {pair}. Reload the page.")
        return self._entries[pair]

    def _scene(self, pair: int) -> Scene:
        return self._load(self._entry(pair))


def explorer_app(manifest: Path) -> FastAPI:
    explorer = Explorer(manifest)
    app = create_app(STATIC)
    app.get("/api/overview")(explorer.overview)
    app.get("/api/pictures")(explorer.pictures)
    app.post("/api/panels")(explorer.panels)
    app.post("/api/overlay")(explorer.overlay)
    app.post("/api/save")(explorer.save)
    return app
