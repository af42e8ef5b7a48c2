"""Flags that several commands share. Those of a crawl are made from its options."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import click

from sitespider.cli.params import complete_from
from sitespider.cli.terminal import say
from sitespider.errors import UsageError
from sitespider.options import DEFAULTS, OPTIONS, Option, values
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Crawl
lazy from sitespider.reports.status.summary import summarise

Command = Callable[..., Any]

# The key in `ctx.meta` that says whether `-v` was given.
_VERBOSE = "sitespider.verbose"


def _stored_crawls(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [location for location in Catalog().locations() if location.startswith(typed)]


db_option = click.option(
    "--db", metavar="FILE", shell_complete=_stored_crawls, help="The crawl.  [default: the newest]"
)


@contextmanager
def opened_crawl(db: str | None) -> Iterator[Crawl]:
    """Open a crawl to read, and afterwards warn if it covers only a part of the site."""
    crawl = Catalog().open(db)
    try:
        yield crawl
        if caveat := summarise(crawl).caveat():
            say(caveat, "yellow")
    finally:
        crawl.close()


def crawl_options(*, without: Collection[str]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        command = click.option(
            "-s", "--set", "settings", metavar="NAME=VALUE", multiple=True, callback=_read_settings,
            help="A Scrapy setting.",
        )(command)  # fmt: skip
        command = click.option(
            "-v", "--verbose", is_flag=True, is_eager=True, expose_value=False,
            callback=_note_verbose, help="Log each request, retry, skip and commit.",
        )(command)  # fmt: skip
        for name, option in reversed(OPTIONS.items()):
            if name not in without:
                command = _flag_for(name, option)(command)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Keep the options that the user typed, so that a resumed crawl keeps the rest."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def _flag_for(name: str, option: Option) -> Callable[[Command], Command]:
    flag, default = name.replace("_", "-"), getattr(DEFAULTS, name)
    if option.read is values.switch:
        declaration = f"--{flag}" if option.life == "run" else f"--{flag}/--no-{flag}"
        help = option.help + "  [default: on]" * default
        return click.option(declaration, name, is_flag=True, default=None, help=help)
    choices = option.metavar.split("|") if option.metavar.islower() else None
    return click.option(
        f"--{flag}",
        name,
        metavar=option.metavar,
        multiple=option.repeatable,
        help=option.help + (f"  [default: {option.show(default)}]" if default else ""),
        type=click.Path() if option.metavar in ("FILE", "FOLDER") else str,
        shell_complete=complete_from(choices) if choices else None,
    )


def _note_verbose(ctx: click.Context, _: click.Parameter, is_verbose: bool) -> None:
    ctx.meta[_VERBOSE] = is_verbose


def _read_settings(
    ctx: click.Context, _: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise UsageError(f"-s needs NAME=VALUE, not '{wrong[0]}'.")
    settings = dict(pair.split("=", 1) for pair in pairs)
    return _with_debug_log(settings) if ctx.meta.get(_VERBOSE) else settings


def _with_debug_log(settings: dict[str, str]) -> dict[str, str]:
    """Add the settings for our debug log, without that of the libraries."""
    try:
        chosen = json.loads(settings.get("LOG_LEVELS", "{}"))
        levels = {"scrapy": "WARNING", "asyncio": "WARNING", **chosen}
    except ValueError, TypeError:
        raise UsageError('LOG_LEVELS needs JSON, such as {"sitespider.writer": "INFO"}.') from None
    defaults = {
        "LOG_LEVEL": "DEBUG",
        "LOG_FORMAT": "%(asctime)s.%(msecs)03d [%(name)s] %(levelname)s: %(message)s",
        "LOG_DATEFORMAT": "%H:%M:%S",
    }
    return defaults | settings | {"LOG_LEVELS": json.dumps(levels)}
