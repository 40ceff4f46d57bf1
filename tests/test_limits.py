"""Input past a stated limit is refused without being read, here under a cap on memory."""

import resource
import struct
import subprocess
import sys

import pytest
from support.cards import shoot
from support.commands import edge
from support.pictures import jpeg, texture

CAP_BYTES = 1_000_000_000


def capped(*arguments, cwd):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))

    command = [sys.executable, "-m", *" ".join(arguments).split()]
    return subprocess.run(command, cwd=cwd, preexec_fn=cap, capture_output=True, text=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    shoot(folder / "set/a.jpg")
    edge("survey", "import", folder / "set", "--dir", folder / "survey", "--no-score")
    (folder / "card").mkdir()
    for name in ("big.nmea", "big.gpx", "big.onnx", "big.toml", "big.csv", "card/big.jpg", "set/big.json"):
        with (folder / name).open("wb") as file:
            file.write(b'{"images": [], "annotations": [')
            file.truncate(5_000_000_000)  # sparse, so it takes no disk
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "edge track big.nmea",
        "edge track big.gpx",
        "edge survey score survey --model big.onnx",
        "edge survey import set --dir new --config big.toml",
        "edge survey import card --dir new --no-score",
        "edge export survey --what stands --centreline big.csv --out out.csv",
        "trainer thermal fit big.csv --out out.onnx",
        "trainer patches check set",
    ],
)
def test_an_oversized_file_is_refused_by_its_size(folder, command):
    done = capped(command, cwd=folder)
    assert done.returncode == 1
    assert "over the limit" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_small_file_that_claims_billions_of_pixels_is_marked_and_not_decoded(tmp_path):
    size = struct.pack(">HH", 128, 192)
    (tmp_path / "a.jpg").write_bytes(jpeg(texture()).replace(size, struct.pack(">HH", 60000, 60000), 1))
    done = capped("edge survey import . --dir survey", cwd=tmp_path)
    assert "60000x60000, over the limit of 160 MP" in done.stdout, done.stderr
