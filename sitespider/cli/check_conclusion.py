"""Prints what follows a link check's findings: totals, what was not seen, and what to do next."""

from sitespider.cli.summary import db_flag
from sitespider.cli.terminal import say
from sitespider.reports.check import coverage
from sitespider.reports.check.link_check import Criteria, LinkCheck
from sitespider.reports.check.problems import KINDS
from sitespider.reports.registry import REPORTS
from sitespider.store.crawl import Crawl
from sitespider.store.outside_cache import FROM_CACHE
from sitespider.text import counted

_OUTDATED_SHOWN = 20


def why_incomplete(crawl: Crawl, criteria: Criteria, *, is_kept: bool) -> str | None:
    """Return a message if the check saw too little to pass. `is_kept` is of its database."""
    if not (pending := crawl.counts().pending):
        return coverage.why_incomplete(crawl, criteria)
    flag = db_flag(crawl) or f" --db {crawl.db.name}"
    finish = f", or finish it with 'sitespider check --max-pages none{flag}'" if is_kept else ""
    urls = counted(pending, "URL")
    return f"The check is incomplete, with {urls} pending: raise its limits{finish}."


def print_conclusion(
    crawl: Crawl, check: LinkCheck, *, is_incomplete: bool, is_kept: bool, show_all: bool
) -> None:
    counts, findings = crawl.counts(), check.counts()
    found = [REPORTS[kind].describe_count(findings[kind]) for kind in KINDS if findings[kind]]
    if findings["cloaked"]:
        found.append(counted(findings["cloaked"], "cloaked link"))
    if findings["known"] and not found:
        found.append("nothing new")
    found += [f"{findings[k]:,} {k}" for k in ("known", "ignored", "accepted") if findings[k]]
    not_checked = coverage.not_checked(crawl, check)
    truncated = counts.of("ok", reason="truncated")
    is_partial = not_checked or truncated or counts.pending
    all_clear = "nothing is wrong" + (" with those" if is_partial else "")
    checked = counted(counts.fetched, "URL")
    if check.policy.options.cache:
        cached = crawl.db.value("SELECT count(*) FROM url_rows WHERE note = ?", FROM_CACHE)
        checked += f" ({cached:,} {FROM_CACHE})"
    colour = "red" if check.has_failed or is_incomplete else "green"
    say(f"Checked {checked}: {', '.join(found) or all_clear}.", colour)
    if not_checked:
        advice = " See 'sitespider report skipped'." if is_kept and counts.of("skipped") else ""
        say(f"Not checked: {', '.join(not_checked)}.{advice}", "yellow")
    if truncated:
        say(f"Only the beginning of {counted(truncated, 'page')} was read.", "yellow")
    for hint in check.hints():
        say(hint, "yellow")
    if not is_incomplete:
        _print_outdated(check, None if show_all else _OUTDATED_SHOWN)


def _print_outdated(check: LinkCheck, limit: int | None) -> None:
    if not (outdated := check.outdated()):
        return
    entries = counted(len(outdated), "entry", "entries")
    verb = "applies" if len(outdated) == 1 else "apply"
    say(f"{entries} of the baseline no longer {verb}, so write it again with --output:")
    for problem, link, page in outdated[:limit]:
        say(f"  {problem}: {link}" + (f" on {page}" if page not in ("", "*") else ""))
    if limit and len(outdated) > limit:
        say(f"  and {len(outdated) - limit:,} more: add --all to see them.")
