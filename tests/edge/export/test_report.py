import base64
import re
import shutil

import cv2
import numpy as np
from support.commands import edge
from support.surveys import JUNE_2025, KNOTWEED, YEAR_S, build_survey

from edge.findings import audit
from edge.findings.editing import Editor
from edge.findings.findings import Findings


def report_of(*folders):
    out = folders[0].parent / "report.html"
    edge("report", *folders, "--out", out)
    return out.read_text(encoding="utf-8")


def words(page):
    return " ".join(re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.DOTALL).split())


def confirmed(folder, *args, note="", **options):
    build_survey(folder, *args, **options)
    editor = Editor(Findings.open([folder]), "A")
    editor.decide([stand.id for stand in editor.findings.stands()], "confirmed", note=note)
    return editor


def test_the_report_holds_coverage_stands_audit_and_model_in_one_file(tmp_path):
    mount = {"verge_m": 3.0, "fov_deg": 90.0}  # 6 m of every 10
    editor = confirmed(
        tmp_path / "a38", 101, plants={10: 0.9, 50: 0.8}, mount=mount, note="<script>x</script>"
    )
    for ref in audit.next_frames(editor.findings, KNOTWEED, 20):
        editor.answer(ref, KNOTWEED, False)
    page = report_of(tmp_path / "a38")
    for expected in (
        "2 confirmed stands",
        "Left Pictured 600 m 60.0%",
        "Missed: between frames 400 m",
        "Of 99 unflagged frames, 20 were checked at random and 0 showed it",
        "Scores made up for tests.",
        "not assessed",
    ):
        assert expected in words(page)
    assert "<script" not in page
    assert not re.search(r"https?:", page)
    pictures = [base64.b64decode(data) for data in re.findall(r'src="data:image/jpeg;base64,([^"]*)', page)]
    assert [cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1).shape for jpeg in pictures] == [(64, 96, 3)] * 2


def test_a_simulated_unreviewed_survey_without_its_pictures_says_all_three(tmp_path):
    build_survey(tmp_path / "demo", 30, plants={10: 0.9}, simulated=True)
    shutil.rmtree(tmp_path / "demo" / "frames")
    text = words(report_of(tmp_path / "demo"))
    for expected in ("Simulated survey", "review is not finished", "Not audited", "Picture missing"):
        assert expected in text


def test_two_years_keep_not_seen_and_not_surveyed_apart(tmp_path):
    confirmed(tmp_path / "2025", 100, every_m=5, plants={10: 0.9, 30: 0.9, 70: 0.9, 90: 0.9})
    confirmed(tmp_path / "2026", 50, every_m=5, plants={10: 0.9}, start_s=JUNE_2025 + YEAR_S)
    text = words(report_of(tmp_path / "2025", tmp_path / "2026"))
    assert re.search(r"2026 against 2025.* Still there \D+1 Not seen \D+1 Not surveyed \D+2 ", text)


def test_an_empty_survey_still_gets_a_report(tmp_path):
    build_survey(tmp_path / "empty", 0, scored=False)
    assert "No route was recorded" in words(report_of(tmp_path / "empty"))
