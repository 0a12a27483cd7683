import shutil
from itertools import count

import pytest
from report import browsers

PAGES = count()


def installed(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]}")


@pytest.fixture(scope="module")
def chromium():
    """Not for a whole session: Playwright's event loop would be in Dask's and Jupyter's way."""
    with browsers.chromium(installed("chromium", "chromium-browser")) as browser:
        yield browser


@pytest.fixture(
    scope="module",
    params=["chromium", *(pytest.param(n, marks=pytest.mark.slow) for n in ("firefox", "webkit"))],
)
def browser_name(request):
    return request.param


def tab_in(name, request, has_scripts):
    if name == "chromium":
        yield browsers.ChromiumTab(request.getfixturevalue("chromium"), has_scripts)
        return
    if name == "webkit":
        if not has_scripts:
            pytest.skip("WebKit's driver works through scripts")
        programs = installed("WebKitWebDriver"), installed("Xvfb")
        with browsers.webkit_tab(*programs) as tab:
            yield tab
        return
    program = installed("firefox-esr", "firefox")
    profile = request.getfixturevalue("tmp_path_factory").mktemp("firefox")
    with browsers.firefox_tab(program, profile, has_scripts) as tab:
        yield tab


@pytest.fixture(scope="module")
def shared_tab(browser_name, request):
    yield from tab_in(browser_name, request, has_scripts=True)


@pytest.fixture
def tab(shared_tab):
    """In each browser. A test fails if the page logs, alerts or fetches anything."""
    shared_tab.problems.clear()
    yield shared_tab
    assert not shared_tab.problems


@pytest.fixture
def tab_without_scripts(browser_name, request):
    yield from tab_in(browser_name, request, has_scripts=False)


@pytest.fixture(scope="module")
def chromium_tab(chromium):
    return browsers.ChromiumTab(chromium, has_scripts=True)


@pytest.fixture(scope="session")
def page_of(tmp_path_factory):
    """Writes a result's page, and gives its path."""
    folder = tmp_path_factory.mktemp("pages")

    def write(result):
        file = folder / f"{next(PAGES)}.html"
        file.write_text(result.to_html(), "utf-8")
        return file

    return write


@pytest.fixture
def visit(chromium_tab, page_of):
    """Opens a result's page in Chromium, and checks that it is quiet and fits a small phone."""

    def open_page(result):
        chromium_tab.problems.clear()
        chromium_tab.open(page_of(result), width=320)
        assert chromium_tab.evaluate("document.documentElement.scrollWidth") <= 320
        chromium_tab.resize(1200)
        assert not chromium_tab.problems
        return chromium_tab

    return open_page
