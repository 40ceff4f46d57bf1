"""The scorer's `examine` on a Dask cluster. Workers only read; the caller is the survey's one writer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import cv2
from distributed import Client

from edge.errors import UserError
from edge.scoring.model import PatchModel
from edge.scoring.scorer import Examined, Workers, examine

CONNECT_S = 10
FIRST_WORKER_S = 120
FRAMES_A_THREAD = 8  # in flight, to hide the round trip to the scheduler

_loading = threading.Lock()


@contextmanager
def cluster_workers(model_path: Path, address: str, gpu: bool) -> Iterator[Workers]:
    """Dask reruns a lost worker's frames on another."""
    try:
        client = Client(address, timeout=CONNECT_S)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_S)
        except TimeoutError as error:
            raise UserError(f"{address} has no workers. Start some with `dask worker {address}`.") from error
        yield Workers(
            lambda path: client.submit(_examine, model_path, gpu, path, pure=False),
            FRAMES_A_THREAD * max(2, sum(client.nthreads().values())),
        )


def _examine(model_path: Path, gpu: bool, path: Path) -> Examined:
    with _loading:
        model = _model(model_path, gpu)
    return examine(model, path)


@lru_cache(maxsize=2)
def _model(path: Path, gpu: bool) -> PatchModel:
    cv2.setNumThreads(1)
    try:
        return PatchModel.load(path, gpu=gpu)
    except UserError as error:
        raise UserError(f"On a worker: {error} Workers must see the survey at the same path.") from None
