"""The `sitespider` command."""

import gc
import os
import re
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from sitespider import __version__
from sitespider.cli.terminal import say, show_index_progress
from sitespider.errors import CrawlError, UsageError, suggest
from sitespider.options import OPTIONS

# Each command's module, which is imported only when that command is wanted.
COMMANDS = {
    "crawl": "crawling", "resume": "crawling", "check": "checking",
    "list": "asking", "status": "asking", "where": "asking", "report": "asking",
    "search": "searching", "show": "showing", "diff": "comparing", "export": "exporting",
    "serve": "serving",
}  # fmt: skip
_HIDDEN = {"obey": "crawling"}
_INTERRUPTED = 130
_LOGIN = re.compile(r"(?<=://)\S*@")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if (module := (COMMANDS | _HIDDEN).get(name)) is None:
            return None
        found = vars(import_module(f"{__name__}.{module}")).values()
        return next(each for each in found if isinstance(each, click.Command) and each.name == name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name = args[0]
        if not (self.get_command(ctx, name) or name.startswith("-") or ctx.resilient_parsing):
            is_address = "." in name or ":" in name
            advice = f"did you mean 'crawl {name}'?" if is_address else suggest(name, COMMANDS)
            raise click.UsageError(f"There is no command '{name}': {advice}")
        return super().resolve_command(ctx, args)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="sitespider")
def sitespider() -> None:
    """Map a whole web site into a database, and ask it questions.

    \b
    Examples:
      sitespider crawl example.com
      sitespider report broken
      sitespider where casino

    \b
    Shell completion (or zsh_source, or fish_source):
      eval "$(_SITESPIDER_COMPLETE=bash_source sitespider)"
    """


def main() -> None:
    gc.set_threshold(50_000)  # Importing Scrapy makes many objects, and no garbage.
    if sys.stdout is None:  # It was closed, as by `>&-`.
        sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    show_index_progress()
    status = _status_of_command()
    gc.freeze()  # The process is ending, so looking for garbage would only keep the user waiting.
    sys.exit(status)


def _without_secrets(message: str) -> str:
    """Click repeats what it does not expect, such as the rest of a header that lacks its quotes."""
    flags = {f"--{name}" for name, option in OPTIONS.items() if option.life == "secret"}
    has_secret = any(argument.partition("=")[0] in flags for argument in sys.argv)
    if has_secret and message.startswith("Got unexpected extra argument"):
        return "There is an extra argument: put quotes round a value that has spaces."
    return _LOGIN.sub("***@", message)


def _status_of_command() -> int:
    try:
        return int(sitespider.main(prog_name="sitespider", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "sitespider"
        say(f"{_without_secrets(error.format_message())} See '{command} --help'.", "red")
        return error.exit_code
    except CrawlError as error:
        say(str(error), "red")
        return error.exit_status
    except OSError as error:
        if error.filename is None:
            raise
        say(f"Cannot use '{error.filename}': {error.strerror}. Check the path.", "red")
        return UsageError.exit_status
    except click.Abort:
        return _INTERRUPTED
