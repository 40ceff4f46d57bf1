"""From a rig to a daemon that is ready to run. What is wrong is found before anything is written."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from edge.capture.clock import Clock
from edge.capture.connection import Connection, open_patiently, opener_for
from edge.capture.daemon import Daemon
from edge.capture.gps_feed import GpsFeed
from edge.capture.journal import Journal
from edge.capture.keeper import Keeper
from edge.capture.lock import CaptureLock, refuse_if_running
from edge.capture.notify import under_systemd
from edge.capture.recovery import recover
from edge.capture.rig import REPLAY, CameraRig, Rig
from edge.capture.session import Session, Stored
from edge.capture.station import Station
from edge.capture.storage import refuse_unmounted, todays_folder
from edge.capture.tally import Tally
from edge.devices.gps import open_gps
from edge.devices.gps_source import GpsLostError, GpsSource
from edge.errors import UserError
from edge.scoring.model import PatchModel
from edge.scoring.scorer import choose_model, survey_model
from edge.survey import live
from edge.survey.folder import Survey, is_survey


@dataclass(frozen=True)
class Plan:
    rig: Rig
    folder: Path | None = None  # None: today's, under the rig's data folder
    frame_limit: int | None = None
    replay_speed: float = 1.0


@dataclass(frozen=True)
class Launched:
    daemon: Daemon
    survey: Survey
    model: PatchModel
    earlier_frames: int
    adopted: int


@contextmanager
def launch(plan: Plan, on_stored: Callable[[Stored], None]) -> Iterator[Launched]:
    """A missing device ends a start from the terminal. Under systemd it is an alarm, and is waited for."""
    rig = plan.rig
    _check(plan)
    with ExitStack() as stack:
        gps = _first_gps(plan, stack)
        folder = plan.folder or todays_folder(rig, gps)
        refuse_if_running(folder)
        model, earlier_frames = _look_before_writing(folder, rig)
        clock = Clock(plan.replay_speed)
        played = Counter({camera.name: earlier_frames // len(rig.cameras) for camera in rig.cameras})
        connections = [_connect(camera, clock, played, stack) for camera in rig.cameras]

        survey = stack.enter_context(Survey.open_or_create(folder))
        lock = CaptureLock(survey.folder)
        lock.take()
        stack.callback(lock.release)
        adopted = recover(survey, rig.lag_doubts_s)
        choose_model(survey, model)

        session = Session(rig, Journal(survey, lock), clock, plan.frame_limit)

        def count(stored: Stored) -> None:
            played[stored.camera] += 1
            on_stored(stored)

        feed = GpsFeed(session, lambda: gps or _open_gps(plan, stack))
        stations = [Station(session, *pair, count) for pair in zip(rig.cameras, connections, strict=True)]
        keeper = Keeper(session, Tally(survey, model.card, model.file.checksum))
        yield Launched(Daemon(session, feed, stations, keeper), survey, model, earlier_frames, adopted)


def _check(plan: Plan) -> None:
    if plan.replay_speed != 1 and not plan.rig.gps.source.startswith(REPLAY):
        raise UserError("--replay-speed needs --gps replay:LOG. A live receiver cannot be hurried.")
    if plan.folder is None:
        refuse_unmounted(plan.rig.storage)
    else:
        refuse_if_running(plan.folder)  # before its devices are found to be taken


def _open_gps(plan: Plan, stack: ExitStack) -> GpsSource:
    return stack.enter_context(closing(open_gps(plan.rig.gps.source, plan.replay_speed)))


def _first_gps(plan: Plan, stack: ExitStack) -> GpsSource | None:
    try:
        return _open_gps(plan, stack)
    except GpsLostError:
        if under_systemd():
            return None
        raise


def _connect(rig: CameraRig, clock: Clock, played: Counter[str], stack: ExitStack) -> Connection:
    opener = opener_for(rig, lambda: played[rig.name])
    opened = None if under_systemd() else open_patiently(opener)
    return stack.enter_context(closing(Connection(rig, opener, clock, opened)))


def _look_before_writing(folder: Path, rig: Rig) -> tuple[PatchModel, int]:
    """The model to score with, and the number of frames that the folder holds already."""
    if not is_survey(folder):
        return PatchModel.load(rig.model), 0
    with Survey.open(folder) as survey:
        frames = live.last_frame_id(survey)
        if survey.simulated != rig.simulated and (frames or survey.simulated):
            held, wanted = ("simulated", "real") if survey.simulated else ("real", "simulated")
            raise UserError(
                f"{folder} holds a {held} survey, and this start is {wanted}. Choose another --dir."
            )
        return survey_model(survey, rig.model), frames
