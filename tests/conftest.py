import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright
from threadpoolctl import threadpool_limits

from tests import storages
from tests.browsers import watched
from tests.servers import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """As in a worker. More would spin while the other process of tests needs the core."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def api():
    """`pente serve` with its default settings."""
    with Server() as server:
        yield server
        assert [line for line in server.log.splitlines() if "crashed" in line] == []


@pytest.fixture(scope="session")
def redis_only():
    with storages.redis_only() as server:
        yield server
        assert "crashed" not in server.log


@pytest.fixture(scope="session")
def on_s3():
    with storages.on_s3() as server:
        yield server
        assert "crashed" not in server.log


@pytest.fixture(params=["api", "redis_only", "on_s3"])
def server(request):
    """Pente with each kind of storage in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def client(api):
    with api.client() as client:
        yield client


@pytest.fixture(scope="session")
def reference():
    folder = os.environ.get("PENTE_REFERENCE_DATA")
    if not folder:
        pytest.skip("PENTE_REFERENCE_DATA does not name the folder of public reference files")
    return Path(folder)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def page(api, browser):
    with watched(browser, api.url) as page:
        yield page
