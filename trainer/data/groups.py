"""Runs of neighbouring file numbers, which show the same place and must not be split."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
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
        if numbering := _numbering(path):
            series[numbering[0]][numbering[1]].append(path)
        else:
            names[path] = str(path.parent / original_stem(path))
    for prefix, files in series.items():
        for run in _runs_of(sorted(files)):
            names |= {path: f"{prefix}{run[0]}-{run[-1]}" for n in run for path in files[n]}
    return names


def numbered_before(paths: Sequence[Path], count: int) -> dict[Path, tuple[Path, ...]]:
    """For each file, up to `count` whose numbers lead up to its own without a gap, lowest first."""
    files = {numbering: path for path in paths if (numbering := _numbering(path))}
    before = {}
    for (series, number), path in files.items():
        numbers = takewhile(lambda key: key in files, ((series, number - n - 1) for n in range(count)))
        before[path] = tuple(files[key] for key in numbers)[::-1]
    return before


def route_order(path: Path) -> tuple[Path, int]:
    """A sort key that puts picture 9 before picture 10."""
    return _numbering(path) or (path, 0)


def _numbering(path: Path) -> tuple[Path, int] | None:
    match = _LAST_NUMBER.match(original_stem(path))
    return (path.parent / f"{match[1]}#", int(match[2])) if match else None


def _runs_of(numbers: list[int]) -> Iterator[list[int]]:
    gaps = np.diff(numbers)
    breaks = np.flatnonzero(gaps > _GAP_OVER_USUAL * np.median(gaps if gaps.size else 0)) + 1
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
