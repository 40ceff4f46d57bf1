"""Fixes from gpsd's JSON protocol."""

import select
import socket
from datetime import datetime

from pydantic import BaseModel, Field, ValidationError

from edge.devices.gps_source import GpsLostError, Reading
from edge.geo.fix import Fix

DEFAULT_PORT = 2947
WATCH = b'?WATCH={"enable":true,"json":true};\n'
PROTOCOLS = range(3, 17)  # gpsd's major number jumped from 3 to 14 with the same TPV report
LONGEST_LINE = 1 << 16
GGA_QUALITY = {0: 1, 1: 1, 2: 2, 3: 4, 4: 5, 6: 1, 9: 1}  # by status; the rest are estimated or simulated


class _Report(BaseModel):
    kind: str = Field(alias="class")
    proto_major: int | None = None
    mode: int = 0
    status: int = 1
    time: datetime | None = None
    lat: float | None = Field(None, ge=-90, le=90)
    lon: float | None = Field(None, ge=-180, le=180)
    speed: float | None = None
    track: float | None = None
    hdop: float | None = None


class Gpsd:
    def __init__(self, host: str, port: int) -> None:
        self._address = host, port
        self._socket: socket.socket | None = None
        self._hdop: float | None = None
        self._last_s: float | None = None
        self._tail = b""
        self.read(0)

    def read(self, timeout_s: float) -> Reading:
        try:
            if self._socket is None:
                self._socket, self._tail = socket.create_connection(self._address, timeout=2), b""
                self._socket.sendall(WATCH)
            if not select.select([self._socket], [], [], timeout_s)[0]:
                return Reading()
            if not (raw := self._socket.recv(65536)):
                raise ConnectionResetError("it closed the connection")
        except OSError as error:
            self.close()
            host, port = self._address
            raise GpsLostError(
                f"No GPS: gpsd does not answer on {host}:{port} ({error}). Start gpsd, or use --gps auto."
            ) from error
        *lines, self._tail = (self._tail[-LONGEST_LINE:] + raw).split(b"\n")
        return Reading(raw, [fix for line in lines if (fix := self._fix(line))])

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None

    def _fix(self, line: bytes) -> Fix | None:
        try:
            report = _Report.model_validate_json(line)
        except ValidationError:
            return None
        if report.kind == "VERSION" and report.proto_major not in PROTOCOLS:
            self.close()
            raise GpsLostError(
                f"gpsd speaks protocol {report.proto_major}, which is unknown. Use --gps auto."
            )
        self._hdop = report.hdop or self._hdop
        if report.kind != "TPV" or report.mode < 2 or report.status not in GGA_QUALITY:
            return None
        if report.time is None or report.lat is None or report.lon is None:
            return None
        time_s, quality = report.time.timestamp(), GGA_QUALITY[report.status]
        if time_s == self._last_s:  # gpsd reports again as each sentence of one fix arrives
            return None
        self._last_s = time_s
        return Fix(time_s, report.lat, report.lon, report.speed, report.track, self._hdop, quality)
