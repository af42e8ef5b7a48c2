"""The layout of the icicle chart."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitespider.dashboard import charts
from sitespider.reports.status.structure import Section


def _section(parts, own):
    return Section("", "", own + sum(part.urls for part in parts), 0, parts)


SECTIONS = st.recursive(
    st.builds(_section, st.just([]), st.integers(1, 50)),
    lambda parts: st.builds(_section, st.lists(parts, max_size=4), st.integers(1, 50)),
)


@given(SECTIONS)
def test_blocks_lie_under_their_parent_and_never_overlap(top):
    blocks = charts.icicle_blocks(top)
    placed = {id(block.section): block for block in blocks}
    for block in blocks:
        assert block.width == pytest.approx(100 * block.section.urls / top.urls)
        edge = block.left
        for part in (placed[id(each)] for each in block.section.parts):
            assert part.left >= edge - 1e-9
            edge = part.left + part.width
        assert edge <= block.left + block.width
