"""The time limit on a user's regular expressions."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from sitespider import limits
from sitespider.errors import SlowPatternError
from sitespider.options import Options
from sitespider.policy import regexes
from sitespider.policy.admission import Policy, Role
from sitespider.policy.regexes import UserRegexes
from sitespider.policy.scope import Site

SLOW = r"/(\w+-?)+\.pdf$"
URL = f"https://a.example/{'a' * 80}/"


@pytest.fixture(autouse=True)
def short_limit(monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_TIME", 0.02)
    monkeypatch.setattr(regexes, "_SAMPLE_INTERVAL", 0.001)


@pytest.mark.parametrize(
    ("option", "role"), [("include", Role.PAGE), ("exclude", Role.PAGE), ("follow", Role.FORM)]
)
def test_a_pattern_that_backtracks_is_named_with_its_option_and_url(option, role):
    policy = Policy(Options(**{option: ("quick", SLOW)}), Site("https://a.example/"))
    with pytest.raises(SlowPatternError) as raised:
        policy.why_skipped(f"{URL}?password=hunter2", role, 1)
    assert str(raised.value).startswith(
        f"The pattern '{SLOW}' in {option} takes too long on '{URL}?password=REDACTED': rewrite"
    )


def test_after_one_failure_no_search_is_tried():
    patterns = UserRegexes([SLOW], "exclude")
    for text in (URL, "/a.pdf"):
        with pytest.raises(SlowPatternError, match=URL):
            patterns.search(text)


def test_the_limit_is_for_each_search_and_not_their_sum():
    patterns = UserRegexes([SLOW], "exclude")
    assert not any(patterns.search("/aaaaaaaaaa/") for _ in range(3000))


def test_patterns_keep_their_own_flags_and_groups():
    patterns = UserRegexes([re.compile("(a)b", re.IGNORECASE), r"(c)\1"], "exclude")
    assert [patterns.search(text) for text in ("AB", "cc", "CC")] == [True, True, False]


def test_another_thread_can_search():
    regexes._timer.stop()
    with ThreadPoolExecutor() as pool:
        assert pool.submit(UserRegexes([SLOW], "exclude").search, "/a.pdf").result()
