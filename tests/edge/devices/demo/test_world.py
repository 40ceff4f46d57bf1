from datetime import UTC, datetime
from itertools import pairwise

import cv2
import numpy as np
import pynmea2
import pytest
from pycocotools.coco import COCO
from pyproj import Geod

from edge.devices.demo import drive, route
from edge.devices.demo.training_set import write_training_set
from edge.devices.demo.verge import BALSAM

WGS84 = Geod(ellps="WGS84")


def test_the_log_drives_at_the_speed_and_heading_that_it_states():
    log = route.nmea_log(datetime(2026, 7, 1, 23, 59, 30, tzinfo=UTC))
    fixes = [pynmea2.parse(line, check=True) for line in log.splitlines() if "RMC" in line]
    moving = [fix for fix in fixes if fix.spd_over_grnd]
    assert fixes[-1].datetime == datetime(2026, 7, 2, 0, 1, 8, tzinfo=UTC)
    for a, b in pairwise(moving):
        bearing, _, metres = WGS84.inv(a.longitude, a.latitude, b.longitude, b.latitude)
        assert metres == pytest.approx(a.spd_over_grnd * 1852 / 3600, abs=0.05)
        assert bearing == pytest.approx((a.true_course + b.true_course) / 2, abs=0.5)


def test_stands_are_on_the_left_verge():
    for stand in drive.STANDS:
        lane, place = route.point_at((stand.start_m + stand.end_m) / 2), drive.true_place(stand)
        bearing, _, metres = WGS84.inv(lane.lon, lane.lat, place.lon, place.lat)
        assert ((lane.heading_deg - bearing) % 360, metres) == pytest.approx((90, 7), abs=0.1)


def test_training_boxes_hold_the_pink_flowers_of_balsam(tmp_path):
    write_training_set(tmp_path, lanes=1)
    coco = COCO(tmp_path / "labels.json")
    inside = total = 0
    for image in coco.imgs.values():
        blue, green, red = cv2.split(cv2.imread(tmp_path / image["file_name"]).astype(np.int16))
        pink = (red - green > 80) & (blue - green > 40)
        total += pink.sum()
        for box in coco.loadAnns(coco.getAnnIds(image["id"], coco.getCatIds([BALSAM]))):
            x, y, width, height = box["bbox"]
            inside += pink[y : y + height, x : x + width].sum()
    assert inside > 0.95 * total > 1000
