"""Wrapping text in a table."""

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from sitespider.cli.table import wrapped
from sitespider.text import printable


@given(st.text("ab /?面é\u0301"), st.integers(2, 20))
def test_wrapping_fits_and_loses_only_spaces(text, width):
    lines = list(wrapped(printable(text), width))
    assert max(map(cell_len, lines)) <= width
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
