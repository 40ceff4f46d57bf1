"""What capture needs of a camera. Nothing here imports gphoto2."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol


class Fault(StrEnum):
    ABSENT = "absent"
    CLAIMED = "claimed"  # another program holds the USB device
    BUSY = "busy"
    HUNG = "hung"
    CRASHED = "crashed"
    FILE_GONE = "file_gone"
    FAILED = "failed"


class CameraError(Exception):
    """A camera did not do what was asked. The message says what the crew can do about it."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


@dataclass(frozen=True)
class Body:
    model: str
    serial: str
    port: str


def same_serial(one: str, other: str) -> bool:
    """Some bodies pad their serial number with zeros that the label on the body lacks."""
    return one.lstrip("0") == other.lstrip("0")


@dataclass(frozen=True)
class CardFile:
    """A file on the camera's card."""

    folder: str
    name: str
    size: int
    camera_time_s: float  # by the camera's own clock, in whole seconds; 0 when it gives none


class Camera(Protocol):
    """One open camera. Every method may raise `CameraError`."""

    @property
    def body(self) -> Body: ...

    def trigger(self) -> float:
        """Release the shutter, and return the monotonic time at which the command left."""

    def next_file(self) -> CardFile | None:
        """The next file that the camera has announced, without waiting for one."""

    def download(self, file: CardFile) -> bytes: ...

    def delete(self, file: CardFile) -> None: ...

    def setting(self, name: str) -> str | None:
        """A setting by its gphoto2 name, or None where this body lacks it."""

    def apply(self, name: str, value: str) -> str | None:
        """Change a setting. Returns the reason if the body refuses."""

    def close(self) -> None: ...
