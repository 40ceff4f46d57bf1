import sys

import numpy as np
import openpyxl
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.commands import trainer
from support.cubes import write_pairs

from edge.errors import UserError
from trainer.thermal import grids
from trainer.thermal.pictures import Scale, read_thermal

CELSIUS = np.random.default_rng(0).uniform(19, 24, (5, 6)).round(1)


def as_text(values=CELSIUS, separator=",", mark=".", before="", cell="{:.2f}"):
    rows = (before + separator.join(cell.format(value).replace(".", mark) for value in row) for row in values)
    return "\n".join(rows) + "\n"


SAVED = {
    "bare": as_text(),
    "semicolons and decimal commas": "\ufeff" + as_text(separator=";", mark=",").replace("\n", ";\r\n"),
    "spaces": as_text(separator=" ", cell="{:.6e}"),
    "units in the cells": as_text(separator="\t", cell="{:.1f} °C"),
    "FLIR Tools": "File:,C:\\IR_0042.jpg\n\nParameters:,Emissivity:,0.95\n\nFrame 1" + as_text(before=","),
    "ResearchIR in kelvin": "Filename = a.seq\nUnits = Temperature (K)\n\n" + as_text(CELSIUS + 273.15),
    "Fahrenheit": "Units = Temperature (F)\n" + as_text(CELSIUS * 1.8 + 32),
    "numbered": ",0,1,2,3,4,5\n" + "".join(f"{n},{row}\n" for n, row in enumerate(as_text().split())),
    "a footer": as_text() + "\nExported by IRSoft\n",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_csv_grids_as_software_saves_them(tmp_path, text):
    (tmp_path / "heat.CSV").write_text(text, encoding="utf-8")
    np.testing.assert_allclose(read_thermal(tmp_path / "heat.CSV"), CELSIUS, atol=1e-3)


@given(
    shape=st.tuples(st.integers(3, 9), st.integers(4, 9)),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,"]),
    title=st.sampled_from(["", "Pot 5, day 3\n", "Emissivity;0,95\n\n"]),
)
def test_any_separator_and_title_give_the_same_grid(tmp_path_factory, shape, marks, title):
    values = np.random.default_rng(1).uniform(-5, 30, shape).round(2)
    path = tmp_path_factory.mktemp("grid") / "heat.csv"
    path.write_text(title + as_text(values, *marks))
    np.testing.assert_allclose(read_thermal(path), values, atol=1e-4)


def test_gaps_are_no_reading(tmp_path):
    (tmp_path / "heat.csv").write_text(",,,,20\n21,,nan,-9999,22\n21,22,23,24,25\n")
    gap = np.nan
    expected = [[gap, gap, gap, gap, 20], [21, gap, gap, gap, 22], [21, 22, 23, 24, 25]]
    np.testing.assert_array_equal(read_thermal(tmp_path / "heat.csv"), expected)


@pytest.mark.parametrize("titled", [False, True])
def test_xlsx_grids(tmp_path, titled):
    book = openpyxl.Workbook()
    sheet = book.create_sheet() if titled else book.active
    if titled:
        book.active.append(["Camera", "testo 885-2"])
        sheet.append(["Pot C5"])
        sheet.append([])
    for row in CELSIUS.tolist():
        sheet.append([None] * titled + row)
    book.save(tmp_path / "heat.xlsx")
    np.testing.assert_allclose(read_thermal(tmp_path / "heat.xlsx"), CELSIUS, atol=1e-4)


def test_tiffs_in_celsius_or_with_a_stated_scale(tmp_path):
    path, counts = tmp_path / "heat.tif", np.rint((CELSIUS + 273.15) * 100).astype("u2")
    tifffile.imwrite(path, CELSIUS)
    np.testing.assert_allclose(read_thermal(path), CELSIUS, atol=1e-4)
    Image.fromarray(counts).save(path, compression="tiff_lzw")
    np.testing.assert_allclose(read_thermal(path, Scale(0.01, -273.15)), CELSIUS, atol=1e-4)
    with pytest.raises(UserError, match="no scale"):
        read_thermal(path)
    gdal = '<Item sample="0" role="offset">-273.15</Item><Item sample="0" role="scale">0.01</Item>'
    tifffile.imwrite(path, counts, extratags=[(42112, "s", 0, f"<GDALMetadata>{gdal}</GDALMetadata>")])
    np.testing.assert_allclose(read_thermal(path), CELSIUS, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("heat.csv", as_text()[:-15], "line 5 has 4 values, not 6"),
        ("heat.csv", as_text().replace(f"{CELSIUS[2, 2]:.2f}", "hot"), "'hot' is not a temperature"),
        ("heat.csv", "".join(f"Frame {n}" + as_text(before=",") for n in (1, 2)), "line 6: a second frame"),
        ("heat.csv", as_text(CELSIUS * 1.8 + 32), "no leaf's temperature in °C"),
        ("heat.csv", "cube,thermal\n", "no grid of temperatures"),
        ("heat.xlsx", "text", "not an xlsx workbook"),
        ("heat.tif", "text", "not a readable TIFF"),
        ("heat.bmt", "text", "Export it as CSV"),
    ],
)
def test_a_bad_picture_is_refused_by_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=cause):
        read_thermal(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "cause"), [("a.jpg", "JPEG with no temperatures"), ("a.tif", "colour picture")]
)
def test_a_colour_picture_has_no_temperatures(tmp_path, name, cause):
    Image.new("RGB", (16, 16), "red").save(tmp_path / name)
    with pytest.raises(UserError, match=cause):
        read_thermal(tmp_path / name)


def test_a_grid_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(grids, "MAX_GRID_CELLS", 20)
    (tmp_path / "heat.csv").write_text(as_text())
    with pytest.raises(UserError, match="limit of 20 cells"):
        read_thermal(tmp_path / "heat.csv")


def test_a_flir_jpeg_names_the_extra_that_it_needs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "flyr", None)
    manifest = write_pairs(tmp_path)
    manifest.write_text(manifest.read_text().replace("1-0.csv", "a.jpg"))
    (tmp_path / "a.jpg").touch()
    assert "[flir]" in trainer("thermal", "fit", manifest, "--out", tmp_path / "m.onnx", ok=False).stderr


@pytest.mark.parametrize(
    ("name", "expected"),
    [("FLIR_test.jpg", (19.372, 23.075, 24.269)), ("FLIR2600.csv", (30.898, 35.475, 38.086))],
)
def test_real_flir_files(shared, name, expected):
    celsius = read_thermal(shared / "spectral/thermal" / name)
    assert celsius.shape == (480, 640)
    assert (celsius.min(), celsius.mean(dtype=float), celsius.max()) == pytest.approx(expected, abs=6e-4)
