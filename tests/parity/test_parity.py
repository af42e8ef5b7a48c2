"""The same spider sends the same requests, and gives the same items and stats, on either base."""

import json
from collections import Counter

from tests.parity.scenarios import SCENARIOS

# By the start of their names. docs/extending.md has the reason for each.
OTHER_STATS = (
    *("downloader/request_bytes", "downloader/response_bytes", "httpcompression/"),
    *("scheduler/", "dupefilter/", "offsite/", "sitespider/"),
)
# They measure the machine, or count the log of all the crawls in the process.
UNSTEADY_STATS = (
    *("start_time", "finish_time", "elapsed_time", "items_per_minute", "responses_per_minute"),
    *("memusage/", "log_count/", "event_loop", "request_backout_seconds/"),
)
PER_REQUEST_STATS = (
    *("downloader/request_count", "downloader/request_method_count/GET"),
    *("downloader/response_count", "downloader/response_status_count/200"),
    "response_received_count",
)


def counted(values):
    return Counter(json.dumps(each, sort_keys=True) for each in values)


def is_probe(request):
    return request[1].endswith("sitespider=probe")


def comparable_stats(crawl, name):
    """Leave out the health checks, and the module of each exception."""
    ignored = OTHER_STATS + UNSTEADY_STATS + SCENARIOS[name].other_stats
    probes = sum(map(is_probe, crawl["requests"]))
    stats = Counter()
    for key, value in crawl["stats"].items():
        if "." in key:
            stats[key.rpartition("/")[0]] += value
        else:
            stats[key] = value - probes if key in PER_REQUEST_STATS else value
    return {key: value for key, value in stats.items() if not key.startswith(ignored)}


def requests_of(crawl):
    return counted(request for request in crawl["requests"] if not is_probe(request))


def test_each_scenario_is_as_in_scrapy(shell, subtests):
    """One process runs them all, which also shows that several crawls can share one."""
    done = shell.start("python", "-m", "tests.parity.run").finish("traceback")
    assert done.status == 0, done.err
    crawls = {entry["label"]: entry for entry in done.entries}
    for name in SCENARIOS:
        stock, ours = crawls[f"{name}-Stock"], crawls[f"{name}-Ours"]
        with subtests.test(name):
            assert stock["requests"]
            assert stock["items"]
            assert requests_of(ours) == requests_of(stock)
            assert counted(ours["items"]) == counted(stock["items"])
            assert comparable_stats(ours, name) == comparable_stats(stock, name)
