"""Runs capture: a thread for the GPS, one for each camera, and housekeeping in the caller's."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

from edge.capture.alarms import Kind
from edge.capture.gps_feed import GpsFeed
from edge.capture.keeper import Keeper
from edge.capture.notify import notify
from edge.capture.scorer_process import ScorerProcess
from edge.capture.session import Session
from edge.capture.siren import Siren
from edge.capture.station import Station
from edge.capture.status import Status

TICK_S = 0.25
LAST_FILES_S = 8.0  # how long a stop waits for a camera that is giving nothing
LAST_FIX_S = 2.5  # ... for the fix after the last frame
LAST_SCORES_S = 2.0  # ... and, when asked to stop, for the scorer
SCORER_DIED = "The scorer stopped and is being restarted. Frames are safe, and can be scored later."


class Daemon:
    def __init__(self, session: Session, feed: GpsFeed, stations: Sequence[Station], keeper: Keeper) -> None:
        self.session = session
        self.stop_asked = self._hurried = False
        self._feed = feed
        self._stations = stations
        self._keeper = keeper
        self._scorer = ScorerProcess(session.journal.survey.folder, keeper.tally.model_file, session.clock)
        self._scorer_works = True
        self._siren = Siren(session.rig.alarm_command)
        self._threads: list[Future[None]] = []
        self._show: Callable[[Status], None] = lambda _: None
        self.ticked_s = session.clock.real_s()

    def status(self) -> Status:
        return self._keeper.status(sum(station.fetcher.postponed for station in self._stations))

    @property
    def all_stored(self) -> bool:
        return self._keeper.disk_present and not self.status().on_card

    def ask_to_stop(self) -> None:
        """Safe in a signal handler. Asked twice, it leaves on the card what has waited there."""
        self._hurried = self.stop_asked
        self.stop_asked = self.session.finishing = True

    def run(self, show: Callable[[Status], None]) -> None:
        """Until the frame limit, the end of a replay, or `ask_to_stop`."""
        self._show = show
        with ExitStack() as stack:
            stack.callback(self._siren.stop)
            stack.callback(self._scorer.stop)
            self._capture()
            self.session.close()
            self._keeper.step()
            self._score_the_rest()

    def _capture(self) -> None:
        session, halt = self.session, threading.Event()
        self._keeper.step()
        loops = [(self._feed.step, lambda: None), *((s.step, s.connection.close) for s in self._stations)]
        with ThreadPoolExecutor(len(loops), thread_name_prefix="capture") as pool:
            try:
                self._threads = [pool.submit(self._loop, step, close, halt) for step, close in loops]
                notify("READY=1")
                self._tick_until(lambda: session.finishing)
                notify("STOPPING=1")
                self._store_last_files()
                self._tick_until(lambda: self._feed.ended or not self._keeper.unplaced, LAST_FIX_S)
            finally:
                halt.set()

    def _loop(self, step: Callable[[], float], close: Callable[[], None], halt: threading.Event) -> None:
        try:
            while not halt.wait(step()):
                pass
        finally:
            close()
            self.session.journal.survey.close()

    def _store_last_files(self) -> None:
        """Files that waited on the card for the disk are fetched for as long as they keep coming."""
        stored_bytes = -1
        while not self._hurried and stored_bytes != (stored_bytes := self.session.stored_bytes):
            if self._tick_until(lambda: all(station.settled for station in self._stations), LAST_FILES_S):
                self._tick()
                return

    def _score_the_rest(self) -> None:
        def done() -> bool:
            return not (self._keeper.tally.backlog and self._scorer_works and self._keeper.disk_present)

        self._tick_until(lambda: done() or self.stop_asked)
        self._tick_until(done, LAST_SCORES_S)

    def _tick_until(self, reached: Callable[[], bool], timeout_s: float = float("inf")) -> bool:
        clock = self.session.clock
        deadline_s = clock.real_s() + timeout_s
        while not reached():
            if clock.real_s() > deadline_s:
                return False
            clock.sleep(max(0.02, self.ticked_s + TICK_S - clock.real_s()))
            self._tick()
        return True

    def _tick(self) -> None:
        for thread in self._threads:
            if thread.done():
                thread.result()  # a bug in any loop ends the daemon, and systemd starts another
        self._keeper.step()
        for station in self._stations:
            station.watch()
        self._tend_scorer()
        status = self.status()
        self.ticked_s = self.session.clock.real_s()
        self._siren.update(status.sounding, self.ticked_s)
        notify("WATCHDOG=1", f"STATUS={status.line()}")
        self._show(status)

    def _tend_scorer(self) -> None:
        if not self._keeper.disk_present:
            self._scorer.stop()  # its open files would keep the disk from being mounted again
            return
        self._scorer_works = self._scorer.keep_alive(self._keeper.tally.scored, self._keeper.tally.backlog)
        self.session.alarms.report(Kind.SCORER, None if self._scorer_works else SCORER_DIED)
