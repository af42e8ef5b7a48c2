"""Where the start URL leads, and whether a crawl can go on from there."""

from itertools import pairwise

from sitespider.errors import StartError
from sitespider.ipc.messages import FetchResult
from sitespider.policy.tokens import redact
from sitespider.policy.urls import domain_of, origin_of
from sitespider.policy.verdicts import PERMANENT_REDIRECTS
from sitespider.store.graph import GraphStore, Node
from sitespider.writer.link_graph import LinkGraph

_CHECK = "check the address, and that the site is up"
_LAPSED = "the login is wrong or has lapsed, so check auth, or export fresh cookies"
_ADVICE = {
    "blocked": "log in with auth (and login, for a form), header or cookies, or ask to be let in",
    "rate-limited": "try again later, with a delay",
    "tls": "if you trust the site, pass its certificate as ca_file, or use insecure",
    "robots": "if the site is yours, turn the robots option off",
    "timeout": f"{_CHECK}, or raise timeout",
    "private-address": "start from that address if you mean to crawl it",
}


def check_move(web: LinkGraph, graph: GraphStore, landed: Node) -> None:
    """Refuse a start that a temporary redirect took to another domain, such as a login page."""
    start = web.policy.site.start
    if web.policy.site.owns(origin_of(landed.url)) or domain_of(landed.url) == domain_of(start):
        return
    chain = [landed]
    while (source := chain[-1].found_on) is not None:
        chain.append(web.by_id([source])[source])
    for target, hop in pairwise(chain):
        crosses = domain_of(hop.url) != domain_of(target.url)
        if crosses and graph.status_of(hop.id) not in PERMANENT_REDIRECTS:
            raise StartError(
                f"{start} redirects temporarily to {landed.url}, on another domain: start from "
                "there to crawl that site, or log in with auth, header or cookies."
            )


def dead_end(start: str, node: Node, visit: FetchResult, has_session: bool) -> StartError:
    """Why the last step from the start URL gave no page."""
    where = start if node.url == start else f"{start}, which redirects to {node.url}"
    reason = visit.row.reason or "redirect-loop"
    if reason == "robots":
        cause = visit.note or "robots.txt forbids it"
    elif reason == "blocked" and visit.note:
        cause = visit.note
    elif visit.row.status and reason in ("http-error", "blocked", "rate-limited"):
        cause = f"it answers HTTP {visit.row.status} ({reason})"
    else:
        cause = f"{reason} ({visit.note})" if visit.note else reason
    advice = _LAPSED if reason == "blocked" and has_session else _ADVICE.get(reason, _CHECK)
    return StartError(f"Cannot crawl {redact(where)}: {cause}; {advice}.")
