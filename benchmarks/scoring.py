"""`edge survey score`, file to committed row, beside supervision's InferenceSlicer on the same cores.

python -m benchmarks.scoring [KIND ...] [--frames N] [--memory]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import onnx
import supervision

from benchmarks.frames import Kind, build_jpegs, run, write_card
from edge.modelfile import open_session
from edge.progress import silent
from edge.scoring.grid import GRID, PATCHES
from edge.scoring.model import PatchModel
from edge.scoring.workers import cores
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


def frames_a_second(job: Callable[[Path], object], paths: list[Path]) -> float:
    """A frame on each core, after a warm-up."""
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(lambda path: job(path) is None, paths[: cores()]))
        start = time.perf_counter()
        list(pool.map(lambda path: job(path) is None, paths))
    return len(paths) / (time.perf_counter() - start)


def score_card(folder: Path, jpegs: list[bytes], count: int) -> tuple[list[Path], float, float]:
    paths = write_card(folder / f"card-{count}", jpegs, count)
    survey = folder / f"survey-{count}"
    run("edge", "survey", "import", paths[0].parent, "--dir", survey, "--no-score")
    cost = run("edge", "survey", "score", survey)
    return paths, count / cost.seconds, cost.peak_mb


def measure(name: str, count: int, memory: bool) -> None:
    kind, model = KINDS[name], PatchModel.load()
    jpegs, int8 = build_jpegs(kind), onnx.load(model.file.path)
    fp32 = Exporter(load_network(model.file.path), model.card, silent).fp32()
    peer = partial(slicer, model, kind=kind)
    others = {
        "InferenceSlicer, fp32": peer(fp32, resizing=cv2.INTER_AREA),
        "InferenceSlicer, int8": peer(int8, resizing=cv2.INTER_AREA),
        "InferenceSlicer, fp32, bilinear tiles (skips most pixels)": peer(fp32, resizing=cv2.INTER_LINEAR),
        "cv2.imread alone": lambda path: cv2.imread(str(path)),
        "entropy decoding alone": lambda path: cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_8),
    }
    with tempfile.TemporaryDirectory() as folder:
        paths, ours, peak_mb = score_card(Path(folder), jpegs, count)
        size_mb = np.mean([len(jpeg) for jpeg in jpegs]) / 1e6
        print(f"{name}, {size_mb:.1f} MB: edge survey score, {count} frames: {ours:.1f}/s, {peak_mb:.0f} MB")
        for label, job in others.items():
            theirs = frames_a_second(job, paths[:PEER_FRAMES])
            print(f"  {ours / theirs:.2f}x {label} ({theirs:.1f}/s)", flush=True)
        if memory:
            print(f"  memory at 50 frames: {score_card(Path(folder), jpegs, 50)[2]:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=["30mp"], help=", ".join(KINDS))
    parser.add_argument("--frames", type=int, default=500)
    parser.add_argument("--memory", action="store_true", help="also score 50 frames, to compare memory")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for name in arguments.kinds:
        measure(name, arguments.frames, arguments.memory)


if __name__ == "__main__":
    main()
