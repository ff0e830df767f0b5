import pytest
from driving import NO_BROWSER, browser_path, chromium, watched_page


@pytest.fixture(scope="module")
def browser():
    if not browser_path():
        pytest.skip(NO_BROWSER)
    pytest.importorskip("playwright")
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    opened = watched_page(browser)
    yield opened
    assert (opened.errors, opened.outside) == ([], [])
    opened.close()
