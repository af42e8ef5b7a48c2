"""Queueing the work that links do not bring: sitemaps, and a subclass's requests.

An auxiliary request is one that has no row of its own.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from sitespider import limits, log
from sitespider.folder.sites import FolderSites
from sitespider.ipc.results import FetchResult, UserRequest
from sitespider.items import FETCHED
from sitespider.parse.sitemap import DEFAULT_PATH, sitemaps_named_in
from sitespider.policy.admission import Policy, Role, is_too_long
from sitespider.store.graph import GraphStore, Node
from sitespider.store.queue import AuxRequest, QueueStore, TaskKind
from sitespider.writer.link_graph import SLICE_SIZE, LinkGraph


def queue_sitemaps(queue: QueueStore, policy: Policy, origin: str) -> None:
    """Queue the sitemaps that the host's robots.txt names, or else that file, or a folder's."""
    if not (policy.options.sitemaps and policy.follows_links and policy.site.owns(origin)):
        return
    if policy.options.folder:
        for folder in FolderSites(policy.options, policy.site.start):
            urls = map(folder.url_for, folder.sitemaps())
            queue.add_aux_requests(_requests_for("sitemap", urls, 0))
        return
    robots = queue.robots(origin)
    if robots is None:
        queue.add_aux_requests(_requests_for("robots", [f"{origin}/robots.txt"], 0))
    else:
        queue.add_aux_requests(_requests_for("sitemap", sitemaps_named_in(origin, robots), 0))


def record_sitemaps(graph: LinkGraph, results: Iterable[FetchResult]) -> None:
    """Give a row to each page that the sitemaps among the results list, and queue nested ones."""
    for result in results:
        if result.claim.kind == "sitemap":
            for problem in _problems_with_sitemap(result):
                log.notice(problem)
        if not (sitemap := result.sitemap):
            continue
        nesting = result.claim.depth or 0
        if nesting < limits.SITEMAP_NESTING:
            nested = _requests_for("sitemap", sitemap.sitemaps, nesting + 1)
            QueueStore(graph.db).add_aux_requests(nested)
        for start in range(0, len(sitemap.pages), SLICE_SIZE):
            urls = list(map(graph.policy.row_url, sitemap.pages[start : start + SLICE_SIZE]))
            for node in graph.by_url(urls).values():
                graph.mark_dirty(node)
                node.in_sitemap = 1
                graph.offer(node, Role.IN_SITEMAP)
            graph.flush()


def _problems_with_sitemap(result: FetchResult) -> Iterator[str]:
    """Describe them, as a sitemap has no row. The usual path is only a guess, and may be absent."""
    url, row = result.claim.url, result.row
    sitemap, size = result.sitemap, limits.SITEMAP_SIZE // limits.MiB
    if sitemap and not sitemap.is_complete:
        yield f"The sitemap {url} is cut short, or over {size} MiB: only its beginning is read."
    elif sitemap and not (sitemap.pages or sitemap.sitemaps or url.endswith(DEFAULT_PATH)):
        yield f"The sitemap {url} lists no URL that can be read."
    is_absent = row.result == "skipped" or (row.status is not None and row.status < 429)
    is_expected = row.reason == "external" or (is_absent and url.endswith(DEFAULT_PATH))
    if row.result != "ok" and not is_expected:
        cause = f"HTTP {row.status}" if row.status else row.reason
        yield f"Cannot read the sitemap {url} ({cause}): to ask again, resume with retry."


def _requests_for(kind: TaskKind, urls: Iterable[str], nesting: int) -> list[AuxRequest]:
    return [
        AuxRequest(hashlib.sha256(f"{kind} {url}".encode()).hexdigest(), kind, url, nesting)
        for url in urls
        if not is_too_long(url)
    ]


def record_user_requests(
    graph: LinkGraph, results: Iterable[FetchResult], unsourced: Sequence[UserRequest]
) -> None:
    """Queue the requests that a subclass made for the results, and those of `start()`.

    A GET is attached to its URL's row while that is unfetched, so that the URL is fetched once.
    """
    requests = [*_requests_of(graph, results), *((request, None, 0) for request in unsourced)]
    if not requests:
        return
    store, queue = GraphStore(graph.db), QueueStore(graph.db)
    urls = {r.url: graph.policy.row_url(r.url) for r, _, _ in requests if r.can_serve_row}
    nodes = graph.by_url(urls.values())
    ids = {node.id for node in nodes.values()}
    claimed = {task for task, worker in queue.holders(ids).items() if worker is not None}
    with_request = store.with_requests(ids)
    attached: dict[int, str] = {}
    priorities: dict[int, int] = {}
    auxiliary = []
    for request, source, depth in requests:
        if request.can_serve_row:
            node = nodes[urls[request.url]]
            role = _role_for(request, node)
            graph.offer(node, role, depth, source, non_clicks=source.non_clicks if source else 0)
            has_request = node.id in with_request or node.id in attached
            if request.priority and not has_request:
                priorities[node.id] = request.priority
            if request.serialized is None or (has_request and not request.is_repeat):
                continue
            is_unsent = node.result not in FETCHED and node.id not in claimed
            passes_the_skip = request.ignores_robots and node.reason == "robots"
            if is_unsent and not (has_request or passes_the_skip):
                attached[node.id] = request.serialized
                continue
            if request.is_for_page_hook and node.internal and not request.is_repeat:
                continue
        fingerprint = None if request.is_repeat else request.fingerprint
        auxiliary.append(
            AuxRequest(
                fingerprint, "request", request.url, depth, request.serialized, request.priority
            )
        )
    graph.save()
    store.attach_requests(attached)
    queue.prioritise(priorities)
    queue.add_aux_requests(auxiliary)


def _role_for(request: UserRequest, node: Node) -> int:
    if request.role == Role.SEED:
        return Role.SEED
    # A rule's link extractor does not see that a link acts, or that it may lead into a trap.
    if node.role == Role.UNSAFE_LINK or (node.role, request.role) == (Role.SUSPECT, Role.SUSPECT):
        return node.role
    return Role.PAGE


def _requests_of(
    graph: LinkGraph, results: Iterable[FetchResult]
) -> Iterator[tuple[UserRequest, Node | None, int | None]]:
    """Yield each request, with the row of the page that made it, and its depth."""
    for result in (each for each in results if each.requests):
        source = graph.node(result.claim.id) if result.claim.kind == "row" else None
        depth = source.depth if source else result.claim.depth
        if depth is not None and result.row.result != "redirect":
            depth += 1
        for request in result.requests:
            yield request, source, 0 if request.resets_depth else depth
