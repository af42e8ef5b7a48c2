"""Checking where the start URL leads, and explaining why a crawl cannot begin there."""

from itertools import pairwise

from sitespider.errors import StartError
from sitespider.ipc.results import FetchResult
from sitespider.policy.tokens import redact
from sitespider.policy.urls import domain_of, origin_of
from sitespider.policy.verdicts import PERMANENT_REDIRECTS
from sitespider.store.responses import ResponseStore
from sitespider.writer.link_graph import LinkGraph

_CHECK = "check the address, and that the site is up"
_LAPSED = "the login is wrong or has lapsed, so check auth, or export fresh cookies"
_ADVICE = {
    "blocked": "log in with auth (and login, for a form), header or cookies, or ask to be let in",
    "rate-limited": "try again later, with a delay",
    "proxy": "check the proxy and its login, or name the site in NO_PROXY",
    "network": "check the address, and this machine's network",
    "tls": "if you trust the site, pass its certificate as ca_file, or use insecure",
    "robots": "if the site is yours, turn the robots option off",
    "timeout": f"{_CHECK}, or raise timeout",
    "private-address": "start from that address if you mean to crawl it",
}


def check_redirects(graph: LinkGraph, first_page_id: int) -> None:
    """Refuse a start that a temporary redirect took to another domain, such as a login page."""
    site, page = graph.policy.site, graph.node(first_page_id)
    if site.owns(origin_of(page.url)) or domain_of(page.url) == domain_of(site.start):
        return
    chain = [page]
    while (source := chain[-1].found_on) is not None:
        chain.append(graph.node(source))
    for target, hop in pairwise(chain):
        crosses = domain_of(hop.url) != domain_of(target.url)
        if crosses and ResponseStore(graph.db).status_of(hop.id) not in PERMANENT_REDIRECTS:
            raise StartError(
                f"{site.start} redirects temporarily to {page.url}, on another domain: start from "
                "there to crawl that site, or log in with auth, header or cookies."
            )


def no_page_error(graph: LinkGraph, result: FetchResult) -> StartError:
    """Explain why the last step from the start URL, whose result this is, gave no page."""
    start, node = graph.policy.site.start, graph.node(result.claim.id)
    status, note, reason = result.row.status, result.note, result.row.reason or "redirect-loop"
    if node.redirect_to and (next_reason := graph.node(node.redirect_to).reason):
        reason = "robots" if next_reason == "robots" else "redirect-loop"

    if reason == "robots":
        cause = note or "robots.txt forbids it"
    elif reason == "blocked" and note:
        cause = note
    elif status and reason in ("http-error", "blocked", "rate-limited"):
        cause = f"it answers HTTP {status} ({reason})"
    else:
        cause = f"{reason} ({note})" if note else reason
    has_lapsed = reason == "blocked" and graph.policy.has_session
    advice = _LAPSED if has_lapsed else _ADVICE.get(reason, _CHECK)
    where = start if node.url == start else f"{start}, which redirects to {node.url}"
    return StartError(f"Cannot crawl {redact(where)}: {cause}; {advice}.")
