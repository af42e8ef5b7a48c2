from contextlib import ExitStack

import pytest

from tests.support.simulation import simulations


@pytest.fixture
def simulate():
    with ExitStack() as stack:
        yield simulations(stack)
