"""Bodies in flight, in memory and on disk."""

import io
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitespider.download import spool
from sitespider.download.spool import Spool, SpoolBudget


@pytest.fixture(scope="module", autouse=True)
def small_budget():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "_MAX_IN_MEMORY", 20)
        patch.setattr(spool, "_MIN_FILE_SIZE", 4)
        yield


@given(st.lists(st.tuples(st.integers(0, 2), st.binary(max_size=10))))
def test_bodies_come_back_whole_and_memory_stays_within_the_budget(writes):
    budget = SpoolBudget()
    spools, bodies = [Spool(budget) for _ in range(3)], [b""] * 3
    for which, chunk in writes:
        spools[which].write(chunk)
        bodies[which] += chunk
        assert budget.used <= 20 + 4 * len(spools)
    assert [each.read() for each in spools] == bodies
    for each in spools:
        each.clear()
    assert budget.used == 0


class FullDisk(io.BytesIO):
    def write(self, data):
        if self.tell() >= 40:
            raise OSError("No space left on device")
        return super().write(data[: 40 - self.tell()])


@pytest.mark.parametrize("chunk_size", [7, 10])
def test_a_full_disk_loses_nothing(monkeypatch, chunk_size):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda buffering: FullDisk())
    body, data = Spool(SpoolBudget()), bytes(range(200))
    for start in range(0, len(data), chunk_size):
        body.write(data[start : start + chunk_size])
    assert body.read() == data
