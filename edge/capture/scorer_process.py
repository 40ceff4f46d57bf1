"""Keeps a scorer running behind capture. It is a separate process, so its death costs no frame."""

import os
import subprocess
from math import inf
from pathlib import Path

from edge.capture.clock import Clock
from edge.devices.child import kill_child, start_child

RESTART_GAP_S = 2.0
STALLED_S = 120.0  # with frames waiting and none finished


class ScorerProcess:
    def __init__(self, folder: Path, model: Path, clock: Clock) -> None:
        self._arguments = [str(folder), str(model)]
        self._clock = clock
        self._child: subprocess.Popen[bytes] | None = None
        self._lifeline = -1
        self._started_s = self._progress_s = -inf
        self._scored = 0
        self._died = False

    def keep_alive(self, scored: int, backlog: int) -> bool:
        """Restart a dead or stalled scorer. False from its death until it is seen to work again."""
        real_s = self._clock.real_s()
        progressed = scored != self._scored
        if progressed or not backlog:
            self._scored, self._progress_s = scored, real_s
        if self._child and (self._child.poll() is not None or real_s - self._progress_s > STALLED_S):
            self.stop()
            self._died = True
        elif self._child and (progressed or not backlog) and real_s - self._started_s > RESTART_GAP_S:
            self._died = False
        if self._child is None and real_s - self._started_s >= RESTART_GAP_S:
            self._start()
        return not self._died

    def stop(self) -> None:
        """Its work is in transactions, so it can simply be killed."""
        if self._child is not None:
            kill_child(self._child)
            os.close(self._lifeline)
            self._child = None

    def _start(self) -> None:
        theirs, self._lifeline = os.pipe()
        self._child = start_child("edge.capture.scorer_child", self._arguments, {}, theirs)
        os.close(theirs)
        self._started_s = self._progress_s = self._clock.real_s()
