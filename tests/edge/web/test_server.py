import httpx
import pytest
from fastapi.testclient import TestClient
from pydantic import BaseModel

from edge.errors import UserError
from edge.web.guard import Access
from edge.web.server import Server, create_app

LOCAL = "http://127.0.0.1:8000"


class Note(BaseModel):
    text: str


@pytest.fixture
def make_app(tmp_path):
    (tmp_path / "static").mkdir()
    (tmp_path / "static" / "index.html").write_text("<p>home</p>")
    (tmp_path / "private.txt").write_text("private")

    def make(access=None):
        app = create_app(tmp_path / "static", access)
        app.state.notes = []

        @app.post("/note")
        def add_note(note: Note):
            if not note.text:
                raise UserError("The note is empty. Type something.")
            app.state.notes.append(note.text)

        return app

    return make


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("127.0.0.1:1", 200),
        ("localhost", 200),
        ("site.test", 403),
        ("localhost.site.test", 403),
    ],
)
def test_only_loopback_names_are_served(make_app, host, status):
    assert TestClient(make_app(), LOCAL).get("/", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("headers", "stored"),
    [
        ({}, True),
        ({"Origin": LOCAL, "Sec-Fetch-Site": "same-origin"}, True),
        ({"Origin": "http://site.test"}, False),
        ({"Origin": "http://127.0.0.1:8001"}, False),
        ({"Origin": "null"}, False),
        ({"Sec-Fetch-Site": "cross-site"}, False),
    ],
)
def test_only_the_apps_own_pages_may_write(make_app, headers, stored):
    app = make_app()
    TestClient(app, LOCAL).post("/note", json={"text": "a"}, headers=headers)
    assert app.state.notes == (["a"] if stored else [])


def test_large_and_unmeasured_requests_are_refused(make_app):
    client = TestClient(make_app(Access(max_request_bytes=100)), LOCAL)
    assert client.post("/note", json={"text": "a" * 100}).status_code == 413
    assert client.post("/note", content=iter([b"{}"])).status_code == 411


def test_errors_reach_the_page_as_one_message(make_app):
    client = TestClient(make_app(), LOCAL)
    empty = client.post("/note", json={"text": ""})
    assert (empty.status_code, empty.json()) == (
        400,
        {"error": "The note is empty. Type something."},
    )
    assert client.post("/note", json={}).json() == {"error": "text: Field required."}


def test_pages_may_run_only_their_own_scripts(make_app):
    policy = TestClient(make_app(), LOCAL).get("/").headers["content-security-policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy


def test_no_path_leaves_the_static_folder(make_app):
    assert TestClient(make_app(), LOCAL).get("/static/%2e%2e/private.txt").status_code == 404


def test_another_machine_needs_the_token_once(make_app):
    app = make_app(Access(token="s3cret"))
    phone = TestClient(app, "http://rig.test", client=("192.0.2.7", 5000))
    assert phone.get("/").status_code == 403
    assert phone.get("/", headers={"Host": "localhost"}).status_code == 403
    assert phone.get("/?token=wrông").status_code == 403
    assert phone.get("/?token=s3cret").url == "http://rig.test/"
    assert phone.post("/note", json={"text": "a"}).status_code == 200


def test_this_machine_needs_no_token(make_app):
    with Server(make_app(Access(token="s3cret"))) as server:
        assert httpx.get(server.url, trust_env=False).text == "<p>home</p>"


def test_a_port_in_use_is_named(make_app):
    with (
        Server(make_app()) as first,
        pytest.raises(UserError, match=f"port {first.port}"),
    ):
        Server(make_app(), first.port)
