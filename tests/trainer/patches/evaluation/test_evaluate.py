import json

import pytest
from PIL import Image
from support.commands import trainer
from support.labelled import red_set, save
from support.models import redness_model
from support.pictures import texture

from trainer.data.fingerprints import fingerprints

# The model flags what is red. So it finds frames 0, 1 and 8, misses 2 and 5, and is wrong about 6.
RED = [1, 2, None, None, None, None, 7, None, 9, None, None, None]
BOXED = [1, 2, 3, None, None, 6, None, None, 9, None, None, None]


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return red_set(tmp_path / "verge", RED, BOXED, species="0 <b>Duizendknoop")


def evaluate(*args):
    return json.loads(trainer("patches", "evaluate", *args, "--json").stdout)


def counts(estimate):
    return estimate["hits"], estimate["total"]


def test_the_figures_match_a_count_by_hand_and_the_report_shows_them(tmp_path, data):
    found = evaluate(redness_model(tmp_path / "red.onnx"), data)

    species = found["species"][0]
    assert species["frames"]["confusion"] == {"found": 3, "missed": 2, "false_alarms": 1, "passed": 6}
    assert counts(species["patches"]["false_positive_rate"]) == (1, 12 * 16 - 5)
    assert counts(species["stands_found"]) == (2, 3)
    assert sum(group["frame_recall"]["total"] for group in species["by_group"]) == 5
    assert found["renamed"] == {"0 <b>Duizendknoop": "knotweed"}
    page = (tmp_path / "red-on-verge.html").read_text()
    assert "60.0% (3/5" in page
    assert page.index("0006.jpg: frame") < page.index("Worst misses") < page.index("0005.jpg: frame")
    assert page.count("data:image/png") == 3
    assert "<b>Duizendknoop" not in page


def test_training_pictures_are_refused_even_when_resized_and_renamed(tmp_path, data):
    copies = [tmp_path / f"copy{n}.jpg" for n in range(3)]
    for n, copy in enumerate(copies):
        Image.open(data / f"{n:04d}.jpg").resize((288, 192)).save(copy, quality=70)
    model = redness_model(tmp_path / "red.onnx", seen=fingerprints(copies))

    result = trainer("patches", "evaluate", model, data, "--json", ok=False)

    assert "3 of these 12 pictures" in result.stderr
    assert not result.stdout
    assert not list(tmp_path.glob("*.html"))


def test_two_models_are_compared_on_what_neither_has_seen(tmp_path, data):
    old = redness_model(tmp_path / "old.onnx", names=["Fallopia"], seen=fingerprints([data / "0006.jpg"]))
    save(data / "0011.jpg", texture(0) * 0)

    found = evaluate(redness_model(tmp_path / "new.onnx"), data, "--against", old)

    assert [each["file"][-8:] for each in found["left_out"]] == ["0006.jpg", "0011.jpg"]
    for result in (found, found["against"]):
        assert counts(result["species"][0]["frames"]["false_positive_rate"]) == (0, 5)
    assert [each["auc"] for each in found["differences"]] == [
        {"value": 0, "low": 0, "high": 0, "hits": None, "total": None}
    ] * 2


def test_a_set_of_negatives_gives_false_alarms_and_no_recall(tmp_path):
    for n, red in enumerate([4, None, None]):
        save(tmp_path / "other" / f"{n}.jpg", texture(n, red_patch=red))
    model = redness_model(tmp_path / "red.onnx")

    result = trainer("patches", "evaluate", model, tmp_path / "other", "--report", tmp_path / "page.html")

    assert "33.3% (1/3" in result.stdout
    assert "recall                         not measured" in result.stdout


def test_a_species_that_the_set_was_not_labelled_for_gets_no_figures(tmp_path, data):
    model = redness_model(tmp_path / "red.onnx", names=["balsam", "knotweed"])
    assert "--synonym" in trainer("patches", "evaluate", model, data, ok=False).stderr
    assert [each["name"] for each in evaluate(model, data, "--species", "Knotweed")["species"]] == [
        "knotweed"
    ]


def test_the_report_never_overwrites_a_model(tmp_path, data):
    model = redness_model(tmp_path / "red.onnx")
    assert ".html" in trainer("patches", "evaluate", model, data, "--report", model, ok=False).stderr
