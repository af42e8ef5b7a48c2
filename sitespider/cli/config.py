"""Reads a command's defaults from `sitespider.toml`, or from `[tool.sitespider]`.

The file may come from a stranger's branch. So it cannot name code, reach a path outside its own
folder, or decide where the secrets of whoever runs the command are sent.
"""

import os
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from sitespider.cli.terminal import say
from sitespider.errors import UsageError, suggest
from sitespider.options import DEFAULTS, OPTIONS, read_options
from sitespider.parse.urllist import read_text_file
from sitespider.policy.tokens import has_secret

Command = Callable[..., Any]

_CONFIG = "sitespider.config"
_COMMANDS = ("check", "crawl")
_NOT_KEYS = ("config", "help", "set")
# These are arguments on the command line, and no flags.
_STARTS = ("start_url", "folder")
_NOT_PATHS = (("since", "last"), ("output", "-"))
# `output` replaces a file, which must not be one that a program runs.
_REPORT_ENDINGS = (".csv", ".json", ".jsonl", ".log", ".md", ".sarif", ".txt", ".xml")
_SECRET_SETTING = re.compile("AUTH|HEADERS")


@dataclass(frozen=True)
class Config:
    """A file's values by key. The paths among them are absolute."""

    name: str = ""
    values: dict[str, Any] = field(default_factory=dict)

    def gave(self, key: str) -> bool:
        """Whether the file's value for a flag is in force, as the flag was not typed."""
        source = click.get_current_context().get_parameter_source(key)
        return key in self.values and source is ParameterSource.DEFAULT_MAP

    def guard_secrets(self, arguments: dict[str, Any], typed: list[str]) -> None:
        """Refuse what would redirect secrets. `typed` are the command's URL or folders."""
        parameters = click.get_current_context().params
        has_secrets = (
            os.environ.get("SITESPIDER_AUTH")
            or arguments.get("cookies")
            or any(arguments.get(name) and not self.gave(name) for name in ("auth", "header"))
            or any(map(_SECRET_SETTING.search, parameters["settings"]))
            or any("@" in each or has_secret(each) for each in typed)
        )
        used = [key for key in self.values if self.gave(key) and arguments.get(key)]
        used += [key for key in _STARTS if key in self.values and not typed and key in arguments]
        for key in used if has_secrets else ():
            is_narrower = key == "scope" and self.values[key] in (DEFAULTS.scope, "path")
            steers = OPTIONS[key].steers_secrets if key in OPTIONS else key == "base_url"
            if steers and not is_narrower:
                raise UsageError(
                    f"{self.name} sets {key}, which decides where this run's secrets go: give "
                    "that on the command line instead."
                )


def configurable(command: Command) -> Command:
    """Let a file give defaults for a command's flags. The command gets the file as `config`."""

    @click.option(
        "--config",
        metavar="FILE",
        type=click.Path(),
        is_eager=True,
        expose_value=False,
        callback=_load,
        help="Options in TOML, or none.  [default: sitespider.toml or pyproject.toml]",
    )
    @wraps(command)
    def with_config(**arguments: Any) -> Any:
        config: Config = click.get_current_context().meta[_CONFIG]
        if config.values:
            say(f"Using the options in {config.name}")
        return command(config=config, **arguments)

    return with_config


def _load(ctx: click.Context, _: click.Parameter, named: str | None) -> None:
    ctx.meta[_CONFIG] = Config()
    if ctx.resilient_parsing or named == "none":
        return
    for path in [Path(named)] if named else _candidates():
        if (table := _table_in(path)) is not None:
            config = ctx.meta[_CONFIG] = _read(ctx, path, table)
            flags = _flags_of(ctx.command)
            ctx.default_map = {
                str(flags[key].name): value for key, value in config.values.items() if key in flags
            }
            return
    if named:
        raise UsageError(f"'{named}' has no [tool.sitespider]: add it, or pass another --config.")


def _candidates() -> Iterator[Path]:
    """Yield the files in this folder and, within a Git checkout, in those above it."""
    folders = [Path.cwd(), *Path.cwd().parents]
    top = next((n for n, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    for folder in folders[: top + 1]:
        files = (folder / name for name in ("sitespider.toml", "pyproject.toml"))
        yield from (Path(os.path.relpath(file)) for file in files if file.is_file())


def _table_in(path: Path) -> Any:
    """Return the file's options, or None if it is a project's file that has none."""
    text, is_shared = read_text_file(str(path)), path.name == "pyproject.toml"
    if is_shared and "sitespider" not in text:
        return None
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(
            f"{path} is not TOML: {error}. Correct it. A pattern needs 'single quotes'."
        ) from None
    tools = document.get("tool")
    table = tools.get("sitespider") if isinstance(tools, dict) else None
    return table if is_shared or table is not None else document


def _read(ctx: click.Context, path: Path, table: Any) -> Config:
    if not isinstance(table, dict):
        raise UsageError(f"In {path}, tool.sitespider needs to be a table of options.")
    flags, values = _flags_of(ctx.command), {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key in ("set", "settings"):
            raise UsageError(f"{path} cannot hold Scrapy's settings, which may name code: use -s.")
        if isinstance(value, dict):
            raise UsageError(f"{path} has a table '{written}': move its options up, out of it.")
        if key not in flags and key not in _STARTS:
            _check_known(ctx, path, key)
            continue
        try:
            values[key] = _value_for(key, flags.get(key), value, path.parent.resolve())
            if key in flags:
                flags[key].type_cast_value(ctx, values[key])
        except UsageError as error:
            raise UsageError(f"In {path}: {error}") from None
        except click.BadParameter as error:
            raise UsageError(f"In {path}: correct {key}, since {error.message}") from None
    return Config(str(path), values)


def _check_known(ctx: click.Context, path: Path, key: str) -> None:
    """Refuse a key that no command has."""
    group = ctx.find_root().command
    assert isinstance(group, click.Group)
    commands = filter(None, (group.get_command(ctx, name) for name in _COMMANDS))
    known = [*_STARTS, *(key for command in commands for key in _flags_of(command))]
    if key not in known:
        raise UsageError(f"{path} has no option '{key}': {suggest(key, dict.fromkeys(known))}")


def _flags_of(command: click.Command) -> dict[str, click.Option]:
    """Return a command's flags by key, which is the long name with `_` for `-`."""
    options = (each for each in command.params if isinstance(each, click.Option))
    flags = {max(each.opts, key=len).lstrip("-").replace("-", "_"): each for each in options}
    return {key: flag for key, flag in flags.items() if key not in _NOT_KEYS}


def _value_for(key: str, flag: click.Option | None, value: Any, folder: Path) -> Any:
    """Convert a TOML value to what the flag would have been given."""
    is_repeatable = flag.multiple if flag else key == "folder"
    items = value if isinstance(value, list) and is_repeatable else [value]
    if flag and flag.is_flag:
        if not isinstance(value, bool):
            raise UsageError(f"{key} needs true or false, without quotes.")
        return value
    if any(isinstance(each, bool) or not isinstance(each, str | int | float) for each in items):
        raise UsageError(f"{key} needs {'a list of values' if is_repeatable else 'one value'}.")
    items = list(map(str, items))
    if re.match("FILE|FOLDER", (flag.metavar if flag else OPTIONS[key].metavar) or ""):
        items = [
            each if (key, each) in _NOT_PATHS else _inside(folder, key, each) for each in items
        ]
    value = items if is_repeatable else items[0]
    if key in OPTIONS and key != "folder":  # A folder may be one that another command ignores.
        read_options({key: value})
    return value


def _inside(folder: Path, key: str, written: str) -> str:
    is_path = written.isprintable() and "://" not in written and not written.startswith("~")
    path = Path(os.path.realpath(folder / written.strip())) if is_path else None
    if not (path and path.is_relative_to(folder)) or ".git" in path.relative_to(folder).parts:
        raise UsageError(f"{key} needs a path within the file's folder: give any other as a flag.")
    is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    if key == "output" and (is_hidden or not path.name.lower().endswith(_REPORT_ENDINGS)):
        raise UsageError("output needs a report's name, such as links.xml: give others as a flag.")
    return str(path) + "/" * written.endswith("/")
