"""Perceptual hashes, by which a picture is recognised after resizing or re-encoding."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.pictures import decode
from edge.processor import cores
from edge.progress import Progress, silent

NEAR_BITS = 6
"""Of 64. Re-encoding and resizing move up to 4; unrelated pictures lie near 32."""

_SIDE = 32
_PAIRS_AT_ONCE = 4_000_000


def fingerprints(paths: Sequence[Path], progress: Progress = silent) -> list[str]:
    """Sixteen hex digits for each picture, as a model's card keeps them."""
    found = []
    with ThreadPoolExecutor(cores()) as pool:
        for done, value in enumerate(pool.map(_fingerprint, paths), start=1):
            found.append(value)
            progress("Looking for near-duplicates", done, len(paths))
    return found


def near_pairs(first: Sequence[str], second: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The indices of each pair of fingerprints, one from either list, that show one picture."""
    ours, theirs = _as_numbers(first), _as_numbers(second)
    step = max(1, _PAIRS_AT_ONCE // max(1, len(theirs)))
    for start in range(0, len(ours), step):
        distances = np.bitwise_count(ours[start : start + step, None] ^ theirs)
        for row, column in np.argwhere(distances <= NEAR_BITS).tolist():
            yield start + row, column


def _fingerprint(path: Path) -> str:
    stat = path.stat()
    return _hash_of(path, stat.st_mtime_ns, stat.st_size)


@cache
def _hash_of(path: Path, modified_ns: int, size: int) -> str:
    """The signs of the lowest frequencies. The time and size only keep the cache true."""
    grey = cv2.cvtColor(decode(path, at_least=(4 * _SIDE, 4 * _SIDE)), cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    # The first row and column are left out: sky over ground gives every verge the same ones.
    lowest = cv2.dct(small)[1:9, 1:9]
    return np.packbits(lowest > np.median(lowest)).tobytes().hex()


def _as_numbers(hashes: Sequence[str]) -> NDArray[np.uint64]:
    return np.frombuffer(bytes.fromhex("".join(hashes)), np.uint64)
