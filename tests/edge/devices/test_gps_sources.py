import os
import pty
import shutil
import socket
import subprocess
import termios
import time
import tty
from types import SimpleNamespace

import pytest
from support.needs import need
from support.nmea import gga, rmc

from edge.devices import receiver
from edge.devices.gps import open_gps
from edge.devices.gps_source import GpsLostError, ReplayEndedError
from edge.devices.replay import bursts


class Port:
    """A receiver on a pseudo-terminal. At the wrong baud rate, what it sends arrives as noise."""

    def __init__(self, link, baud=None):
        self.master, self.slave = pty.openpty()
        tty.setraw(self.slave)
        self.link, self.baud, self.sent = link, baud, 0
        link.unlink(missing_ok=True)
        link.symlink_to(os.ttyname(self.slave))

    def send(self):
        self.sent += 1
        time = f"12{self.sent // 60 % 60:02}{self.sent % 60:02}"
        understood = self.baud in (None, termios.tcgetattr(self.slave)[4])
        os.write(self.master, rmc(time) + gga(time) if understood else b"\xf8\x80$\x00" * 9)

    def unplug(self):
        os.close(self.master)
        os.close(self.slave)


def first_fix(source, *ports):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        for port in ports:
            port.send()
        time.sleep(0.02)
        if fixes := source.read(0.05).fixes:
            return fixes[0]
    pytest.fail("no fix came")


def test_the_port_and_baud_rate_are_found_among_several(tmp_path, monkeypatch):
    modem, gps = Port(tmp_path / "modem", baud=-1), Port(tmp_path / "gps", baud=termios.B38400)
    listed = [SimpleNamespace(device=str(port.link), vid=1) for port in (modem, gps)]
    monkeypatch.setattr(receiver.list_ports, "comports", lambda: listed)
    monkeypatch.setattr(receiver, "LISTEN_S", 0.1)
    monkeypatch.setattr(receiver, "GARBLED_S", 0.2)
    source = open_gps("auto")
    assert first_fix(source, modem, gps).lat == 51.5
    gps.baud = termios.B4800
    source.read(0)
    assert first_fix(source, gps).lat == 51.5
    assert termios.tcgetattr(gps.slave)[4] == termios.B4800
    source.close()


def test_an_unplugged_receiver_is_reported_and_heard_again_once_back(tmp_path):
    port = Port(tmp_path / "gps")
    source = open_gps(str(port.link))
    first_fix(source, port)
    port.unplug()
    for _ in range(2):
        with pytest.raises(GpsLostError):
            source.read(0.1)
    assert first_fix(source, Port(port.link)).lon == -1.5
    source.close()


def test_no_receiver_gets_one_clear_message(monkeypatch):
    monkeypatch.setattr(receiver.list_ports, "comports", list)
    with pytest.raises(GpsLostError, match="No GPS receiver"):
        open_gps("auto")


def test_a_replay_delivers_the_whole_log_at_its_pace_and_then_ends(tmp_path):
    log = b"banner\r\n" + b"".join(rmc(time) + gga(time) for time in ("235958", "235959", "000003"))
    assert [elapsed_s for elapsed_s, _ in bursts(log)] == [0, 1, 5]
    (tmp_path / "log").write_bytes(log)
    source, readings = open_gps(f"replay:{tmp_path / 'log'}", 50), []
    with pytest.raises(ReplayEndedError):
        for _ in range(1000):
            readings.append(source.read(0.05))
    source.close()
    assert b"".join(reading.raw for reading in readings) == log
    assert sum(len(reading.fixes) for reading in readings) == 3


def test_fixes_come_from_a_real_gpsd_and_its_end_is_reported(tmp_path):
    program = shutil.which("gpsd", path=f"{os.environ['PATH']}:/usr/sbin")
    need(program, "gpsd is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        number = free.getsockname()[1]
    port = Port(tmp_path / "gps")
    os.fchmod(port.slave, 0o666)  # gpsd drops root
    with subprocess.Popen([program, "-N", "-n", "-b", "-S", str(number), os.ttyname(port.slave)]) as gpsd:
        try:
            for _ in range(200):
                time.sleep(0.05)
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", number)) == 0:
                        break
            source = open_gps(f"gpsd:{number}")
            fix = first_fix(source, port)
        finally:
            gpsd.kill()
    assert (fix.lat, fix.lon, fix.heading_deg) == (51.5, -1.5, 90)
    assert 0 < fix.time_s % 3600 <= port.sent
    with pytest.raises(GpsLostError, match="gpsd does not answer"):
        for _ in range(100):
            source.read(0.1)
