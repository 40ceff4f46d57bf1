import json

import numpy as np
import pyogrio.raw
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from edge.errors import UserError
from edge.export.centreline import miles_and_chains, parse_chainage
from edge.export.centreline_files import read_centreline

GEOD = Geod(ellps="WGS84")
LINE = [(-1.9, 52.5), (-1.89, 52.5), (-1.89, 52.51)]
LENGTH_M = GEOD.line_length(*zip(*LINE, strict=True))
FILES = {
    "plain.csv": "lat,lon\n52.5,-1.9\n52.5,-1.89\n52.5,-1.89\n52.51,-1.89\n",
    "excel.CSV": "\ufeffA38\r\n\r\nLongitude;Latitude\r\n-1,9;52,5\r\n-1,89;52,5\r\n-1,89;52,51\r\n;\r\n",
    "parts.geojson": json.dumps({"type": "MultiLineString", "coordinates": [LINE[:2], LINE[:0:-1]]}),
    "earth.kml": "<kml xmlns='http://www.opengis.net/kml/2.2'><Placemark><LineString><coordinates>\n"
    "-1.9,52.5,0 -1.89, 52.5,0\n-1.89,52.51,0</coordinates></LineString></Placemark></kml>",
    "route.gpx": "<gpx><rte>" + "".join(f"<rtept lon='{x}' lat='{y}'/>" for x, y in LINE) + "</rte></gpx>",
}


def read(tmp_path, name, content, start="0"):
    (tmp_path / name).write_bytes(content.encode())
    return read_centreline(tmp_path / name, start)


def write_layer(path, corners, crs):
    wkb = shapely.to_wkb([shapely.LineString(corners)])
    pyogrio.raw.write(path, wkb, [np.array([1])], ["n"], geometry_type="LineString", crs=crs)
    return path


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file_gives_the_same_line(tmp_path, name):
    line = read(tmp_path, name, FILES[name])
    assert list(zip(line.lon, line.lat, strict=True)) == LINE
    assert line.chainage_m[-1] == pytest.approx(LENGTH_M, abs=0.01)


@pytest.mark.parametrize("name", ["line.gpkg", "line.shp", "line.geojson"])
def test_a_line_on_the_national_grid_is_measured_on_the_grid(tmp_path, name):
    path = write_layer(tmp_path / name, [(530324.974, 177988.464), (530924.974, 178788.464)], "EPSG:27700")
    chainage_m, _ = read_centreline(path, "1+000").locate(
        np.array([51.4893656495]), np.array([-0.1199255718])
    )
    assert chainage_m == pytest.approx([1500], abs=0.05)  # Ordnance Survey's test point is its middle


def test_another_coordinate_system_is_refused(tmp_path):
    with pytest.raises(UserError, match="EPSG:32630"):
        read_centreline(write_layer(tmp_path / "utm.gpkg", [(5e5, 5e5), (5e5, 5.1e5)], "EPSG:32630"))


def test_a_files_own_chainages_are_kept_at_its_mileposts(tmp_path):
    line = read(
        tmp_path, "posts.csv", "E,N,Mileage\n400000,300000,2mi\n400800,300000,\n401600,300000,1mi 0ch\n"
    )
    assert line.chainage_m == pytest.approx(np.array([2, 1.5, 1]) * 1609.344)


@given(st.floats(1, 650), st.floats(-20, 20))
def test_chainage_and_offset_agree_with_geodesics(tmp_path_factory, along_m, right_m):
    line = read(tmp_path_factory.getbasetemp(), "plain.csv", FILES["plain.csv"])
    lon, lat, back = GEOD.fwd(*LINE[0], GEOD.inv(*LINE[0], *LINE[1])[0], along_m)
    lon, lat, _ = GEOD.fwd(lon, lat, back - 90, right_m)
    assert np.ravel(line.locate(np.array([lat]), np.array([lon]))) == pytest.approx(
        [along_m, right_m], abs=0.05
    )


def test_places_off_the_line_or_past_its_ends_have_no_chainage(tmp_path):
    line = read(tmp_path, "plain.csv", FILES["plain.csv"])
    assert np.isnan(line.locate(np.array([52.505, 52.5, np.nan]), np.array([-1.9, -1.9005, np.nan]))).all()


@pytest.mark.parametrize(
    ("written", "metres"),
    [
        ("1200", 1200),
        ("12 m", 12),
        ("1,2 KM", 1200),
        ("1+200.5", 1200.5),
        ("1m 40ch", 2414.016),
        ("1mi\xa040ch", 2414.016),
        ("2 miles", 3218.688),
    ],
)
def test_chainage_is_read_as_engineers_write_it(written, metres):
    assert parse_chainage(written) == pytest.approx(metres)


@given(st.integers(0, 40_000))
def test_miles_and_chains_read_back(chains):
    assert parse_chainage(miles_and_chains(chains * 66 * 0.3048)) == pytest.approx(chains * 66 * 0.3048)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "a,b\n1,2\n", "lat and lon"),
        ("a.csv", "lat,lon\n52,-1\n", "no line"),
        ("a.csv", "lat,lon\n52,-1\n52.01,west\n", "line 3"),
        ("a.csv", "lat,lon\n52,-1\n0,0\n", "not a line on the ground"),
        ("a.csv", "x,y,chainage\n400000,300000,0\n402000,300000,2\n", "give metres or a unit"),
        ("a.csv", "x;y;chainage\n400000;300000;0\n402000;300000;2,000\n", "thousands or decimals"),
        ("a.geojson", "[1, 2]", "not GeoJSON"),
        (
            "a.geojson",
            '{"type": "MultiLineString", "coordinates": [[[0,0],[0,1]], [[1,0],[1,1]]]}',
            "do not join",
        ),
        ("a.kml", "<kml>", "not whole"),
        ("a.gpkg", "<OGRVRTDataSource/>", "not the kind of file"),
        ("a.dwg", "", "cannot be a centreline"),
    ],
)
def test_a_bad_centreline_gets_a_message_that_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, name, content)
