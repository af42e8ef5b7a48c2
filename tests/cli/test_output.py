"""Output formats, terminals, pipes and usage errors, on a site with hostile text."""

import csv
import io
import os
import pty
import re
import subprocess
from contextlib import suppress
from html import escape

import pytest
from lxml import etree
from rich.cells import cell_len

from tests.support.in_process import InProcess
from tests.support.server import page
from tests.support.shell import BIN

HOSTILE = "=cmd|' /C calc'!A0 \x1b]0;owned\x07\u202e <script>alert(1)</script> [x](y) 面包"


@pytest.fixture(scope="module")
def site(module_serve):
    paths = [f"/a-rather-long-name-for-a-page/{n}" for n in range(60)]
    hostile = escape(HOSTILE)
    routes = {path: page("/gone", title=hostile, text=f"bread {hostile}") for path in paths}
    bad = f'<a href="http://[{hostile}">{hostile}</a><a href="#{hostile}">x</a>'
    return module_serve(routes | {"/": page(*paths, text="bread shop") + bad})


@pytest.fixture(scope="module")
def shell(module_shell, site):
    module_shell.sitespider("crawl", site.url)
    return module_shell


def on_a_terminal(shell, columns, *arguments):
    """The lines shown, without our own colours."""
    reader, terminal = pty.openpty()
    env = shell.env | {"COLUMNS": str(columns)}
    command = [BIN / "sitespider", *arguments]
    shown = b""
    with subprocess.Popen(command, cwd=shell.folder, env=env, stdout=terminal, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):
            while more := os.read(reader, 65536):
                shown += more
    os.close(reader)
    return re.sub(r"\x1b\[\d+m", "", shown.decode()).split("\r\n")


@pytest.mark.parametrize(
    ("columns", "command"),
    [(80, "report urls"), (30, "report titles"), (60, "search bread"), (80, "show /")],
)
def test_output_fits_a_terminal_and_has_no_control_characters(shell, columns, command):
    lines = on_a_terminal(shell, columns, *command.split())
    assert not re.search("[\x00-\x1f\u202e]", "".join(lines))
    assert any("add --all" in line for line in lines)
    is_complete = re.compile(r"add --all|^http\S+$").search  # Left for the terminal to fold.
    assert max(cell_len(line) for line in lines if not is_complete(line)) <= columns


def test_a_body_on_a_terminal_has_no_escape_sequences(shell):
    shown = "".join(on_a_terminal(shell, 80, "show", "/", "--body", "--format", "csv"))
    assert "owned" in shown and "\x1b" not in shown


def test_a_pipe_gets_every_row_whole_and_plain(shell, site):
    done = shell.sitespider("report", "internal")
    assert len(done.out.splitlines()) == 1 + 62 and not done.err
    assert done.out.count(site.origin) == 62 and "\x1b" not in done.out


def test_a_reader_may_stop_early(shell):
    command = [BIN / "sitespider", "report", "links", "--format", "jsonl"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=shell.folder, env=shell.env, **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_crawled_text_stays_text_in_every_format(shell):
    def written(name):
        InProcess(shell).sitespider(
            "report", "urls", "--filter", "calc", "--limit", 1, "--output", name
        )
        return (shell.folder / name).read_text()

    [row] = csv.DictReader(io.StringIO(written("urls.csv")))
    assert row["title"].startswith("'=cmd|") and row["title"].endswith("面包")
    assert r"=cmd\|" in (markdown := written("urls.md")) and r"\<script\>" in markdown
    assert r"\u001b]0;owned\u0007\u202e" in written("urls.jsonl")
    report = etree.HTML(InProcess(shell).sitespider("export", "html").raw)
    assert not report.xpath("//script") and "<script>alert" in "".join(report.itertext())


def test_a_word_with_a_minus_is_no_option(shell, site):
    found = shell.listing("search", "-shop", "bread", os.fsdecode(b"\xff"), "--all")
    assert len(found) == 60 and site.url not in [entry["url"] for entry in found]
    assert InProcess(shell).listing("search", "-owned", "bread") == []
    assert len(InProcess(shell).listing("where", "-page/59")) == 1
    assert not (shell.folder / "wned").exists()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("report brokn", "did you mean 'broken'?"),
        ("report", "Choose from broken, "),
        ("report urls --sort titel", "did you mean 'title'?"),
        ("report urls --trust a.example", "are for 'report suspicious'"),
        ("report urls --output none/x.csv", "the folder 'none' does not exist"),
        pytest.param(f"report urls --output {'x' * 300}", "too long", id="long name"),
        pytest.param(f"diff {'x' * 300}", f"'{'x' * 300}'", id="long name of a crawl"),
        ("report urls --db nothing.db", "There is no crawl database at 'nothing.db'"),
        ("show /gonne", "/gone?"),
        ("show /zzz", "'sitespider report urls' lists"),
        ("show /gone --body", "because it is broken"),
        ("export wrac", "did you mean 'warc'?"),
        ("diff --only ,", "--only needs a kind"),
        ("diff --only broken", "did you mean 'newly-broken'?"),
    ],
)
def test_a_usage_error_is_one_sentence(shell, command, words):
    done = InProcess(shell).sitespider(*command.split(), status=2)
    assert words in done.err and done.err.count("\n") == 1 and not done.out


def test_a_truncated_body_comes_with_a_warning(shell, serve):
    db = "--db", "kept/cut.db"
    (shell.folder / "kept").mkdir()
    shell.sitespider("crawl", serve({"/": page(text="word " * 2000)}).url, "--max-size=4000", *db)
    assert "may not be whole" in InProcess(shell).sitespider("show", "/", "--body", *db).err
    assert [entry["db"] for entry in InProcess(shell).listing("list", *db)] == ["kept/cut.db"]


def test_a_crawl_is_never_written_over(shell):
    [crawl] = shell.listing("list")
    assert "is a database" in shell.sitespider("report", "urls", "-o", crawl["db"], status=2).err


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("report d", "duplicates domains"), ("export s", "sitemap"), ("diff --only f", "fixed")],
)
def test_completion(shell, monkeypatch, typed, offered):
    monkeypatch.setitem(shell.env, "_SITESPIDER_COMPLETE", "bash_complete")
    monkeypatch.setitem(shell.env, "COMP_WORDS", f"sitespider {typed}")
    monkeypatch.setitem(shell.env, "COMP_CWORD", str(len(typed.split())))
    assert shell.sitespider().out.split() == [f"plain,{name}" for name in offered.split()]
