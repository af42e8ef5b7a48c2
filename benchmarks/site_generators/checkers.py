"""Running each link checker on a build. Each returns its failing findings, and what it cost."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin

from benchmarks.measure import SITESPIDER, Cost, measure
from benchmarks.site_generators.content import ORIGIN
from benchmarks.site_generators.generators import Build
from benchmarks.site_generators.programs import offline, project

_LINKINATOR_PORT = 8673


@dataclass(frozen=True, order=True)
class Finding:
    url: str
    page: str


def ours(build: Build, scratch: Path) -> tuple[set[Finding], Cost]:
    output = scratch / "ours.jsonl"
    flags = ["--offline", "--base-url", build.url, "--format", "jsonl", "--output", output]
    if build.generator.clean_urls:
        flags.append("--clean-urls")
    cost = measure(offline([SITESPIDER, "check", build.folder, *flags]), scratch, (0, 1))
    entries = map(json.loads, output.read_text().splitlines())
    return {Finding(e["url"], e["page"] or "") for e in entries if e["fails"]}, cost


def lychees(build: Build, scratch: Path) -> tuple[set[Finding], Cost]:
    root, output = _server_root(build, scratch), scratch / "lychee.json"
    flags = ["--offline", "--include-fragments", "--index-files", "index.html", "--root-dir", root]
    flags += ["--remap", f"^{re.escape(ORIGIN)}/ {root.as_uri()}/"]
    if build.generator.clean_urls:
        flags += ["--fallback-extensions", "html"]
    flags += ["--no-progress", "--format", "json", "--output", output]
    inputs = [root / "**" / "*.html", root / "**" / "*.css"]
    cost = measure(offline(["lychee", *flags, *inputs]), scratch, (0, 2))
    return {
        Finding(error["url"].replace(root.as_uri(), ORIGIN), file.replace(str(root), ORIGIN))
        for file, errors in json.loads(output.read_text())["error_map"].items()
        for error in errors
    }, cost


def linkinators(build: Build, scratch: Path) -> tuple[set[Finding], Cost]:
    server, output = f"http://127.0.0.1:{_LINKINATOR_PORT}", scratch / "linkinator.json"
    options = {
        "path": "**/*.{html,css}",
        "serverRoot": str(_server_root(build, scratch)),
        "port": _LINKINATOR_PORT,
        "checkCss": True,
        "checkFragments": True,
        "cleanUrls": build.generator.clean_urls,
        "urlRewriteExpressions": [{"pattern": f"^{re.escape(ORIGIN)}", "replacement": server}],
        # This includes localhost, which linkinator could judge only by requesting it.
        "linksToSkip": [f"^https?://(?!{_host(server)}/|{_host(ORIGIN)}/)"],
    }
    folder = project(build.folder.parent, "linkinator")
    # Node.js looks for packages beside the script.
    script = shutil.copy(Path(__file__).with_name("linkinator.mjs"), folder)
    cost = measure(offline(["node", script, json.dumps(options), output]), scratch)
    return {
        Finding(urljoin(ORIGIN, e["url"]), urljoin(ORIGIN, e.get("parent", "")))
        for e in json.loads(output.read_text().replace(server, ORIGIN))
    }, cost


def _host(origin: str) -> str:
    return re.escape(origin.partition("://")[2])


def _server_root(build: Build, scratch: Path) -> Path:
    """A folder with the build at its base path. Neither peer has an option for such a path."""
    root = scratch / "served"
    shutil.copytree(build.folder, root / build.base.strip("/"))
    return root


CHECKERS = {"sitespider": ours, "lychee": lychees, "linkinator": linkinators}
