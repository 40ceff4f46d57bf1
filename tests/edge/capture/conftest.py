import itertools
from contextlib import ExitStack

import pytest
from support.bench import Bench
from support.drives import Drive
from support.models import redness_model
from support.simulation import Simulation, once_a_second

from edge.capture.rig import Rig
from edge.scoring.model import PatchModel


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    return redness_model(tmp_path_factory.mktemp("model") / "redness.onnx")


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path / "bench")
    bench.plug()
    return bench


@pytest.fixture
def simulate(tmp_path, bench, model_file):
    """A survey on a simulated clock. Without `nmea` or `bursts`, it is the default drive at 1 Hz."""
    with ExitStack() as stack:
        numbers = itertools.count()

        def start(nmea=None, bursts=None, **rig):
            rig = Rig.model_validate({"every": "20m", "camera": [{"lag_s": 0}], **rig})
            bursts = bursts or once_a_second(nmea or Drive().nmea)
            folder = tmp_path / f"survey{next(numbers)}"
            return stack.enter_context(Simulation(folder, bench, rig, bursts, PatchModel.load(model_file)))

        yield start
