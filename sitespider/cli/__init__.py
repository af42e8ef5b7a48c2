"""The `sitespider` command: its entry point, and the conversion of errors to exit statuses."""

import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from sitespider import __version__
from sitespider.cli.terminal import say, show_index_progress, unless_closed
from sitespider.errors import CrawlError, UsageError, suggest
from sitespider.options import OPTIONS

# In the order of `--help`. Each has a module in `commands`, imported only when the command runs.
COMMANDS = (
    "crawl", "resume", "check", "list", "status", "where", "report", "search", "show", "diff",
    "export", "serve",
)  # fmt: skip
_HIDDEN_COMMANDS = ("internal",)
_INTERRUPTED_STATUS = 130
_URL_CREDENTIALS = re.compile(r"(?<=://)\S*@")


class _LazyGroup(click.Group):
    """Imports a command's module only when it is needed, to keep start-up fast."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in (*COMMANDS, *_HIDDEN_COMMANDS):
            return None
        command: click.Command = import_module(f"{__name__}.commands.{name}").command
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name = args[0]
        if not (self.get_command(ctx, name) or name.startswith("-") or ctx.resilient_parsing):
            is_address = "." in name or ":" in name
            advice = f"did you mean 'crawl {name}'?" if is_address else suggest(name, COMMANDS)
            raise click.UsageError(f"There is no command '{name}': {advice}")
        return super().resolve_command(ctx, args)


@click.group(
    cls=_LazyGroup,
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
    """Set up the process, run the command line, and exit."""
    gc.set_threshold(50_000)  # Importing Scrapy makes many objects, and no garbage.
    # A stream that was closed, as by `2>&-`, must not lend its descriptor to the database.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
            os.set_inheritable(getattr(sys, name).fileno(), True)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    show_index_progress()
    status = run()
    with unless_closed(sys.stderr):
        sys.stderr.flush()
    gc.freeze()  # The process is ending, so looking for garbage would only keep the user waiting.
    sys.exit(status)


def _without_secrets(message: str, arguments: Sequence[str]) -> str:
    """Remove credentials from an error message, in which Click repeats unexpected arguments."""
    flags = {f"--{name}" for name, option in OPTIONS.items() if option.life == "secret"}
    has_secret = any(argument.partition("=")[0] in flags for argument in arguments)
    if has_secret and message.startswith("Got unexpected extra argument"):
        return "There is an extra argument: put quotes round a value that has spaces."
    return _URL_CREDENTIALS.sub("***@", message)


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit status."""
    try:
        return int(sitespider.main(arguments, "sitespider", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "sitespider"
        message = _without_secrets(error.format_message(), arguments or sys.argv)
        say(f"{message} See '{command} --help'.", "red")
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
        return _INTERRUPTED_STATUS
