"""Works out from `check`'s arguments what is to be checked: a URL, folders, files or a list."""

import os
import re
from collections.abc import Sequence
from typing import Any

from sitespider.cli.config import Config
from sitespider.cli.flags import given
from sitespider.errors import UsageError

# A host has a dot or a port. Anything else was meant as a path, and must not be looked up.
_ADDRESS = re.compile(r"\s*(\w+://|localhost\b|\[|[^/\\.]+[.:](?!x?html?\s*$)\w)", re.IGNORECASE)


def with_targets(
    options: dict[str, Any], typed: Sequence[str], base_url: str | None, config: Config
) -> dict[str, Any]:
    """Return the crawl's options, with where it starts. What was typed wins over the file."""
    options = given(options)
    if typed and config.gave("urls"):
        del options["urls"]
    # Unlike pathlib, os.path does not raise for a name that is too long.
    is_resumed = "db" in options and not config.gave("db") and os.path.isfile(options["db"])  # noqa: PTH113
    targets, starts = typed, {}
    if not (typed or is_resumed or "urls" in options):
        keys = filter(config.values.get, ("start_url", "folder"))
        starts = {key: config.values[key] for key in keys}
        targets = starts.get("folder") or list(starts.values())
        base_url = base_url or (starts.get("start_url") if "folder" in starts else None)
    # A file's `start_url` has not been held to its folder, so it must not be taken for a path.
    paths = list(filter(os.path.exists, typed or starts.get("folder", ())))
    config.guard_secrets(options | starts | {"base_url": paths and base_url}, list(typed))
    for target in targets:
        if target not in paths and not _ADDRESS.match(target):
            raise UsageError(
                f"There is no folder '{target}', nor file: build the site first, or give a URL."
            )
    if len(targets) > max(len(paths), 1):
        raise UsageError("Give one URL, or any number of folders and files, or a list with --urls.")
    if paths:
        return options | given({"folder": paths, "start_url": base_url})
    if base_url and not config.gave("base_url"):
        raise UsageError(f"--base-url is for a folder, and '{''.join(targets)}' is not one.")
    if not (targets or "urls" in options or "db" in options):
        raise UsageError("There is nothing to check: give a URL or a folder.")
    return options | given({"start_url": next(iter(targets), None)})
