"""The scorer's process: given a survey's folder and a model, it ends with its standard input."""

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

from edge.devices.child import die_with_parent

NICENESS = 5  # behind the cameras, but not starved on a laptop that has other work


def main(folder: Path, model: Path) -> None:
    # Imported here, so that even loading them gives way to the cameras.
    import sqlite3

    from edge.errors import UserError
    from edge.scoring.scorer import follow_survey, survey_model
    from edge.survey.folder import Survey

    stop = threading.Event()
    threading.Thread(target=_set_at_end_of_input, args=(stop,), daemon=True).start()
    try:
        with Survey.open(folder) as survey:
            follow_survey(survey, survey_model(survey, model), stop)
    except (UserError, OSError, sqlite3.DatabaseError):
        sys.exit(1)  # the disk has failed; the daemon says so, and starts another scorer


def _give_way() -> None:
    os.nice(NICENESS)
    # Linux may share the CPU evenly between sessions, whatever their niceness, unless told here.
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(NICENESS))


def _set_at_end_of_input(stop: threading.Event) -> None:
    os.read(0, 1)
    stop.set()


if __name__ == "__main__":
    die_with_parent()
    _give_way()
    main(*map(Path, sys.argv[1:]))
