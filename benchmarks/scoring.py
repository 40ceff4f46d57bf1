"""`edge survey score`, file to committed row, beside supervision's InferenceSlicer on the same cores.

python -m benchmarks.scoring [KIND ...] [--frames N] [--rounds N] [--cold] [--memory]
"""

import argparse
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
import onnx
import supervision

from benchmarks.frames import Cost, Kind, build_jpegs, run, write_card
from edge.modelfile import open_session
from edge.pictures import find_pictures
from edge.processor import cores
from edge.progress import silent
from edge.scoring.grid import GRID, PATCHES
from edge.scoring.model import PatchModel
from edge.survey.folder import FRAMES
from trainer.patches.export import Exporter
from trainer.patches.network import load_network

KINDS = {
    "30mp": Kind(6720, 4480),
    "12mp": Kind(4272, 2848),
    "24mp": Kind(6000, 4000),
    "45mp": Kind(8256, 5504),
    "portrait": Kind(4480, 6720),
    "progressive": Kind(6720, 4480, progressive=True),
    "noisy": Kind(6720, 4480, noise=8),
}
PEER = "InferenceSlicer, fp32"
PEER_FRAMES = 24


def slicer(model: PatchModel, graph: onnx.ModelProto, kind: Kind, resizing: int) -> Callable[[Path], object]:
    """No overlap, no merging, and the sixteen tiles in one batch."""
    session = open_session(graph.SerializeToString())
    first_output = session.get_outputs()[0].name
    size = tuple(side // GRID for side in model.card.frame_size(kind.width, kind.height))

    def score(tiles: list[np.ndarray]) -> list[supervision.Detections]:
        patches = [
            cv2.cvtColor(cv2.resize(t, size, interpolation=resizing), cv2.COLOR_BGR2RGB) for t in tiles
        ]
        (scores,) = session.run([first_output], {"patches": np.stack(patches)})
        return [supervision.Detections(np.array([[0.0, 0, 1, 1]]), confidence=each[:1]) for each in scores]

    tiled = supervision.InferenceSlicer(
        score,
        slice_wh=(kind.width // GRID, kind.height // GRID),
        overlap_wh=0,
        overlap_filter=supervision.OverlapFilter.KEEP_ALL,
        batch_size=PATCHES,
    )
    return lambda path: tiled(cv2.imread(str(path)))


def frames_a_second(job: Callable[[Path], object], paths: list[Path], cold: bool) -> float:
    """A frame on each core, after a warm-up. A spare thread hides the wait for a disk."""
    with ThreadPoolExecutor(cores() + cold) as pool:
        list(pool.map(lambda path: job(path) is None, paths[: cores()]))
        settle(paths, cold)
        start = time.perf_counter()
        list(pool.map(lambda path: job(path) is None, paths))
    return len(paths) / (time.perf_counter() - start)


def settle(paths: list[Path], cold: bool) -> None:
    """Put the files in the page cache, or take them out, so that every contender finds them alike."""
    for path in paths:
        with path.open("rb") as file:
            if cold:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            else:
                file.read()


def imported(folder: Path, jpegs: list[bytes], count: int, cold: bool) -> Path:
    """Unless cold, its frames are links to the peers' few files, since gigabytes may not stay cached."""
    card, survey = folder / "card", folder / f"survey-{count}"
    write_card(card, jpegs, count)
    run("edge", "survey", "import", card, "--dir", survey, "--no-score")
    shutil.rmtree(card)
    if not cold:
        paths = find_pictures(survey)
        for path, same in zip(paths[PEER_FRAMES:], cycle(paths[:PEER_FRAMES])):
            path.unlink()
            path.hardlink_to(same)
    return survey


def score_afresh(survey: Path, cold: bool) -> Cost:
    """On a copy, which shares the survey's pictures."""
    with tempfile.TemporaryDirectory(dir=survey.parent) as copy:
        shutil.copytree(survey / FRAMES, Path(copy, FRAMES), copy_function=os.link)
        shutil.copytree(survey, copy, ignore=shutil.ignore_patterns(FRAMES), dirs_exist_ok=True)
        settle(find_pictures(survey), cold)
        return run("edge", "survey", "score", copy)


def ratio(ours: np.ndarray, theirs: list[float]) -> str:
    low, middle, high = np.percentile(ours / theirs, (0, 50, 100))
    return f"{middle:.2f}x ({low:.2f} to {high:.2f})"


def measure(name: str, count: int, rounds: int, cold: bool, memory: bool) -> None:
    kind, model = KINDS[name], PatchModel.load()
    jpegs, int8 = build_jpegs(kind), onnx.load(model.file.path)
    fp32 = Exporter(load_network(model.file.path), model.card, silent).fp32()
    peer = partial(slicer, model, kind=kind)
    others = {
        PEER: peer(fp32, resizing=cv2.INTER_AREA),
        "InferenceSlicer, int8": peer(int8, resizing=cv2.INTER_AREA),
        "InferenceSlicer, fp32, bilinear tiles (skips most pixels)": peer(fp32, resizing=cv2.INTER_LINEAR),
        "cv2.imread alone": lambda path: cv2.imread(str(path)),
        "entropy decoding alone": lambda path: cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_8),
    }
    costs, theirs = [], {label: [] for label in others}
    with tempfile.TemporaryDirectory() as folder:
        survey = imported(Path(folder), jpegs, count, cold)
        paths = find_pictures(survey)[:PEER_FRAMES]
        for _ in range(rounds):  # in turn, since a shared machine's speed drifts
            costs.append(score_afresh(survey, cold))
            for label, job in others.items():
                theirs[label].append(frames_a_second(job, paths, cold))
        few = score_afresh(imported(Path(folder), jpegs, 50, cold), cold) if memory else None
    ours = np.array([count / cost.seconds for cost in costs])
    size_mb, peak_mb = np.mean([len(jpeg) for jpeg in jpegs]) / 1e6, max(cost.peak_mb for cost in costs)
    print(f"{name}, {size_mb:.1f} MB: {count} frames at {np.median(ours):.1f}/s, in {peak_mb:.0f} MB")
    for label, speeds in theirs.items():
        print(f"  {ratio(ours, speeds)} {label}, at {np.median(speeds):.1f}/s", flush=True)
    # The peers' start-up is not counted. The command itself says how long it took without its own.
    rows_s = np.array([float(re.search(r"frames in ([\d.]+) s", cost.output)[1]) for cost in costs])
    print(f"  from the first file to the last row, {ratio(count / rows_s, theirs[PEER])} {PEER}")
    if few:
        print(f"  memory at 50 frames: {few.peak_mb:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=["30mp"], help=", ".join(KINDS))
    parser.add_argument("--frames", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3, help="each ratio is the median of these")
    parser.add_argument("--cold", action="store_true", help="read every file from the disk")
    parser.add_argument("--memory", action="store_true", help="also score 50 frames, to compare memory")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for name in arguments.kinds:
        measure(name, arguments.frames, arguments.rounds, arguments.cold, arguments.memory)


if __name__ == "__main__":
    main()
