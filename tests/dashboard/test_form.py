"""Validating a crawl's options."""

from hypothesis import given
from hypothesis import strategies as st

from sitespider.dashboard.form import Form
from sitespider.options import OPTIONS

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(st.text(), values, max_size=2),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from([*OPTIONS, "other"]), JSON, max_size=4))
def test_any_body_is_either_accepted_or_explained(given_options):
    form = Form.read(given_options, is_new=True)
    assert form.errors.keys() <= {*given_options, "start_url"}
    assert form.errors or all(isinstance(value, str | list) for value in form.typed.values())
