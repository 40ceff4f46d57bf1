"""Chainage: distance along the authority's own centreline, in metres or in miles and chains."""

import re
from dataclasses import dataclass

import numpy as np
import shapely

from edge.errors import UserError
from edge.geo.distance import Floats, metres_per_degree, offset_m
from edge.tables import parse_number

CHAIN_M = 20.1168
MILE_CHAINS = 80
FURTHEST_M = 100.0  # a place further from the line is on another road, and has no chainage
PAST_END_M = 10.0
DISTANCE = r"(\d+(?:[.,]\d+)?)"


@dataclass(frozen=True)
class Centreline:
    lat: Floats
    lon: Floats
    chainage_m: Floats  # at each corner

    def locate(self, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
        """Each place's chainage, and its metres to the right of rising chainage. NaN away from the line."""
        scale = np.array(metres_per_degree(self.lat.mean()))
        corners = np.column_stack([self.lon, self.lat]) * scale
        legs = shapely.STRtree(shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1)))
        placed = np.flatnonzero(~np.isnan(lat))
        places = shapely.points(np.column_stack([lon, lat])[placed] * scale)
        near, leg = legs.query_nearest(places, max_distance=FURTHEST_M, all_matches=False)
        near = placed[near]
        ahead = np.array(offset_m(self.lat[leg], self.lon[leg], self.lat[leg + 1], self.lon[leg + 1]))
        aside = np.array(offset_m(self.lat[leg], self.lon[leg], lat[near], lon[near]))
        length_m = np.hypot(*ahead)
        along_m = (ahead * aside).sum(axis=0) / length_m
        share = np.clip(along_m / length_m, 0, 1)
        rise_m = np.diff(self.chainage_m)[leg]
        side = np.sign((aside[0] * ahead[1] - aside[1] * ahead[0]) * rise_m)
        found = np.full((2, len(lat)), np.nan)
        found[:, near] = self.chainage_m[leg] + share * rise_m, side * np.hypot(*(aside - share * ahead))
        before = (leg == 0) & (along_m < -PAST_END_M)
        beyond = (leg == len(self.lat) - 2) & (along_m > length_m + PAST_END_M)
        found[:, near[before | beyond]] = np.nan
        return found[0], found[1]


def miles_and_chains(chainage_m: float) -> str:
    """To the nearest chain, such as `12mi 34ch`; empty for NaN."""
    if np.isnan(chainage_m):
        return ""
    miles, chains = divmod(round(abs(chainage_m) / CHAIN_M), MILE_CHAINS)
    return f"{'minus ' * (chainage_m < -CHAIN_M / 2)}{miles}mi {chains:02d}ch"


def parse_chainage(written: str) -> float:
    """Metres from `1200`, `1200m`, `1.2km`, `1+200` or `12mi 34ch`."""
    text = " ".join(written.lower().split())
    if re.search(r"(?<!\d)[1-9]\d{0,2},\d{3}(?!\d)", text):
        raise UserError(
            f"The comma in the chainage {written!r} could mark thousands or decimals. Leave it out."
        )
    if found := re.fullmatch(rf"{DISTANCE} *(m|km)?", text):
        return parse_number(found[1]) * (1000 if found[2] == "km" else 1)
    if found := re.fullmatch(r"(\d+) *\+ *(\d{3}(?:[.,]\d+)?)", text):
        return int(found[1]) * 1000 + parse_number(found[2])
    if found := re.fullmatch(rf"{DISTANCE} *(?:mi|miles?|m)(?: *{DISTANCE} *(?:ch|chains?|c))?", text):
        return (parse_number(found[1]) * MILE_CHAINS + parse_number(found[2] or "0")) * CHAIN_M
    raise UserError(f"{written!r} is not a chainage. Write it like 1200, 1.2km, 1+200 or 12mi 34ch.")
