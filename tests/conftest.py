import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support.needs import need

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in parallel already

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    need(SHARED.is_dir(), "the real data is not in ../shared/data")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    """libgphoto2 keeps its settings on the host."""
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("config"))


@pytest.fixture(scope="module")
def browser():
    """For one module only: Playwright's event loop would otherwise outlive its tests."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium, "Chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A laptop-sized page. The test fails if a script on it throws."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    page = context.new_page()
    errors = []
    page.on("pageerror", errors.append)
    yield page
    context.close()
    assert not errors
