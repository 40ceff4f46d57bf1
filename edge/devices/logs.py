"""A recorded track: an NMEA log or a GPX file."""

from pathlib import Path

from edge.devices.gpx import read_gpx
from edge.devices.nmea import NmeaScanner
from edge.errors import UserError
from edge.files import refuse_over
from edge.geo.fix import Fix
from edge.progress import Progress, silent

LOG_LIMIT_MB = 1000
CHUNK = 1 << 20


def read_log(path: Path, progress: Progress = silent) -> list[list[Fix]]:
    """The fixes of each separate recording in the file, as sent."""
    refuse_over(path, LOG_LIMIT_MB)
    scanner, fixes, size = NmeaScanner(), [], path.stat().st_size
    with path.open("rb") as log:
        if path.suffix.lower() == ".gpx" or b"<gpx" in log.peek().lower():
            return read_gpx(path)
        while chunk := log.read(CHUNK):
            fixes += scanner.feed(chunk)
            progress("Reading the log", log.tell(), size)
    if not scanner.sentences:
        raise UserError(
            f"{path} is neither GPX nor an NMEA log with RMC or GGA sentences. Give one of those."
        )
    fixes += scanner.flush()
    return [fixes] if fixes else []
