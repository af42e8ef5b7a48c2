"""The package as users get it, and the docs' account of its options."""

import re
import shutil
import subprocess
import sys
import zipfile

from sitespider.options import OPTIONS
from tests.dashboard.client import Dashboard
from tests.support.server import tree
from tests.support.shell import ROOT


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "sitespider", tmp_path / "sitespider", ignore=ignored)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    files = {path.relative_to(tmp_path).as_posix() for path in package.rglob("*") if path.is_file()}
    build = "import setuptools.build_meta as backend; backend.build_wheel('.')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert files <= set(wheel.namelist())


def test_every_command_runs_in_a_new_interpreter(shell, serve):
    """Other tests fork commands with every module loaded, which can hide a missing import."""
    shell.may_fork = False
    site = serve(tree(2))
    shell.spider(start_url=site.url)
    commands = [
        f"crawl {site.url} --max-pages 1", "resume --max-pages none", "list", "status", "diff",
        "report suspicious", "search page", "show /p/1", "where /p/1", "export html",
        f"check {site.url}",
    ]  # fmt: skip
    for command in commands:
        shell.sitespider(*command.split())
    assert (
        "sitespider, version" in shell.start("python", "-m", "sitespider", "--version").finish().out
    )


def test_the_dashboard_runs_in_a_new_interpreter(shell):
    shell.may_fork = False
    dashboard = Dashboard(shell)
    assert dashboard.get("/").status == 200
    dashboard.stop()


def test_the_docs_list_every_option_and_no_other():
    table = (ROOT / "docs/crawling.md").read_text().split("## Options")[1].split("##")[0]
    cells = re.findall(r"(?m)^\| (`.*?) \|", table)
    assert re.findall(r"`(\w+)`", " ".join(cells)) == list(OPTIONS)


def test_every_link_between_the_docs_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                slugs = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"
