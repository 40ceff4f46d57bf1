import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
from support.commands import edge
from support.needs import need
from support.surveys import build_survey

# As on an ecologist's laptop, where neither is installed.
WITHOUT_TORCH_OR_GPHOTO2 = (
    "import sys; sys.modules.update(torch=None, gphoto2=None); from edge.cli.main import app; app()"
)


@contextmanager
def running(folder):
    command = [
        sys.executable,
        "-c",
        WITHOUT_TORCH_OR_GPHOTO2,
        "review",
        folder,
        "--port",
        "0",
        "--no-browser",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                client.base_url = f"{url}api/{client.get('api/start').json()['keys'][0]}/"
                yield process, client
        finally:
            process.kill()


def test_a_verdict_outlives_a_kill_and_ctrl_c_stops_cleanly(tmp_path):
    build_survey(tmp_path, 20, plants={5: 0.9}).close()
    with running(tmp_path) as (_, client):
        assert client.base_url.host == "127.0.0.1"
        ids = client.get("queue").json()["ids"]
        client.post("decide", json={"reviewer": "Reviewer", "ids": ids, "status": "confirmed"})
    with running(tmp_path) as (process, client):
        assert client.get("queue").json() == {"ids": ids, "statuses": ["confirmed"]}
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0


def test_a_folder_that_is_no_survey_is_refused(tmp_path):
    assert "is not a survey" in edge("review", tmp_path, "--no-browser", ok=False).stderr
    assert list(tmp_path.iterdir()) == []


def test_the_base_install_resolves_to_wheels_for_windows():
    pyproject = Path(__file__).parents[3] / "pyproject.toml"
    windows = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", "3.11"]
    command = [sys.executable, "-m", "uv", "pip", "compile", pyproject, *windows, "--only-binary", ":all:"]
    result = subprocess.run(command, capture_output=True, text=True)
    need("Failed to fetch" not in result.stderr, "the package index cannot be reached")
    assert result.returncode == 0, result.stderr
    packages = {line.partition("==")[0] for line in result.stdout.splitlines()}
    assert {"onnxruntime", "xstatic-leaflet"} <= packages
    assert not {"torch", "gphoto2"} & packages
