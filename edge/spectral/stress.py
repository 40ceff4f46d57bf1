"""The stress call: is a plant warmer than the watered controls of the same day?"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, stdev
from typing import Literal

from edge.rates import Z_95
from edge.spectral.card import ThermalCard
from edge.spectral.model import Reading

WARMING_C = 0.2  # of unwatered wheat after five days, six before it loses water
LEAST_IN_RANGE = 0.9

Outcome = Literal["stressed", "not stressed", "inconclusive", "no call", "control"]


@dataclass(frozen=True)
class Call:
    outcome: Outcome
    difference_c: float | None = None
    margin_c: float | None = None  # half the difference's 95% interval
    reasons: tuple[str, ...] = ()


def call_stress(plant: Reading, controls: Sequence[Reading], card: ThermalCard, day: float | None) -> Call:
    reasons = (*_doubt_cubes(plant, controls), *_doubt_model(card, day))
    if not controls:
        return Call("no call", reasons=reasons)
    means_c = [control.mean_c for control in controls]
    difference_c = plant.mean_c - fmean(means_c)
    if reasons or card.unseen_days is None:
        return Call("no call", difference_c, reasons=reasons)
    # Pixels share their plant's error, so their number says nothing: the unit is the plant.
    among_controls_c = Z_95 * stdev(means_c) if len(controls) > 1 else 0.0
    margin_c = max(card.unseen_days.plant_margin_c, among_controls_c) * sqrt(1 + 1 / len(controls))
    if difference_c >= WARMING_C and difference_c > margin_c:
        return Call("stressed", difference_c, margin_c)
    if difference_c + margin_c < WARMING_C:
        return Call("not stressed", difference_c, margin_c)
    doubt = "no warming" if difference_c >= WARMING_C else f"a warming of {WARMING_C} °C"
    return Call("inconclusive", difference_c, margin_c, (f"the interval includes {doubt}",))


def _doubt_cubes(plant: Reading, controls: Sequence[Reading]) -> list[str]:
    reasons = []
    if not controls:
        reasons.append("there is no control: give a watered plant of the same day with --control")
    for whose, readings in (("its", [plant]), ("a control's", controls)):
        least = min((reading.in_range for reading in readings), default=1.0)
        if least < LEAST_IN_RANGE:
            reasons.append(f"{1 - least:.0%} of {whose} spectra lie outside the training range")
    dates = sorted({reading.taken_on for reading in (plant, *controls) if reading.taken_on})
    if len(dates) > 1:
        reasons.append(f"the plant and its controls are not from the same day ({', '.join(dates)})")
    return reasons


def _doubt_model(card: ThermalCard, day: float | None) -> list[str]:
    reasons = [lack] if (lack := card.lack_of_skill()) else []
    if card.day_range and day is not None and not card.day_range[0] <= day <= card.day_range[1]:
        reasons.append("day {:g} lies outside the training range, {:g} to {:g}".format(day, *card.day_range))
    return reasons
