"""Runs of neighbouring file numbers, which show the same place and must not be split."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

_EXPORT_SUFFIX = re.compile(r"_(jpe?g|png)\.rf\.[0-9a-z]+$", re.IGNORECASE)
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
_LAST_NUMBER = re.compile(r"(.*?)(\d{1,18})\D*$")
_GAP_OVER_USUAL = 3
_SHORTEST_CUT_RUN = 12
_FEWEST_RUNS = 10


def original_stem(path: Path) -> str:
    """A file's stem without what Roboflow appends and Label Studio puts in front."""
    return _UPLOAD_PREFIX.sub("", _EXPORT_SUFFIX.sub("", path.stem))


def runs(paths: Sequence[Path]) -> dict[Path, str]:
    """Name each file's run. A run ends at an unusually large gap in the numbers.

    Long runs are cut at their widest gap, so that a steadily numbered card can still be split.
    """
    names: dict[Path, str] = {}
    series: dict[Path, dict[int, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        stem = original_stem(path)
        if match := _LAST_NUMBER.match(stem):
            series[path.parent / f"{match[1]}#"][int(match[2])].append(path)
        else:
            names[path] = str(path.parent / stem)
    for prefix, files in series.items():
        for run in _runs_of(sorted(files)):
            names |= {path: f"{prefix}{run[0]}-{run[-1]}" for n in run for path in files[n]}
    return names


def _runs_of(numbers: list[int]) -> Iterator[list[int]]:
    gaps = np.diff(numbers)
    breaks = np.flatnonzero(gaps > _GAP_OVER_USUAL * np.median(gaps)) + 1 if gaps.size else []
    longest = max(min(_SHORTEST_CUT_RUN, len(numbers) // 4), len(numbers) // _FEWEST_RUNS, 1)
    for run in np.split(np.array(numbers), breaks):
        yield from _cut(run.tolist(), longest)


def _cut(run: list[int], longest: int) -> Iterator[list[int]]:
    if len(run) <= longest:
        yield run
        return
    middle = len(run) / 2
    candidates = [i for i in range(1, len(run)) if abs(i - middle) <= middle / 2]
    cut = max(candidates, key=lambda i: (run[i] - run[i - 1], -abs(i - middle)))
    yield from _cut(run[:cut], longest)
    yield from _cut(run[cut:], longest)
