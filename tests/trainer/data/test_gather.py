import csv
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from support.commands import trainer
from support.pictures import jpeg, texture

from trainer.data import gbif
from trainer.data.sets import read_set

KEYS = {"Impatiens glandulifera": 1, "Impatiens parviflora": 2, "Urtica dioica": 3}
OPEN, CLOSED = (f"http://creativecommons.org/licenses/{terms}/4.0/" for terms in ("by", "by-nc"))


def record(species, number):
    """Only every hundredth has an open picture, so a few pictures take several pages."""
    key = species * 10_000 + number
    medium = {"type": "StillImage", "identifier": f"photo-{key}", "creator": "=Observer"}
    return {
        "key": key,
        "species": f"species {species}",
        "media": [medium | {"license": CLOSED if number % 100 else OPEN}],
    }


class MockGbif(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.server.asked.append(self.path)
        status, body = (
            (429, b"") if len(self.server.asked) == 2 else self.answer(url.path, dict(parse_qsl(url.query)))
        )
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def answer(self, path, query):
        if path == "/species/match":
            name = query["name"]
            found = {
                "matchType": "EXACT",
                "canonicalName": name,
                "speciesKey": KEYS.get(name),
                "familyKey": 9,
            }
            return 200, found if name in KEYS else {"matchType": "NONE"}
        if "facet" in query:
            return 200, {"facets": [{"counts": [{"name": "1"}, {"name": "2"}]}]}
        if path == "/occurrence/search":
            start, limit = int(query["offset"]), int(query["limit"])
            results = [record(int(query["taxonKey"]), n) for n in range(start, min(start + limit, 700))]
            return 400 if limit > 300 else 200, {"endOfRecords": start + limit >= 700, "results": results}
        key, _, digest = path.split("/")[-3:]
        alive = digest == hashlib.md5(f"photo-{key}".encode()).hexdigest() and key != "10100"
        return (200, jpeg(texture(int(key)))) if alive else (404, b"")

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(gbif, "PAUSE_S", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), MockGbif) as server:
        server.asked, server.api = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_open_pictures_are_gathered_across_pages_with_credits_and_ready_to_fit(server, tmp_path):
    trainer("gather", "Impatiens glandulifera", "--out", tmp_path, "--count", 4, "--api", server.api)
    names = {folder.name: sorted(int(p.stem) for p in folder.iterdir()) for folder in tmp_path.glob("*/")}
    assert names == {
        "Impatiens glandulifera": [10000, 10200, 10300, 10400],
        "other": [20000, 20100, 30000, 30100],
    }
    found = read_set(tmp_path)
    assert (found.species, len(found.pictures)) == (("Impatiens glandulifera",), 8)
    assert "GBIF" in found.credit

    server.asked[:] = ["", ""]
    trainer("gather", "Impatiens glandulifera", "--out", tmp_path, "--count", 1, "--api", server.api)
    assert not [path for path in server.asked if "image/cache" in path]
    credits = list(csv.DictReader((tmp_path / "credits.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["creator"], row["licence"]) for row in credits] == [("'=Observer", OPEN)] * 8


def test_an_unknown_name_is_refused(server, tmp_path):
    assert (
        "no plant species named"
        in trainer("gather", "balsam", "--out", tmp_path, "--api", server.api, ok=False).stderr
    )
