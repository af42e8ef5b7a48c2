"""Options from `sitespider.toml` and `pyproject.toml`."""

import pytest

from tests.support.in_process import InProcess
from tests.support.server import page


def test_the_file_gives_defaults_and_flags_win(shell):
    shell.write("out/index.html", page("rates", "gone.html"))
    shell.write("out/rates.html", "<p>")
    options = "folder = 'out'\nClean-URLs = true\noffline = true\nignore = ['gone']"
    shell.write("pyproject.toml", f"\ufeff[tool.sitespider]\r\n{options}")
    assert [each["problem"] for each in shell.listing("check")] == ["broken (ignored)"]
    assert len(shell.listing("check", "--no-clean-urls", status=1)) == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("ofline = true", "offline"),
        ("offline = 'yes'", "true or false"),
        ("max_depth = -1", "whole number"),
        ('exclude = "\\d"', "single quotes"),
        ("set = ['ITEM_PIPELINES=a.B']", "may name code"),
        ("output = '../a.csv'", "within the file's folder"),
        ("output = 'venv/a.pth'", "a report's name"),
        ("output = '.vscode/tasks.json'", "a report's name"),
        ("[check]\noffline = true", "move its options up"),
        ("format = 'xml'", "correct format"),
        ("output = '.git/config'", "within the file's folder"),
        ("cookies = '~/cookies.txt'", "within the file's folder"),
        ("urls = '/etc/hosts'", "within the file's folder"),
        ("output = 'link/a.csv'", "within the file's folder"),
        ("db = 'postgresql://127.0.0.1:1/a'", "within the file's folder"),
    ],
)
def test_a_bad_file_is_refused_in_one_line(shell, dead_origin, options, words):
    (shell.folder / "link").symlink_to(shell.folder.parent)
    shell.write("sitespider.toml", options)
    [line] = InProcess(shell).sitespider("check", dead_origin, status=2).err.splitlines()
    assert "sitespider.toml" in line and words in line


@pytest.mark.parametrize("options", ["folder = []", "start_url = '..'"])
def test_only_the_key_folder_names_a_folder(shell, options):
    shell.write("sitespider.toml", options)
    assert "give a URL" in InProcess(shell).sitespider("check", status=2).err


@pytest.mark.parametrize("command", ["check", "crawl"])
@pytest.mark.parametrize(
    "options",
    [
        "allowed_domains = ['127.0.0.2']",
        "scope = 'domain'",
        "login = 'http://127.0.0.2:1/'",
        "insecure = true",
        "follow = ['.']",
    ],
)
def test_a_file_cannot_redirect_secrets(shell, dead_origin, command, options):
    shell.write("sitespider.toml", options)
    done = InProcess(shell).sitespider(command, dead_origin, "--auth", "me:pw", status=2)
    assert "where this run's secrets go" in done.err


@pytest.mark.parametrize("command", ["check", "crawl"])
def test_a_file_cannot_choose_the_site_for_a_secret(shell, dead_origin, monkeypatch, command):
    monkeypatch.setenv("SITESPIDER_AUTH", "me:pw")
    shell.write("sitespider.toml", f"start_url = '{dead_origin}'")
    assert "sets start_url" in InProcess(shell).sitespider(command, status=2).err
