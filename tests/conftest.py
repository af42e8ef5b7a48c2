import signal
import socket

import pytest
from hypothesis import settings

from tests.support.postgres import FOLDERS, Postgres
from tests.support.programs import require
from tests.support.server import Site
from tests.support.shell import Shell

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-fork", action="store_true", help="start each command as a new process")


def pytest_configure(config):
    Shell.may_fork = not config.getoption("--no-fork")
    # A script's `pytest &` starts us with SIGINT ignored. Commands would inherit that, whereas
    # a handler is reset to the default action when a program starts.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda number, frame: None)


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_stores"):
        metafunc.parametrize("store", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(scope="session")
def postgres():
    server = Postgres(require("initdb", *FOLDERS))
    yield server
    server.remove()


@pytest.fixture
def store(request):
    """Where `shell` keeps crawls. A test marked `both_stores` runs once with each."""
    is_postgres = getattr(request, "param", None) == "postgres"
    return request.getfixturevalue("postgres").new_database() if is_postgres else None


@pytest.fixture
def shell(tmp_path, store):
    opened = Shell(tmp_path, store)
    yield opened
    opened.close()


@pytest.fixture(scope="module")
def module_shell(tmp_path_factory):
    """For a crawl that all the tests of a file look at."""
    opened = Shell(tmp_path_factory.mktemp("shared"))
    yield opened
    opened.close()


def _starting_sites():
    """Starts a `Site`, which stops with the fixture."""
    sites = []

    def start(*arguments, **options):
        sites.append(Site(*arguments, **options))
        return sites[-1]

    yield start
    for site in sites:
        site.stop()


serve = pytest.fixture(_starting_sites, name="serve")
module_serve = pytest.fixture(_starting_sites, name="module_serve", scope="module")


@pytest.fixture(scope="session")
def dead_origin():
    """An address that refuses connections, and that nothing else can take meanwhile."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.3", 0))
        yield f"http://127.0.0.3:{reserved.getsockname()[1]}"
