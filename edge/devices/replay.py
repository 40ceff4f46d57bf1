"""Plays an NMEA log through a pseudo-terminal, at the pace it was recorded, to the real receiver code."""

import os
import pty
import select
import threading
import time
import tty
from collections.abc import Iterator
from pathlib import Path

from edge.devices.gps_source import Reading, ReplayEndedError
from edge.devices.logs import LOG_LIMIT_MB
from edge.devices.nmea import DAY_S, SENTENCE, time_of_day_s
from edge.devices.receiver import Receiver
from edge.errors import UserError
from edge.files import read_limited

LONGEST_PAUSE_S = 3600  # a longer step is the receiver's clock being set, or running backwards


class Replay:
    """It starts playing at the first read."""

    def __init__(self, path: Path, speed: float) -> None:
        log = read_limited(path, LOG_LIMIT_MB)
        if not SENTENCE.search(log):
            raise UserError(f"{path} holds no NMEA sentences to replay. Give a receiver's raw log.")
        self._master, self._slave = pty.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self._receiver = Receiver(os.ttyname(self._slave))
        self._stop = threading.Event()
        self._player = threading.Thread(target=self._play, args=(log, speed), daemon=True)

    def read(self, timeout_s: float) -> Reading:
        if self._player.ident is None:
            self._player.start()
        if not self._player.is_alive() and not select.select([self._slave], [], [], 0.05)[0]:
            raise ReplayEndedError
        return self._receiver.read(timeout_s)

    def close(self) -> None:
        self._stop.set()
        if self._player.ident is not None:
            self._player.join()
        self._receiver.close()
        os.close(self._master)
        os.close(self._slave)

    def _play(self, log: bytes, speed: float) -> None:
        start_s = time.monotonic()
        for elapsed_s, burst in bursts(log):
            if self._stop.wait(start_s + elapsed_s / speed - time.monotonic()):
                return
            while burst and not self._stop.is_set():
                if select.select([], [self._master], [], 0.1)[1]:
                    burst = burst[os.write(self._master, burst) :]


def bursts(log: bytes) -> Iterator[tuple[float, bytes]]:
    """The log cut where its time changes, with the seconds from its start."""
    elapsed_s, start, last_s = 0.0, 0, None
    for match in SENTENCE.finditer(log):
        try:
            day_s = time_of_day_s(match[0].split(b",")[1].decode())
        except ValueError:
            continue
        if last_s is not None and day_s != last_s:
            yield elapsed_s, log[start : match.start()]
            start, step_s = match.start(), (day_s - last_s) % DAY_S
            elapsed_s += step_s if step_s <= LONGEST_PAUSE_S else 0
        last_s = day_s
    yield elapsed_s, log[start:]
