import pytest

from tests.support.shell import Shell


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def each_store(request, tmp_path_factory):
    """A shell for all the tests of a file, once with each store."""
    is_postgres = request.param == "postgres"
    store = request.getfixturevalue("postgres").new_database() if is_postgres else None
    opened = Shell(tmp_path_factory.mktemp("shared"), store)
    yield opened
    opened.close()
