"""A local Dask cluster of two workers beside the plain command, and again with a worker killed midway."""

import tempfile
import threading
from pathlib import Path

import numpy as np
import psutil
from distributed import LocalCluster

from benchmarks.frames import Kind, build_jpegs, run, write_card
from edge.survey.folder import Survey
from edge.survey.scores import current_model, read_scores

FRAMES = 500


def score(card: Path, name: str, *flags: str) -> tuple[float, np.ndarray]:
    folder = card.with_name(name)
    run("edge", "survey", "import", card, "--dir", folder, "--no-score")
    seconds = run("edge", "survey", "score", folder, *flags).seconds
    with Survey.open(folder) as survey:
        model = current_model(survey)
        assert model is not None
        return seconds, read_scores(survey, model.checksum).values


def kill_midway(folder: Path, pid: int) -> None:
    while not threading.Event().wait(0.5):
        if (folder / "models").exists():
            with Survey.open(folder) as survey:
                if (model := current_model(survey)) and len(
                    read_scores(survey, model.checksum).frame
                ) > FRAMES / 2:
                    psutil.Process(pid).kill()
                    return


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        card = write_card(Path(folder, "card"), build_jpegs(Kind(6720, 4480)), FRAMES)[0].parent
        plain_s, expected = score(card, "plain")
        print(f"plain: {FRAMES / plain_s:.1f} frames a second")
        with LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster:
            watched = card.with_name("killed"), cluster.workers[0].pid
            threading.Thread(target=kill_midway, args=watched, daemon=True).start()
            for name in ("cluster", "killed"):
                seconds, found = score(card, name, "--scheduler", cluster.scheduler_address)
                print(
                    f"{name}: {plain_s / seconds:.0%} of that, same scores: {np.array_equal(found, expected)}"
                )


if __name__ == "__main__":
    main()
