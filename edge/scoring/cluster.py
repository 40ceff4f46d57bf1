"""The scorer's `examine_each` on a Dask cluster. Workers only read; the caller is the survey's one writer."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from distributed import Client, KilledWorker
from distributed.comm.core import CommClosedError

from edge.errors import UserError
from edge.scoring.model import PatchModel
from edge.scoring.workers import Results, Workers, examine_each, prepare_process

CONNECT_S = 10
FIRST_WORKER_S = 120
FRAMES_A_TASK = 4  # a task costs the scheduler, its worker and the caller several milliseconds each
TASKS_A_THREAD = 4  # in flight, to hide the round trip to the scheduler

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
        try:
            yield Workers(
                lambda paths: client.submit(_examine, model_path, gpu, paths, pure=False),
                TASKS_A_THREAD * max(2, sum(client.nthreads().values())),
                FRAMES_A_TASK,
            )
        except (CancelledError, CommClosedError, KilledWorker) as error:
            raise UserError(
                f"The cluster at {address} stopped working ({error}). "
                "What was scored is kept. Restart the cluster and score again."
            ) from error


def _examine(model_path: Path, gpu: bool, paths: Sequence[Path]) -> Results:
    with _loading:
        model = _model(model_path, gpu)
    return examine_each(model, paths)


@lru_cache(maxsize=2)
def _model(path: Path, gpu: bool) -> PatchModel:
    prepare_process()
    try:
        return PatchModel.load(path, gpu=gpu)
    except UserError as error:
        raise UserError(f"On a worker: {error} Workers must see the survey at the same path.") from None
