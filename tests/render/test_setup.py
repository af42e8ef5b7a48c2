"""The errors when rendering is not possible, and that it costs nothing when turned off."""

import pytest

from tests.render.pages import scripted


@pytest.fixture
def site(serve):
    return serve({"/": scripted("add('/')")})


def refusal(shell, site, *flags, status=3):
    done = shell.sitespider("crawl", site.url, "--render", *flags, status=status)
    assert site.log == []
    assert not list(shell.folder.rglob("*.db"))
    [sentence] = done.err.splitlines()
    return sentence


def test_a_missing_extra_is_named(shell, site):
    shell.write("sitecustomize.py", "import sys; sys.modules['playwright'] = None")
    assert "with its extra [render]" in refusal(shell, site)


def test_a_missing_browser_is_named(shell, site):
    shell.env["PATH"] = str(shell.folder)
    assert "apt install chromium" in refusal(shell, site)
    shell.env["SITESPIDER_CHROMIUM"] = "/no/chrome"
    assert "/no/chrome" in refusal(shell, site)


def test_a_bad_number_of_tabs_is_refused(shell, site, chromium):
    assert "TABS" in refusal(shell, site, "-s", "SITESPIDER_RENDER_TABS=0", status=2)


def test_a_browser_that_will_not_start_leaves_the_page_pending(shell, site):
    done = shell.sitespider(
        "crawl", site.url, "--render", "-s", "SITESPIDER_CHROMIUM=false", status=3
    )
    assert "Cannot start" in done.err
    assert shell.rows()["/"]["result"] == "pending"


def test_nothing_is_imported_without_the_option(shell, site):
    shell.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imports = shell.sitespider("crawl", site.url).err
    assert "sitespider.frontier" in imports
    assert "playwright" not in imports
    assert "sitespider.render" not in imports
