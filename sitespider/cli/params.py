"""Click parameter types and helpers: free text, lists of kinds, and shell completion."""

import os
import re
from collections.abc import Callable, Collection, Iterable

import click

from sitespider.errors import UsageError, suggest

# A prefix that hides a leading `-` from Click. No real argument contains a NUL.
_NOT_AN_OPTION = "\0"


def free_text(argument: str) -> str:
    """Convert an argument to valid Unicode.

    Bytes that are not UTF-8 reach Python as surrogates, which no database accepts.
    """
    return os.fsencode(argument.removeprefix(_NOT_AN_OPTION)).decode(errors="replace")


class FreeTextCommand(click.Command):
    """A command that reads `-sourdough` as a word, and not as the options `-s -o urdough`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        names = {name for option in options for name in option.opts}
        takes_value = {name for option in options if not option.is_flag for name in option.opts}
        marked = []
        for before, argument in zip(["", *args], args, strict=False):
            is_word = argument[:1] == "-" and argument[:2] != "--" and argument not in names
            if is_word and before not in takes_value:
                argument = _NOT_AN_OPTION + argument
            marked.append(argument)
        return super().parse_args(ctx, marked)


def parse_kinds(flag: str, values: Collection[str], known: Collection[str]) -> set[str]:
    """Return the names given to a flag that can be repeated, or take a list with commas."""
    names = set(re.findall(r"[^,\s]+", ",".join(values).lower()))
    if values and not names:
        raise UsageError(f"{flag} needs a kind: choose from {', '.join(known)}.")
    for name in sorted(names.difference(known)):
        raise UsageError(f"{flag} has no kind '{name}': {suggest(name, known)}")
    return names


def parse_statuses(flag: str, values: Collection[str]) -> set[int]:
    """Return the HTTP statuses in lists such as `403,429`, `500-599` and `5xx`."""
    statuses: set[int] = set()
    for word in re.findall(r"[^,;\s]+", ",".join(values).lower()):
        found = re.fullmatch(r"([1-9](?:\d\d|xx))(?:(?:-|\.\.=?)([1-9]\d\d))?", word, re.ASCII)
        first, last = (found[1], found[2] or found[1]) if found else ("1", "0")
        if not (span := range(int(first.replace("x", "0")), int(last.replace("x", "9")) + 1)):
            raise UsageError(f"{flag} needs statuses such as 403,429 or 500-599, not '{word}'.")
        statuses.update(span)
    return statuses


def complete_from(
    names: Iterable[str],
) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Return a shell completion callback that offers these names."""
    return lambda ctx, parameter, prefix: [name for name in names if name.startswith(prefix)]
