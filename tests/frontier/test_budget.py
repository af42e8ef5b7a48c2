"""The bound on bytes between download and commit."""

import asyncio

from sitespider.frontier import budget
from sitespider.frontier.budget import ByteBudget
from tests.support.simulation import VirtualTimeLoop, pages_of


def admitted_after(*steps):
    """Have four downloads wait for a full budget. Give how many have gone on after each step."""

    async def run():
        bytes_, done = ByteBudget(), []
        bytes_.add(budget._MAX_BYTES)

        async def download():
            await bytes_.wait_for_room()
            bytes_.add(budget._MAX_BYTES // 2)
            done.append(True)

        downloads, counts = [asyncio.create_task(download()) for _ in range(4)], []
        for step in steps:
            await asyncio.sleep(1)
            step(bytes_)
            await asyncio.sleep(1)
            counts.append(len(done))
        await asyncio.gather(*downloads)
        return counts

    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        return runner.run(run())


def test_downloads_go_on_only_as_far_as_there_is_room():
    def free(each):
        each.remove(budget._MAX_BYTES)

    assert admitted_after(lambda each: each.remove(0), free, free) == [0, 2, 4]


def test_one_is_admitted_without_room_and_all_at_the_end():
    assert admitted_after(ByteBudget.admit_one, ByteBudget.close) == [1, 4]


def test_responses_that_a_slow_pipeline_holds_stop_further_requests(simulate):
    pages = pages_of(40, fan=40)
    crawl = simulate(lambda sent: pages[sent.path])
    worker = crawl.worker()
    frontier, begin_scrape, finish = (
        worker.frontier,
        worker.frontier.begin_scrape,
        worker.frontier.finish,
    )

    def hold_a_quarter(task, result):
        frontier.hold(task, budget._MAX_BYTES // 4)
        begin_scrape(task, result)

    frontier.begin_scrape = hold_a_quarter
    frontier.finish = lambda task: crawl.loop.call_later(1, finish, task)
    assert crawl.run(worker) is None
    assert crawl.paths() == set(pages)
    assert len([sent for sent in crawl.log if sent.time < crawl.log[1].time + 1]) <= 1 + 4 + 8
