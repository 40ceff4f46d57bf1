"""`edge survey import --no-score` beside `cp -r` and `sync` of the same 30 MP frames."""

import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.frames import Kind, build_jpegs, run, write_card

ROUNDS = 3


def copy_and_sync(card: Path, copy: Path) -> float:
    start = time.perf_counter()
    subprocess.run(["cp", "-r", "--reflink=never", card, copy], check=True)
    subprocess.run(["sync"], check=True)
    return time.perf_counter() - start


def import_card(card: Path, copy: Path) -> float:
    return run("edge", "survey", "import", card, "--dir", copy, "--no-score").seconds


def main() -> None:
    jpegs = build_jpegs(Kind(6720, 4480))
    for count in (50, 400):
        with tempfile.TemporaryDirectory() as folder:
            card, copy = write_card(Path(folder, "card"), jpegs, count)[0].parent, Path(folder, "copy")
            seconds: dict[object, list[float]] = {copy_and_sync: [], import_card: []}
            for job in [copy_and_sync, import_card] * ROUNDS:
                seconds[job].append(job(card, copy))
                shutil.rmtree(copy)
                subprocess.run(["sync"], check=True)
        theirs, ours = map(statistics.median, seconds.values())
        print(f"{count} frames: import {ours:.2f} s, copy and sync {theirs:.2f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
