"""Looking up host names, with a mock resolver."""

import asyncio
import socket
import threading

import pytest

from sitespider.download.resolver import Resolver
from sitespider.policy.verdicts import FetchError
from tests.support.server import page

MOCK_RESOLVER = """
import socket

def getaddrinfo(name, *arguments, real=socket.getaddrinfo, **options):
    if name != b"known.test":
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    return real("127.0.0.2", *arguments, **options)

socket.getaddrinfo = getaddrinfo
"""


def test_a_name_that_does_not_resolve_is_broken(shell, serve):
    other = serve({"/": page()}, "127.0.0.2")
    known, unknown = f"http://known.test:{other.port}/", "http://unknown.test/"
    shell.write("sitecustomize.py", MOCK_RESOLVER)
    [found] = shell.listing("check", serve({"/": page(known, unknown)}).url, status=1)
    assert (found["url"], found["detail"]) == (unknown, "dns: there is no host unknown.test")
    assert other.requests_for("/")[0].headers["host"] == f"known.test:{other.port}"


@pytest.fixture
def answers(monkeypatch):
    """By name: an error's number, or an event that the lookup waits for. Any other resolves."""
    by_name = {}

    def getaddrinfo(name, *arguments, **options):
        if isinstance(answer := by_name.get(name.decode()), int):
            raise socket.gaierror(answer, "no answer")
        if answer:
            answer.wait()
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.2", 0))]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return by_name


async def outcome_of(resolver, name):
    try:
        return await resolver.resolve(name, 60, is_site=False)
    except FetchError as error:
        return error.reason
    finally:
        await asyncio.sleep(0)  # The resolver forgets a finished lookup on the loop's next turn.


def test_a_failed_lookup_is_ours_unless_other_names_resolve(answers):
    async def scenario():
        resolver = Resolver()
        answers.update({"silent.test": socket.EAI_AGAIN, "unknown.test": socket.EAI_NONAME})
        assert await outcome_of(resolver, "silent.test") == "network"
        assert await outcome_of(resolver, "unknown.test") == "dns"
        assert await outcome_of(resolver, "known.test") == ["127.0.0.2"]
        assert await outcome_of(resolver, "silent.test") == "dns"
        answers["known.test"] = socket.EAI_NONAME  # As a laptop that has lost its network says.
        assert await outcome_of(resolver, "unknown.test") == "network"

    asyncio.run(scenario())


def test_slow_names_hold_up_no_other(answers):
    async def scenario():
        resolver, release = Resolver(), threading.Event()
        answers.update({f"{n}.test": release for n in range(40)})
        slow = asyncio.gather(*(outcome_of(resolver, name) for name in answers))
        await asyncio.sleep(0)  # So that their lookups begin first.
        assert await outcome_of(resolver, "known.test") == ["127.0.0.2"]
        assert not slow.done()
        release.set()
        await slow

    asyncio.run(scenario())
