"""One page's requests: how many it may make, and which of them it went without."""

import logging
from collections import Counter
from dataclasses import replace

from scrapy.exceptions import DownloadCancelledError

from sitespider.frontier.health import TransientFailure
from sitespider.policy import verdicts
from sitespider.policy.urls import absolute
from sitespider.render.fetcher import Relay
from sitespider.render.messages import Answer, Ask

logger = logging.getLogger(__name__)

_MOST_REQUESTS = 2000
# A page that polls is then given its last answer again.
_MOST_REPEATS = 3


class Errands:
    def __init__(self, relay: Relay, url: str, page: Answer) -> None:
        options = relay.frontier.policy.options
        self.url, self.page = url, page
        self.timeout, self.max_size = options.timeout, options.max_size
        # Why the page cannot be whole, and why it may not be.
        self.problem: str | None = None
        self.doubt: str | None = None
        # A request to the site that a later try may do better with, and which it was.
        self.trouble: tuple[TransientFailure, str] | None = None
        self.were_cancelled = False
        self._relay = relay
        self._times_asked: Counter[tuple[str, str, str]] = Counter()
        self._last_answers: dict[tuple[str, str, str], Answer | None] = {}

    @property
    def are_queueing(self) -> bool:
        return bool(self._relay.turns.waiting)

    def note_cookies(self, header: str) -> None:
        self._relay.cookies.note_browsers(self.url, header)

    async def run(self, ask: Ask) -> Answer | None:
        """None if the request is refused, or fails."""
        if (url := absolute(ask.url)) is None:
            return None
        ask = replace(ask, url=url)
        self._relay.cookies.note_browsers(url, ask.headers.get("cookie", ""))
        if why := self._relay.why_refused(ask, self.url):
            self._note_refusal(ask, why)
            return None
        key = ask.method, url, ask.body
        if key in self._last_answers:
            return self._last_answers[key]
        if self._times_asked.total() >= _MOST_REQUESTS:
            self.problem = f"the page makes over {_MOST_REQUESTS:,} requests"
            return None
        self._times_asked[key] += 1
        answer = await self._answer(ask)
        if self._times_asked[key] >= _MOST_REPEATS:
            self._last_answers[key] = answer
        return answer

    async def _answer(self, ask: Ask) -> Answer | None:
        try:
            answer = await self._relay.answer(ask)
        except DownloadCancelledError:
            self.were_cancelled = True
        except verdicts.FetchError as error:
            if verdicts.result_of(error.reason) == "skipped":
                self._note_refusal(ask, error.reason)
            else:
                may_pass = error.may_pass and error.reason != "timeout"
                self._note_failure(
                    ask, str(error), TransientFailure(error.reason) if may_pass else None
                )
        except Exception as error:  # From a user's middleware, say. The page must not wait for it.
            logger.error("Error downloading %s", ask.url, exc_info=error)
            self._note_failure(ask, repr(error), None)
        else:
            if verdicts.is_passing_trouble(status := answer.status):
                trouble = TransientFailure(
                    "rate-limited" if status == 429 else "http-error", status
                )
                self._note_failure(ask, str(trouble), trouble)
            return answer
        return None

    def _note_refusal(self, ask: Ask, why: str) -> None:
        self._relay.note_refusal(ask, why)
        if why != "unneeded":
            self.doubt = self.doubt or f"its {ask} was not sent ({why})"

    def _note_failure(self, ask: Ask, detail: str, trouble: TransientFailure | None) -> None:
        note = f"its {ask} failed: {detail}"
        if not self._relay.is_for_the_site(ask):
            self.doubt = self.doubt or note
        elif self.trouble is None:
            self.problem, self.trouble = note, (trouble, str(ask)) if trouble else None
