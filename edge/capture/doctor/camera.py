"""Checks of one camera."""

import re
import shutil
from collections.abc import Iterator
from math import radians, tan

from edge import pictures
from edge.capture.connection import LOW_BATTERY_PERCENT, battery_percent, set_up
from edge.capture.doctor.check import Check
from edge.capture.doctor.trial import Trial
from edge.capture.rig import CameraRig, Rig
from edge.capture.tally import ADVICE
from edge.devices.camera import Camera
from edge.pictures import is_raw
from edge.scoring.quality import BLURRED_BELOW, JUDGED_AT_PX, judge

SMEAR_SHARE = 1 / 300  # of the frame's width: about five of the pixels that a model sees
LAG_TOLERANCE_S = 0.05


def check_settings(camera: Camera, mount: CameraRig, rig: Rig) -> Iterator[Check]:
    body = camera.body
    yield Check("ok", "camera", f"{body.model}, serial {body.serial}, on {body.port}")
    yield from (Check("FAIL", "settings", refusal) for refusal in set_up(camera, mount))
    yield _focus(camera.setting("focusmode"))
    yield _shutter(camera.setting("shutterspeed"), mount, rig.top_speed_kmh)
    yield _battery(battery_percent(camera))
    if mount.bearing_deg is None:
        text = (
            "Not known, so plants are mapped on the track. Set bearing_deg in the rig, or start with --side."
        )
        yield Check("warn", "side", text)
    if mount.power_cycle and not shutil.which(mount.power_cycle[0]):
        yield Check("FAIL", "power cycle", f"There is no command {mount.power_cycle[0]}. Install it.")


def check_trial(trial: Trial, mount: CameraRig, rig: Rig) -> Iterator[Check]:
    yield _picture(trial)
    yield _lag(trial, mount)
    yield Check("ok", "frame rate", f"{trial.frames_a_second:.1f} frames a second at most")
    yield _spacing(trial, mount, rig)


def frames_a_second(trial: Trial, rig: Rig) -> float:
    """What the survey would shoot at top speed."""
    return min(trial.frames_a_second, rig.top_speed_kmh / 3.6 / _wanted_m(rig))


def shutter_s(text: str) -> float | None:
    """Bodies write `1/1000`, `0.0010s` or `0,5`. None for `auto` and `bulb`."""
    match = re.fullmatch(r"(\d+(?:[.,]\d+)?)(?:/([1-9]\d*))?\s*s?", text.strip())
    return None if match is None else float(match[1].replace(",", ".")) / int(match[2] or 1)


def _frame_length_m(mount: CameraRig) -> float:
    return 2 * mount.verge_distance_m * tan(radians(mount.field_of_view_deg) / 2)


def _wanted_m(rig: Rig) -> float:
    return rig.every.amount * (1 if rig.every.unit == "m" else rig.top_speed_kmh / 3.6)


def _focus(mode: str | None) -> Check:
    if mode is None:
        return Check("warn", "focus", "The camera does not tell. See that the lens is switched to MF.")
    if mode.lower().startswith(("manual", "mf")):
        return Check("ok", "focus", "manual")
    return Check(
        "FAIL", "focus", f"{mode}: autofocus is slow and can hang the camera. Switch the lens to MF."
    )


def _shutter(text: str | None, mount: CameraRig, speed_kmh: float) -> Check:
    longest_s = SMEAR_SHARE * _frame_length_m(mount) / (speed_kmh / 3.6)
    advice = f"Set 1/{1 / longest_s:.0f} s or faster, in M or shutter priority."
    time_s = shutter_s(text or "")
    if time_s is None:
        return Check("warn", "shutter", f"The camera gives no fixed shutter speed. {advice}")
    smear = f"{text} smears the verge by {time_s * speed_kmh / 3.6 * 1000:.0f} mm at {speed_kmh:g} km/h"
    if time_s <= longest_s:
        return Check("ok", "shutter", smear)
    return Check("warn" if mount.photo_dir else "FAIL", "shutter", f"{smear}. {advice}")


def _battery(percent: int | None) -> Check:
    if percent is None:
        return Check("warn", "battery", "The camera does not tell. Look at its display.")
    if percent <= LOW_BATTERY_PERCENT:
        return Check("FAIL", "battery", f"{percent}%. Change it, or use a mains adapter.")
    return Check("ok", "battery", f"{percent}%")


def _picture(trial: Trial) -> Check:
    file = trial.shots[0].files[0]
    try:
        look = judge(pictures.decode(file, (JUDGED_AT_PX, JUDGED_AT_PX)), pictures.read_header(file))
    except pictures.BadPictureError:
        return Check("FAIL", "test shot", f"It cannot be read. {ADVICE['unreadable']}")
    seen = f"{look.width}x{look.height}, sharpness {look.sharpness:.2f} (blurred is under {BLURRED_BELOW})"
    if look.condition != "good":
        return Check("FAIL", "test shot", f"{look.condition}: {seen}. {ADVICE[look.condition]}")
    if is_raw(file.name):
        return Check("warn", "test shot", f"{seen}. RAW only: its preview is scored. JPEG is much quicker.")
    return Check("ok", "test shot", seen)


def _lag(trial: Trial, mount: CameraRig) -> Check:
    measured = trial.lag_s()
    if measured is None:
        text = f"under {trial.longest_lag_s:.2f} s; the pictures' times tell no more"
        if mount.photo_dir or (mount.lag_s is not None and mount.lag_s <= trial.longest_lag_s):
            return Check("ok", "lag", text)
        return Check("warn", "lag", f"{text}. Time it as docs/rig.md says, and set lag_s.")
    lag_s, error_s = measured
    text = f"{lag_s:.2f} ± {error_s:.2f} s"
    if mount.lag_s is not None and abs(lag_s - mount.lag_s) <= error_s + LAG_TOLERANCE_S:
        return Check("ok", "lag", text)
    return Check("warn", "lag", f"{text}. Put lag_s = {lag_s:.2f} in the rig file.")


def _spacing(trial: Trial, mount: CameraRig, rig: Rig) -> Check:
    closest_m, wanted_m = rig.top_speed_kmh / 3.6 / trial.frames_a_second, _wanted_m(rig)
    share = min(1.0, _frame_length_m(mount) / max(closest_m, wanted_m))
    text = f"{closest_m:.1f} m at the closest at {rig.top_speed_kmh:g} km/h"
    pictured = f"Frames {_frame_length_m(mount):.1f} m long will picture {share:.0%} of the verge."
    if closest_m <= wanted_m:
        return Check("ok", "spacing", f"{text}. {pictured}")
    slower = (
        f"Stay under {wanted_m * trial.frames_a_second * 3.6:.0f} km/h, or shoot"
        if rig.every.unit == "m"
        else "Shoot"
    )
    advice = f"{slower} to the card and use `edge survey import`."
    return Check("warn", "spacing", f"{text}, so every {rig.every} is too often. {pictured} {advice}")
