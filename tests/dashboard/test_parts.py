"""The dashboard's own logic, with no server."""

import threading
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from sitespider.dashboard import charts, filters
from sitespider.dashboard.background import BackgroundJob, BackgroundJobs
from sitespider.dashboard.form import Form
from sitespider.errors import UsageError
from sitespider.options import OPTIONS
from sitespider.reports.core.derived_tables import on_progress
from sitespider.reports.status.structure import Section
from sitespider.text import printable
from tests.support.shell import wait_for

MARKUP = st.lists(st.sampled_from(["<b>", "&amp;", "a", "/", "?", '"', "\0", "%s", "é"])).map(
    "".join
)


@given(MARKUP, st.sets(st.integers(0, 40)))
def test_marks_change_no_text_and_add_no_other_element(text, cuts):
    spans = list(pairwise(sorted(cuts)))[::2]
    for html, tag in ((filters.highlight(text, spans), "mark"), (filters.breakable(text), "wbr")):
        [parsed] = LexborHTMLParser(f"<div>{html}</div>").css("div")
        assert parsed.text() == printable(text)
        assert {each.tag for each in parsed.iter()} <= {tag}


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


def test_slow_work_is_done_once_and_says_how_far_it_is():
    jobs, may_end, runs = BackgroundJobs(), threading.Event(), []

    def work():
        runs.append(1)
        on_progress.get()("Indexing text", 3, 10)
        may_end.wait()
        return "answer"

    job = jobs.result_or_job("/slow", work)
    assert isinstance(job, BackgroundJob)
    wait_for(lambda: (job.label, job.done, job.total) == ("Indexing text", 3, 10))
    may_end.set()
    job.future.result()
    assert (jobs.result_or_job("/slow", work), len(runs)) == ("answer", 1)


def test_a_failure_is_raised_in_the_request():
    def work():
        raise UsageError("No.")

    jobs = BackgroundJobs()
    with pytest.raises(UsageError):
        wait_for(lambda: not isinstance(jobs.result_or_job("/", work), BackgroundJob))
