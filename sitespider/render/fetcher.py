"""Fetching what the browser asks for, through the crawl's own downloader."""

import logging
from functools import partial

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from sitespider.integration import meta
from sitespider.integration.run import frontier_of, run_of
from sitespider.integration.settings import download_slot_meta
from sitespider.policy.urls import domain_of, origin_of
from sitespider.policy.verdicts import FetchError, NotSentError
from sitespider.render import rules
from sitespider.render.cache import Cache
from sitespider.render.cookies import ScriptCookies
from sitespider.render.host_slots import Turns
from sitespider.render.messages import Answer, Ask

logger = logging.getLogger("sitespider")

_ADVICE = {
    "robots": "robots.txt forbids it; if the site is yours, turn the robots option off",
    "method": "it might change something on the site",
    "action": "it looks like an action; if it is harmless, name it in the option follow",
}


class Relay:
    """What all pages share. The stats `sitespider/render/*` count what it sends and refuses."""

    def __init__(self, crawler: Crawler) -> None:
        job = run_of(crawler).job
        assert job
        self.frontier = frontier_of(crawler)
        self.turns = Turns(crawler)
        self.cookies = ScriptCookies()
        self.cache = Cache()
        self._stats = crawler.stats
        self._is_offline = crawler.settings.getbool("SITESPIDER_OFFLINE")
        self._has_secrets = bool(job.options.secrets)
        self._users_headers = {line.partition(":")[0].lower() for line in job.options.header}
        self._meta: dict[str, object] = {
            **dict.fromkeys(("verbatim_url", "dont_redirect", "dont_retry"), True),
            meta.BODY_LIMIT: self._body_limit,
        }
        self._meta |= download_slot_meta(crawler.settings)
        self._explained: set[str] = set()

    def why_refused(self, ask: Ask, page_url: str) -> str | None:
        if self._is_offline and self._is_elsewhere(ask.url):
            return "offline"
        return rules.why_refused(ask, page_url, self.frontier.policy, self._has_secrets)

    def _is_elsewhere(self, url: str) -> bool:
        policy = self.frontier.policy
        # A folder's host is real, and only what is under its base URL comes from the folder.
        return not (
            policy.site.contains(url)
            or (not policy.options.folder and policy.site.owns(origin_of(url)))
        )

    def note_refusal(self, ask: Ask, why: str) -> None:
        self._stats.inc_value(f"sitespider/render/refused/{why}")
        if why in _ADVICE and why not in self._explained and self.is_for_the_site(ask):
            self._explained.add(why)
            message = "Pages may lack links, since a script's %s is not sent: %s."
            logger.info(message, ask, _ADVICE[why], extra={"notice": True})

    def is_for_the_site(self, ask: Ask) -> bool:
        """An app's API is often on a host beside the site's."""
        site = self.frontier.policy.site
        return site.owns(origin_of(ask.url)) or domain_of(ask.url) == domain_of(site.home)

    async def answer(self, ask: Ask) -> Answer:
        """Raises FetchError. A redirect is handed to the browser, which asks for the next hop."""
        is_trusted = self.frontier.policy.site.trusts(origin_of(ask.url))
        headers = rules.forwarded_headers(ask, self._users_headers if is_trusted else ())
        fetch = partial(self._fetch, ask, headers)
        if ask.method != "GET":
            return await fetch()
        key = ask.url, frozenset(each for each in headers.items() if each[0] != "referer")
        return await (self.cache.code if ask.kind in rules.CODE else self.cache.data)(key, fetch)

    async def _fetch(self, ask: Ask, headers: dict[str, str]) -> Answer:
        patience = None if self.is_for_the_site(ask) else self.frontier.policy.options.timeout / 3
        request = Request(
            ask.url,
            NO_CALLBACK,
            ask.method,
            headers,
            ask.body.encode(errors="replace"),
            meta=self._meta,
        )
        try:
            response = await self.turns.download(request, patience)
        except IgnoreRequest:
            raise NotSentError("excluded", "a middleware dropped the request") from None
        self._stats.inc_value("sitespider/render/requests")
        return self.answer_of(_whole(response))

    def answer_of(self, response: Response) -> Answer:
        answer = Answer.of(response)
        self.cookies.note_answer(answer)
        return answer

    def _body_limit(self, status: int, media_type: str | None) -> int:
        return self.frontier.policy.options.max_size if rules.is_worth_reading(media_type) else 0


def _whole(response: Response) -> Response:
    if meta.TOO_LARGE in response.flags:
        raise NotSentError("truncated", "it is over max_size")
    if meta.TOO_SLOW in response.flags:
        raise FetchError("timeout", "it did not end within the timeout")
    if meta.CUT_SHORT in response.flags:
        raise FetchError("protocol", "it was cut short")
    return response
