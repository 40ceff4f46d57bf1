"""The whole examination: each camera, then the GPS, the disk, the model and the computer."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from edge.capture import siren
from edge.capture.clock import Clock
from edge.capture.connection import open_patiently, opener_for
from edge.capture.doctor.camera import check_settings, check_trial, frames_a_second
from edge.capture.doctor.check import Check
from edge.capture.doctor.trial import run_trial
from edge.capture.rig import CameraRig, Rig
from edge.capture.storage import refuse_unmounted
from edge.capture.vitals import Vitals, read_vitals
from edge.devices.camera import CameraError
from edge.devices.gps import open_gps
from edge.devices.gps_source import GpsSource, ReplayEndedError
from edge.errors import UserError
from edge.scoring.model import PatchModel

FIX_WAIT_S = 15.0
POOR_HDOP = 5.0
DAY_HOURS = 8
LEAST_HOURS = 1
USUAL_BYTES_A_SECOND = 9e6  # a 30 MP JPEG each second, when no camera could be tried


def examine(rig: Rig, folder: Path | None) -> Iterator[Check]:
    bytes_a_second = 0.0
    for mount in rig.cameras:
        bytes_a_second += yield from _camera(mount, rig)
    yield _gps(rig.gps.source)
    yield _disk(rig, folder, bytes_a_second)
    yield _model(rig.model)
    yield _sound(rig)
    vitals = read_vitals(Vitals())
    yield from (Check("FAIL", "computer", text) for text in (vitals.power, vitals.heat) if text)


def _camera(mount: CameraRig, rig: Rig) -> Generator[Check, None, float]:
    """Returns the bytes a second that it would store."""

    def named(check: Check) -> Check:
        return replace(check, subject=f"{mount.name} {check.subject}") if len(rig.cameras) > 1 else check

    try:
        with closing(open_patiently(opener_for(mount))) as camera, tempfile.TemporaryDirectory() as scratch:
            yield from map(named, check_settings(camera, mount, rig))
            trial = run_trial(camera, Clock(), Path(scratch))
            yield from map(named, check_trial(trial, mount, rig))
            return trial.bytes_a_frame * frames_a_second(trial, rig)
    except (UserError, CameraError) as error:
        yield named(Check("FAIL", "camera", str(error)))
        return USUAL_BYTES_A_SECOND


def _gps(source: str) -> Check:
    try:
        with closing(open_gps(source)) as gps:
            return _fix(gps)
    except UserError as error:
        return Check("FAIL", "GPS fix", str(error))
    except ReplayEndedError:
        return Check("FAIL", "GPS fix", "The log holds no fix. Replay another.")


def _fix(gps: GpsSource) -> Check:
    heard, deadline_s = False, time.monotonic() + FIX_WAIT_S
    while time.monotonic() < deadline_s:
        reading = gps.read(0.2)
        heard |= bool(reading.raw)
        for fix in reading.fixes:
            text = f"{fix.lat:.5f}, {fix.lon:.5f}" + (f", HDOP {fix.hdop:g}" if fix.hdop else "")
            if (fix.hdop or 0) > POOR_HDOP:
                return Check("warn", "GPS fix", f"{text}, which is poor. Put the antenna on the roof.")
            return Check("ok", "GPS fix", text)
    if heard:
        return Check(
            "FAIL", "GPS fix", "The receiver has no fix. Give it open sky and a minute, and try again."
        )
    return Check(
        "FAIL", "GPS fix", "No NMEA was heard at any baud rate. Check the port and the receiver's mode."
    )


def _disk(rig: Rig, folder: Path | None, bytes_a_second: float) -> Check:
    try:
        if folder is None:
            refuse_unmounted(rig.storage)
    except UserError as error:
        return Check("FAIL", "disk", str(error))
    target = (folder or rig.storage.data_dir).resolve()
    existing = next(path for path in (target, *target.parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        return Check(
            "FAIL", "disk", f"Cannot write to {existing}. Mend its permissions, or choose another folder."
        )
    free = shutil.disk_usage(existing).free
    hours = free / max(1.0, bytes_a_second) / 3600
    text = f"{free / 1e9:.1f} GB free for {target}: {hours:.1f} hours at top speed"
    if hours >= DAY_HOURS:
        return Check("ok", "disk", text)
    return Check(
        "warn" if hours >= LEAST_HOURS else "FAIL", "disk", f"{text}. Offload old surveys, and remove them."
    )


def _model(path: Path | None) -> Check:
    try:
        card = PatchModel.load(path).card
    except UserError as error:
        return Check("FAIL", "model", str(error))
    return Check("ok", "model", f"{card.name}: {card.summary}")


def _sound(rig: Rig) -> Check:
    player = siren.find_player(rig.alarm_command)
    if player is None:
        return Check("warn", "alarm sound", "No player was found. Install alsa-utils, or set alarm_command.")
    playing = siren.play(player)
    try:
        failed = playing.wait(siren.REPEAT_S) != 0
    except subprocess.TimeoutExpired:
        failed = False
        playing.kill()
        playing.wait()
    if failed:
        return Check(
            "warn", "alarm sound", f"{player[0]} could not play. Plug in a speaker, or set alarm_command."
        )
    return Check("ok", "alarm sound", f"played through {player[0]}; the driver must be able to hear it")
