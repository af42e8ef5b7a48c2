"""Deploying to a real Scrapyd, and running crawls on it."""

import json
import os
import shutil
import subprocess
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.login_app import CREDENTIALS, App
from tests.support.programs import require
from tests.support.server import free_port, page, tree
from tests.support.shell import BIN, ROOT, wait_for
from tests.support.timing import LONG_TIMEOUT, RequestGate

CONFIG = """
[scrapyd]
bind_address = 127.0.0.1
http_port = {}
poll_interval = 0.1
jobs_dir = jobs
items_dir = items
"""


@pytest.fixture(scope="module")
def shell(module_shell):
    return module_shell


@pytest.fixture(scope="module")
def scrapyd(shell):
    """With the project deployed."""
    port = free_port()
    shell.write("scrapyd.conf", CONFIG.format(port))
    del shell.env["SCRAPY_SETTINGS_MODULE"], shell.env["PYTHONPATH"]

    def call(name, post=True, **fields):
        query = urlencode({"project": "sitespider"} | fields)
        url = f"http://127.0.0.1:{port}/{name}.json"
        address, data = (url, query.encode()) if post else (f"{url}?{query}", None)
        with suppress(OSError), build_opener(ProxyHandler({})).open(address, data) as response:
            return json.load(response)

    server = shell.start("scrapyd")
    wait_for(lambda: call("daemonstatus", post=False))
    call.port = port
    deploy(shell, port)
    yield call
    server.terminate()


def deploy(shell, port):
    checkout, git = shell.folder / "checkout", require("git")
    ignored = shutil.ignore_patterns("__pycache__")  # Other tests are writing there.
    shutil.copytree(ROOT / "sitespider", checkout / "sitespider", ignore=ignored)
    for name in (".gitignore", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, checkout)
    config = (ROOT / "scrapy.cfg").read_text().replace("localhost:6800", f"127.0.0.1:{port}")
    (checkout / "scrapy.cfg").write_text(config)

    def run(*command):
        return subprocess.check_output(command, cwd=checkout, env=shell.env, text=True)

    run(git, "init", "-q")
    run(git, "add", ".")
    before = run(git, "status", "--short")
    assert json.loads(run(BIN / "scrapyd-deploy"))["spiders"] == 1
    assert run(git, "status", "--short") == before


def test_deploy_schedule_cancel_and_resume(shell, serve, scrapyd):
    slow, quick = serve(tree(200, 0.1)), serve(tree(20))
    gate = RequestGate(slow, 5)

    def schedule(**fields):
        return scrapyd("schedule", spider="site", **fields)["jobid"]

    def items_of(job):
        wait_for(lambda: scrapyd("status", post=False, job=job)["currstate"] == "finished")
        feed = shell.folder / "items" / "sitespider" / "site" / f"{job}.jl"
        return [json.loads(line) for line in feed.read_text().splitlines()]

    schedule(start_url=slow.url, db="slow.db", concurrency=2, timeout=LONG_TIMEOUT, jobid="nightly")
    gate.wait_until_blocking()
    beside = schedule(start_url=quick.url, max_depth=1)
    assert [row["result"] for row in items_of(beside)].count("ok") == 4

    scrapyd("cancel", job="nightly")
    gate.open()
    assert "pending" in {row["result"] for row in items_of("nightly")}
    rows = items_of(schedule(db="slow.db", concurrency=40))
    assert sorted(row["url"] for row in rows) == sorted(slow / path for path in slow.routes)
    assert max(slow.hits.values()) == 1


def test_a_job_logs_in_by_the_sites_form(shell, serve, scrapyd):
    app = App(serve)
    fields = {"start_url": app.site.url, "db": "in.db", "login": "/login", "auth": CREDENTIALS}
    job = scrapyd("schedule", spider="site", **fields)["jobid"]
    wait_for(lambda: scrapyd("status", post=False, job=job)["currstate"] == "finished")
    assert len(shell.rows("in.db").paths()) == len(app.pages)


def test_the_nightly_recipe_reports_only_what_is_newly_broken(shell, serve, scrapyd):
    require("curl")
    site = serve({"/": page("/long-gone", "/fragile"), "/fragile": page()})
    shell.env["PATH"] = f"{BIN}{os.pathsep}{shell.env['PATH']}"

    def night(*server, status):
        return shell.start(ROOT / "examples/nightly.sh", site.url, *server).finish(status)

    first = night(status=0)
    assert first.out + first.err == ""
    del site.routes["/fragile"]
    found = night(f"http://127.0.0.1:{scrapyd.port}", status=1).out
    assert site / "fragile" in found
    assert "long-gone" not in found
