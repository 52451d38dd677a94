import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright
from support import DATA, ROOT, Study, program

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def data():
    return DATA.copy()


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = program("chromium", "chromium-browser", "google-chrome")
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )


@pytest.fixture(scope="session")
def default_study(tmp_path_factory):
    """The default study, run once. Tests must not change it."""
    study = Study(tmp_path_factory.mktemp("default")).copy_from(ROOT)
    study.run()
    return study
