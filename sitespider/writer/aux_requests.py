"""Work that links do not bring: sitemaps, and a subclass's own requests."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from sitespider import limits
from sitespider.ipc.messages import FetchResult, UserRequest
from sitespider.items import FETCHED
from sitespider.parse.sitemap import USUAL_PATH, Sitemap, sitemaps_named_in
from sitespider.policy.admission import Policy, Role, too_long
from sitespider.store.graph import GraphStore, Node
from sitespider.store.queue import AuxRequest, QueueStore, TaskKind
from sitespider.writer.link_graph import LinkGraph


def seek_sitemaps(queue: QueueStore, policy: Policy, origin: str) -> None:
    if not (policy.options.sitemaps and policy.follows_links and policy.site.owns(origin)):
        return
    robots = queue.robots(origin)
    if robots is None:
        queue.add_aux_requests(_errands("robots", [f"{origin}/robots.txt"], 0))
    else:
        queue.add_aux_requests(_errands("sitemap", sitemaps_named_in(origin, robots), 0))


def complaints_about(visit: FetchResult) -> Iterator[str]:
    """A sitemap has no row to say what went wrong. The usual path is only our guess, though."""
    url, row = visit.claim.url, visit.row
    sitemap, size = visit.sitemap, limits.SITEMAP_SIZE // limits.MiB
    if sitemap and not sitemap.is_whole:
        yield f"The sitemap {url} is cut short, or over {size} MiB: only its beginning is read."
    elif sitemap and not (sitemap.pages or sitemap.sitemaps or url.endswith(USUAL_PATH)):
        yield f"The sitemap {url} lists no URL that can be read."
    is_absent = row.result == "skipped" or (row.status is not None and row.status < 429)
    if (
        row.result != "ok"
        and row.reason != "external"
        and not (is_absent and url.endswith(USUAL_PATH))
    ):
        cause = f"HTTP {row.status}" if row.status else row.reason
        yield f"Cannot read the sitemap {url} ({cause}): to ask again, resume with retry."


def record_sitemap(web: LinkGraph, queue: QueueStore, sitemap: Sitemap, nesting: int) -> None:
    if nesting < limits.SITEMAP_NESTING:
        queue.add_aux_requests(_errands("sitemap", sitemap.sitemaps, nesting + 1))
    urls = [web.policy.row_url(url) for url in sitemap.pages]
    nodes = web.by_url(urls)
    for node in map(nodes.__getitem__, urls):
        web.touch(node)
        node.in_sitemap = 1
        web.offer(node, Role.IN_SITEMAP, None, None)


def _errands(kind: TaskKind, urls: Iterable[str], nesting: int) -> list[AuxRequest]:
    return [
        AuxRequest(hashlib.sha256(f"{kind} {url}".encode()).hexdigest(), kind, url, nesting)
        for url in urls
        if not too_long(url)
    ]


def record_requests(
    web: LinkGraph,
    graph: GraphStore,
    queue: QueueStore,
    requests: Sequence[tuple[UserRequest, Node | None, int | None]],
) -> None:
    """Queue (request, the page that made it, depth).

    A GET rides on its URL's row while that is still to be fetched, so the URL is fetched once.
    """
    urls = {r: web.policy.row_url(r.url) for r, _, _ in requests if r.is_get}
    nodes = web.by_url(urls.values())
    ids = {nodes[url].id for url in urls.values()}
    claimed = {task for task, worker in queue.holders(ids).items() if worker is not None}
    spoken_for = graph.with_requests(ids)
    attached: dict[int, str] = {}
    errands = []
    for request, source, depth in requests:
        if request.is_get:
            node = nodes[urls[request]]
            # A rule's link extractor does not see that a link acts.
            role = node.role if node.role == Role.UNSAFE_LINK else Role.PAGE
            non_clicks = source.non_clicks if source else 0
            web.offer(
                node, Role.SEED if request.by_name else role, depth, source, non_clicks=non_clicks
            )
            taken = node.id in spoken_for or node.id in attached
            if request.stored is None or (taken and not request.is_repeat):
                continue
            if not taken and node.result not in FETCHED and node.id not in claimed:
                attached[node.id] = request.stored
                continue
        fingerprint = None if request.is_repeat else request.fingerprint
        errands.append(AuxRequest(fingerprint, "request", request.url, depth, request.stored))
    web.save()
    graph.attach_requests(attached)
    queue.add_aux_requests(errands)
