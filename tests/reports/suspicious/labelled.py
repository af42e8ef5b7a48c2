"""Crawls a labelled set of cases as one site, and reports the level that each case gets."""

import tomllib
from pathlib import Path

from tests.reports.suspicious.fake_web import HOME, answers, behind_proxy, crawl_web, html
from tests.support.server import page

FOUND = ("high", "medium")


def levels_in(name, shell, serve):
    """Return the level of each case's worst finding, or None, by label and then by case."""
    cases = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
    routes = {}
    for label, named in cases.items():
        for case, parts in named.items():
            routes |= answers(parts.pop("web", {}))
            routes[f"{HOME}{label}/{case}"] = html(**parts)
    paths = [f"/{label}/{case}" for label, named in cases.items() for case in named]
    routes[HOME] = page(*paths, title="Hill Garden Club")
    behind_proxy(shell, serve, routes)
    crawl_web(shell, "--bodies", "all")
    levels = {label: dict.fromkeys(named) for label, named in cases.items()}
    for finding in reversed(shell.listing("report", "suspicious")):
        for source in finding["sources"]:
            label, case = source.split()[0].removeprefix(HOME).split("/")
            levels[label][case] = finding["level"]
    return levels
