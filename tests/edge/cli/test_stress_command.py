import csv
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import tifffile
from PIL import Image
from support.commands import edge
from support.cubes import NM, fit_model, square_plant, write_envi, write_pairs

from edge.spectral import cube as cubes


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fit_model(write_pairs(tmp_path_factory.mktemp("pairs")))


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pot(tmp_path):
    def write(name, leaf_c, nm=NM, gain=1):
        return write_envi(tmp_path / f"{name}.hdr", gain * square_plant(leaf_c, 99, nm=nm)[0], nm)

    return write


def table(folder="stress"):
    with open(f"{folder}/stress.csv", encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        return {row["plant"]: row for row in csv.DictReader(file)}


def calls():
    return {plant: row["call"] for plant, row in table().items()}


def test_the_demo_needs_no_data_and_no_torch():
    code = "import sys; sys.modules.update(torch=None, sklearn=None); from edge.cli.main import app; app()"
    run = subprocess.run([sys.executable, "-c", code, "stress", "--demo"], capture_output=True, check=True)
    assert b"SIMULATED" in run.stdout
    assert (calls()["watered"], calls()["dry"]) == ("not stressed", "stressed")
    assert table()["dry"]["simulated_model"] == "1"


def test_the_map_is_float32_celsius_and_nan_off_the_plant(model, pot):
    edge("stress", pot("fern", 21.2), "--model", model, "--out", "maps")
    found = tifffile.imread("maps/fern.tif")
    expected = np.full((24, 24), np.nan)
    expected[4:20, 4:20] = square_plant(21.2)[1][4:20, 4:20]
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, atol=0.03)
    assert Image.open("maps/fern.png").width == 640
    row = table("maps")["fern"]
    assert (row["pixels"], row["call"], row["difference_c"]) == ("256", "no call", "")
    assert "no control" in row["reason"]


def test_plants_are_called_against_a_control_that_is_also_listed(model, pot):
    control = pot("control", 21)
    cubes = [control, control.with_suffix(".raw"), pot("dry", 21.3), pot("wet", 21)]
    edge("stress", *cubes, "--control", control, "--model", model)
    assert calls() == {"control": "control", "dry": "stressed", "wet": "not stressed"}
    assert float(table()["dry"]["difference_c"]) == pytest.approx(0.3, abs=0.01)


def test_another_camera_gives_the_same_temperature(model, pot):
    edge("stress", pot("other", 21.2, np.arange(401.0, 1000, 3.7)), "--model", model)
    assert float(table()["other"]["mean_c"]) == pytest.approx(21.2, abs=0.02)


def test_a_camera_without_a_needed_band_is_refused_by_wavelength(model, pot, tmp_path):
    result = edge("stress", pot("short", 21, NM[NM < 750]), "--model", model, ok=False)
    assert "no band at" in result.stderr
    assert "820" in result.stderr
    assert not (tmp_path / "stress").exists()


def test_spectra_outside_the_training_range_get_no_call(model, pot):
    result = edge("stress", pot("lit", 21.3, gain=2), "--control", pot("control", 21), "--model", model)
    assert "°C from the controls: no call, as 100% of its spectra lie outside" in result.stdout


@pytest.mark.parametrize(
    ("pairs", "reason"),
    [({"days": [(1, 21)]}, "never tested on a held-out day"), ({"reversed_day": 3}, "no skill")],
)
def test_a_model_without_skill_on_held_out_days_makes_no_call(tmp_path, pot, pairs, reason):
    model = fit_model(write_pairs(tmp_path / "pairs", **pairs))
    edge("stress", pot("dry", 21.3), "--control", pot("control", 21), "--model", model)
    assert table()["dry"]["call"] == "no call"
    assert table()["dry"]["difference_c"]
    assert reason in table()["dry"]["reason"]


def test_a_per_day_model_needs_a_day_that_it_knows(tmp_path, pot):
    arguments = (
        "stress",
        pot("dry", 21.3),
        "--model",
        fit_model(write_pairs(tmp_path), "--model", "per-day"),
    )
    assert "--day" in edge(*arguments, ok=False).stderr
    assert "day 40 lies outside the training range, 1 to 3" in edge(*arguments, "--day", 40).stdout


def test_a_bad_cube_fails_the_command_but_not_the_other_cubes(model, pot):
    cut = pot("cut", 21).with_suffix(".raw")
    cut.write_bytes(cut.read_bytes()[:999])
    assert "cut short" in edge("stress", cut, pot("whole", 21), "--model", model, ok=False).stderr
    assert (table()["whole"]["pixels"], table()["cut"]["pixels"]) == ("256", "")


def test_a_bad_control_stops_the_run(model, pot, tmp_path):
    soil = write_envi(tmp_path / "soil.hdr", square_plant(21)[0][:4])
    assert (
        "is empty" in edge("stress", pot("dry", 21.3), "--control", soil, "--model", model, ok=False).stderr
    )
    assert not (tmp_path / "stress").exists()


def test_cubes_of_one_name_do_not_overwrite_each_other(model, pot):
    edge("stress", pot("monday/C5", 21), pot("friday/C5", 21.4), pot("=C6.1", 21), "--model", model)
    assert np.nanmean(tifffile.imread("stress/monday_C5.tif")) == pytest.approx(21, abs=0.02)
    assert np.nanmean(tifffile.imread("stress/friday_C5.tif")) == pytest.approx(21.4, abs=0.02)
    assert "'=C6.1" in table()


def test_numbered_data_files_are_different_cubes(model, pot):
    for number in (1, 2):
        header = pot(f"scan.00{number}", 21)
        header.with_suffix(".raw").rename(header.with_suffix(""))
    edge("stress", "scan.001", "scan.002", "--model", model)
    assert list(table()) == ["scan.001", "scan.002"]


def test_earlier_maps_are_replaced_but_a_measured_picture_is_not(model, pot, tmp_path):
    for leaf_c in (21, 21.4):
        edge("stress", pot("fern", leaf_c), "--model", model)
    assert np.nanmean(tifffile.imread("stress/fern.tif")) == pytest.approx(21.4, abs=0.02)
    tifffile.imwrite("fern.tif", np.full((4, 4), 19.0))
    assert "not replaced" in edge("stress", "fern.hdr", "--model", model, "--out", ".", ok=False).stderr
    assert tifffile.imread("fern.tif").mean() == 19


def test_a_tray_gives_a_row_for_each_pot_and_holds_its_own_control(model, tmp_path):
    tray = write_envi(tmp_path / "tray.hdr", np.hstack([square_plant(c)[0] for c in (21, 21.3, 21)]))
    boxes = tmp_path / "boxes.csv"
    boxes.write_text("Plant;X;Y;Width;Height;Control\nA;0;0;24;24;yes\nB;24;0;24;24;\nC;48;0;24;24;no\n")
    edge("stress", tray, "--model", model, "--plants", boxes)
    assert calls() == {"A": "control", "B": "stressed", "C": "not stressed"}
    assert np.isfinite(tifffile.imread("stress/tray.tif")).sum() == 3 * 256
    boxes.write_text("plant,x,y,width,height\nA,0,0,25,24\nB,24,0,24,24\n")
    assert "A and B overlap" in edge("stress", tray, "--model", model, "--plants", boxes, ok=False).stderr


def test_memory_follows_the_map_and_not_the_cube(model, tmp_path, monkeypatch):
    monkeypatch.setattr(cubes, "STRIP_VALUES", 50_000)
    values = np.tile(square_plant(21)[0], (30, 30, 1))
    cube = write_envi(tmp_path / "large.hdr", values, interleave="bip")
    tracemalloc.start()
    try:
        edge("stress", cube, "--model", model)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < values.nbytes / 5
