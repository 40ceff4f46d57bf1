"""The scorer's process: `python -m edge.capture.scorer_child SURVEY`. It ends with its standard input."""

import os
import sys
import threading
from pathlib import Path

from edge.devices.child import die_with_parent

LOWEST_PRIORITY = 19


def main(folder: Path) -> None:
    # Imported here, so that even loading them gives way to the cameras.
    import sqlite3

    from edge.errors import UserError
    from edge.scoring.scorer import follow_survey, survey_model
    from edge.survey.folder import Survey

    stop = threading.Event()
    threading.Thread(target=lambda: (os.read(0, 1), stop.set()), daemon=True).start()
    try:
        with Survey.open(folder) as survey:
            follow_survey(survey, survey_model(survey), stop)
    except (UserError, OSError, sqlite3.DatabaseError):
        sys.exit(1)  # the disk has failed; the daemon says so, and starts another scorer


if __name__ == "__main__":
    die_with_parent()
    os.nice(LOWEST_PRIORITY)
    main(Path(sys.argv[1]))
