"""A crawl in virtual time: the real frontier, retries and writer, with no network or process."""

import asyncio
import selectors
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace
from unittest import mock

from scrapy import Request
from scrapy.http import HtmlResponse
from scrapy.settings import Settings

from sitespider.frontier.frontier import Frontier
from sitespider.integration import meta, responses
from sitespider.integration.errors import NotSentError
from sitespider.middlewares import retry
from sitespider.policy.urls import origin_of
from sitespider.policy.verdicts import FetchError
from tests.support.server import tree
from tests.support.writer import new_crawl, writer_for

ORIGIN = "https://a.example"
# In virtual seconds. A simulation that lasts longer is taken to hang.
_LONGEST = 3600


@dataclass
class Reply:
    """What a simulated site answers, and after how long. `error` is a reason, such as `refused`."""

    body: str = ""
    status: int = 200
    headers: dict | None = None
    wait: float = 0.01
    error: str | None = None


@dataclass
class Sent:
    """A request: its URL less the site's origin, and how many others to its host were in flight."""

    path: str
    time: float
    attempt: int
    beside: int


def pages_of(size, fan=3):
    """Give the HTML of a tree of pages, by path."""
    return {path: answer.body for path, answer in tree(size, fan=fan).items()}


class VirtualTimeLoop(asyncio.SelectorEventLoop):
    """An event loop whose clock jumps to the next timer whenever it would wait."""

    def __init__(self):
        self._now = 1000.0
        selector = selectors.DefaultSelector()
        selector.select = self._jump
        super().__init__(selector)

    def time(self):
        return self._now

    def _jump(self, timeout):
        assert timeout is not None, "nothing is left that could happen"
        self._now += timeout
        assert self._now < 1000 + _LONGEST, "the simulation does not end"
        return []


class InProcessWriter:
    """Stands in for `WriterClient`. Each commit first awaits `before_commit(batch)`."""

    def __init__(self, crawl):
        self.batch_sizes = []
        self.is_busy = False
        self._writer = writer_for(crawl)

    async def before_commit(self, batch):
        await asyncio.sleep(0.001)

    async def open(self):
        pass

    async def commit(self, batch):
        self.is_busy = True
        await self.before_commit(batch)
        self.is_busy = False
        self.batch_sizes.append(len(batch.pickled_results))
        return self._writer.commit(batch)

    async def close(self, problem, spider_state):
        self._writer.leave(problem, spider_state)


class Worker:
    """Does for one frontier what Scrapy's engine, the scheduler and the spider do."""

    def __init__(self, simulation, outage_wait):
        self.writer = InProcessWriter(simulation.crawl)
        self.frontier = Frontier(
            simulation.crawl,
            self.writer,
            agent="sitespider",
            outage_wait=outage_wait,
            clock=simulation.loop.time,
        )
        self._simulation = simulation
        self._wake = asyncio.Event()
        self._is_stopped = False
        self.frontier.on_ready = self._wake.set
        self.frontier.on_stop = self._stop
        with mock.patch.object(retry, "frontier_of", lambda crawler: self.frontier):
            crawler = SimpleNamespace(settings=Settings(), stats=mock.Mock())
            crawler.spider = SimpleNamespace(crawler=crawler)
            self._retry = retry.RetryMiddleware(crawler)

    async def run(self):
        self.frontier.open()
        async with asyncio.TaskGroup() as fetches:
            while not (self.frontier.is_done or self._is_stopped):
                self._wake.clear()
                while task := self.frontier.take():
                    fetches.create_task(self._fetch(task))
                await self._wake.wait()
        await self.frontier.close(None)

    def _stop(self, reason):
        self._is_stopped = True
        self._wake.set()

    async def _fetch(self, task):
        request = task.next_request or Request(task.claim.url, meta={meta.TASK: task})
        try:
            if refusal := task.host.refusal:
                raise NotSentError(refusal.reason, str(refusal))
            outcome = self._retry.process_response(request, await self._simulation.send(request))
        except FetchError as error:
            outcome = self._retry.process_exception(request, error) or error

        if isinstance(outcome, Request):
            task.next_request = outcome
            self.frontier.put_back(task)
        else:
            self.frontier.begin_scrape(task, _result_of(task.claim, outcome))
            self.frontier.finish(task)
        self._wake.set()


def _result_of(claim, outcome):
    if isinstance(outcome, FetchError):
        return responses.from_error(claim, outcome)
    result = responses.from_response(claim, outcome)
    responses.read_body(result, outcome)
    return result


class Simulation:
    """`site` is a function from `Sent` to HTML, a `Reply`, or None for a 404."""

    def __init__(self, crawl, site):
        self.crawl, self.site = crawl, site
        self.loop = VirtualTimeLoop()
        self.log = []
        self._in_flight = Counter()
        self._attempts = Counter()
        crawl.db.now = self.loop.time

    def worker(self, outage_wait=120):
        return Worker(self, outage_wait)

    def run(self, *workers):
        """Run these workers, or a new one, to the end. Returns the first one's failure, if any."""
        workers = workers or [self.worker()]
        runs = [self.loop.create_task(worker.run()) for worker in workers]
        self.loop.run_until_complete(asyncio.gather(*runs))
        return workers[0].frontier.failure

    async def send(self, request):
        origin, path = origin_of(request.url), request.url.removeprefix(ORIGIN)
        self._attempts[path] += 1
        sent = Sent(path, self.loop.time(), self._attempts[path], self._in_flight[origin])
        self.log.append(sent)
        reply = self.site(sent) or Reply(status=404)
        reply = Reply(reply) if isinstance(reply, str) else reply
        self._in_flight[origin] += 1
        await asyncio.sleep(reply.wait)
        self._in_flight[origin] -= 1
        if reply.error:
            raise FetchError(reply.error)
        headers = {"Content-Type": "text/html"} | (reply.headers or {})
        return HtmlResponse(
            request.url, reply.status, headers, reply.body.encode(), request=request
        )

    def times_of(self, path):
        return [sent.time for sent in self.log if sent.path == path]

    def paths(self, result="ok"):
        return {row.url.removeprefix(ORIGIN) for row in self.crawl.rows() if row.result == result}


def simulations(stack):
    """Give a function that starts a `Simulation` of a site, which ends with the `ExitStack`."""

    def start(site, **options):
        crawl, _ = stack.enter_context(new_crawl(start_url=ORIGIN, **options))
        simulation = Simulation(crawl, site)
        stack.callback(simulation.loop.close)
        return simulation

    return start
