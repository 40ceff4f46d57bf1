"""Every command and page at a small size, the usual one, and ten times that.

python -m benchmarks.everything [GROUP ...]

The last column is the growth in time and memory from the usual size to ten times it: over 10 is a fault.
Training runs a few steps only, so that what grows with the data shows. For kinds of JPEG see scoring.py.
"""

import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import onnx
import torch
from support import cubes, leaves
from support.cards import gpx, shoot
from support.drives import Drive
from support.gbif import mock_gbif
from support.labelled import red_set
from support.surveys import KNOTWEED, build_survey

from benchmarks.frames import Cost, in_background, run
from benchmarks.review import serving
from trainer.export.tracing import to_onnx

Costs = Iterator[tuple[str, Cost]]
PAGES = (
    "overview",
    "queue",
    "marks",
    "route",
    "plot",
    "workload",
    "audit",
    "years",
    "label-next",
    "frames/0/9",
)
RUNNING_AFTER_S = 5
FEW_STEPS = ("--steps", 4, "--device", "cpu")


def timed(program: str, name: str, *arguments: object) -> tuple[str, Cost]:
    """`name` is the command, then optionally a colon and a remark."""
    return f"{program} {name}", run(program, *name.partition(":")[0].split(), *arguments)


def asked(name: str, client: httpx.Client, path: str, **query: str | float) -> tuple[str, Cost]:
    start = time.perf_counter()
    client.get(path, params=query).raise_for_status()
    return name, Cost(time.perf_counter() - start, np.nan)


def survey(folder: Path, frames: int) -> Costs:
    build_survey(surveyed := folder / "survey", frames, embedding_size=64).close()
    yield timed("edge", "survey status", surveyed)
    yield timed("edge", "survey list", folder)
    for what in ("frames", "patches", "stands", "coverage", "track"):
        yield timed("edge", f"export: {what}", surveyed, "--what", what, "--out", folder / "out.csv")
    yield timed("edge", "report", surveyed, "--out", folder / "out.html")
    with serving(surveyed) as url, httpx.Client(base_url=url, timeout=None) as client:
        (key,) = client.get("api/start").json()["keys"]
        for page in PAGES:
            yield asked(f"edge review: {page}", client, f"api/{key}/{page}", species=KNOTWEED, threshold=0.3)


def card(folder: Path, pictures: int) -> Costs:
    """Tiny pictures, so that the cost of each file and row shows."""
    for number in range(pictures):
        shoot(folder / f"card/{number // 999}/IMG_{number % 999:04}.JPG", number)
    track = "--track", gpx(folder / "drive.gpx", range(pictures + 1)), "--clock-offset", 0
    yield timed("edge", "survey import", folder / "card", "--dir", folder / "survey", *track, "--no-score")
    yield timed("edge", "survey check", folder / "survey")
    yield timed("edge", "survey offload", folder / "survey", folder / "copy")


def track(folder: Path, fixes: int) -> Costs:
    (folder / "log.nmea").write_bytes(Drive().log(fixes // 10, rate_hz=10))
    yield timed("edge", "track: NMEA at 10 Hz", folder / "log.nmea")
    yield timed("edge", "track: GPX", gpx(folder / "log.gpx", [n / 10 for n in range(fixes)]))


def capture(folder: Path, frames: int) -> Costs:
    """The virtual camera sets the pace."""
    (folder / "log.nmea").write_bytes(Drive().log(600))
    camera = f"virtual:{shoot(folder / 'card/a.jpg').parent}"
    rig = "--camera", camera, "--gps", f"replay:{folder / 'log.nmea'}", "--every", "0.1s"
    yield timed("edge", "survey start", "--dir", folder / "survey", *rig, "--frames", frames)
    yield timed(
        "edge", "survey score", folder / "survey", "--model", Path(__file__).parents[1] / "models/demo.onnx"
    )
    yield timed("edge", "doctor", "--dir", folder / "survey", *rig[:4])
    with in_background("edge", "survey", "start", "--dir", folder / "survey", *rig):
        time.sleep(RUNNING_AFTER_S)
        yield timed("edge", "survey stop", folder / "survey")


def patches(folder: Path, pictures: int) -> Costs:
    red = [None if n % 2 else n % 15 for n in range(pictures)]
    seen, unseen, model = red_set(folder / "a", red), red_set(folder / "b", red, seed=9), folder / "m.onnx"
    yield timed("trainer", "patches check", seen, "--report", folder / "check.html")
    yield timed("trainer", "patches fit", seen, "--out", model, *FEW_STEPS)
    yield timed("trainer", "patches evaluate", model, unseen, "--report", folder / "report.html")
    yield timed("trainer", "explain", model, unseen, "--out", folder / "explained")
    own = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Linear(3, 1))
    own[2].weight.data = torch.tensor([[4.0, 0, -4]])
    onnx.save(to_onnx(own, {"x": torch.zeros(1, 3, 32, 48)}, ["y"]), folder / "own.onnx")
    described = "--classes", "knotweed", "--normalise", "unit"
    yield timed("trainer", "patches adopt", folder / "own.onnx", seen, "--out", model, *described)


def gather(folder: Path, pictures: int) -> Costs:
    """From a local stand-in for GBIF, at the pace that the real one is asked."""
    with mock_gbif(open_every=1) as server:
        wanted = "Impatiens glandulifera", "--count", pictures
        yield timed("trainer", "gather", *wanted, "--out", folder, "--api", server.api)


def classes(folder: Path, pictures: int) -> Costs:
    seen, model = leaves.leaf_folders(folder / "a", pictures // 2), folder / "m.onnx"
    unseen = leaves.leaf_folders(folder / "b", pictures // 2, first_seed=pictures)
    yield timed(
        "trainer", "rrr", seen, "--masks", "background", "--seeds", 1, "--out", folder / "rrr", *FEW_STEPS
    )
    yield timed("trainer", "eclf fit", seen, "--out", model, *FEW_STEPS)
    yield timed("trainer", "eclf evaluate", model, unseen)
    yield timed("trainer", "eclf features", model, seen, "--out", folder / "features.html")
    yield timed("trainer", "eclf explain", model, unseen / "green/0.png", "--out", folder / "why.html")


def spectral(folder: Path, count: int) -> Costs:
    manifest = cubes.write_pairs(folder, [(day, 20 + day % 3 / 2) for day in range(count // 3)])
    yield timed("trainer", "thermal fit", manifest, "--out", folder / "m.onnx")
    yield timed(
        "edge", "stress", *folder.glob("*.hdr"), "--model", folder / "m.onnx", "--out", folder / "maps"
    )
    yield timed("trainer", "thermal simulate", folder / "simulated")
    with (
        in_background("trainer", "thermal", "explore", manifest) as output,
        httpx.Client(base_url=re.search(r"http\S+", output.readline())[0]) as client,
    ):
        yield asked("thermal explore: overview", client, "api/overview")
        yield asked("thermal explore: pictures", client, "api/pictures", pair=0)


GROUPS: dict[Callable[[Path, int], Costs], tuple[str, int, int]] = {
    survey: ("frames", 200, 20_000),
    card: ("pictures", 20, 2_000),
    track: ("fixes", 100, 86_400),
    capture: ("frames", 3, 20),
    patches: ("pictures", 30, 100),
    gather: ("pictures", 2, 6),
    classes: ("pictures", 30, 100),
    spectral: ("cubes", 9, 30),
}


def main(names: list[str]) -> None:
    for group, (unit, small, usual) in GROUPS.items():
        if names and group.__name__ not in names:
            continue
        sizes, columns = (small, usual, 10 * usual), []
        for size in sizes:
            with TemporaryDirectory() as folder:
                columns.append(dict(group(Path(folder), size)))
        print(f"{unit:32}" + "".join(f"{size:>18,}" for size in sizes))
        for name in columns[0]:
            costs = [column[name] for column in columns]
            growth = f"{costs[2].seconds / costs[1].seconds:6.1f}x{costs[2].peak_mb / costs[1].peak_mb:5.1f}x"
            cells = "".join(f"{cost.seconds:8.2f} s{cost.peak_mb:5.0f} MB" for cost in costs)
            print(f"{name:32}{cells}{growth}".replace("nan MB", "      ").replace("nanx", ""), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
