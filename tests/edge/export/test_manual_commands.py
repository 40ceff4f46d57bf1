import re
import shlex
from pathlib import Path

from support.commands import edge
from support.surveys import build_survey

from edge.export.centreline_files import read_centreline

PAGE = (Path(__file__).parents[3] / "docs" / "exports.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_each_command_on_the_page_writes_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build_survey(tmp_path / "demo-survey", 30, simulated=True)
    for _, *arguments in map(shlex.split, block("sh").splitlines()):
        edge(*arguments)
        assert (tmp_path / arguments[-1]).stat().st_size


def test_the_pages_centreline_runs_from_milepost_to_milepost(tmp_path):
    (tmp_path / "line.csv").write_text(block("csv"))
    assert (read_centreline(tmp_path / "line.csv").chainage_m / 1609.344).round(6).tolist() == [12, 12.5, 13]
