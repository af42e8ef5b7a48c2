"""The model-labelled sets, through the real commands."""

import pytest

from tests.reports.suspicious.labelled import FOUND, levels_in

KNOWN_MISSES = ("class-of-an-unread-sheet", "script-with-a-plain-name")
NEVER_A_FINDING = """drop-down-menu menu-off-screen phone-menu tab accordion closed-details dialog
cookie-notice screen-reader-link screen-reader-inline icon-with-a-label picture-for-text carousel
white-on-green white-on-a-photo white-on-an-unread-sheet tag-manager own-tag-server tracking-pixel
twice-for-two-screens specialist-in-essex article-on-gambling german-name japanese-name russian-name
router-address end-tag-in-a-script archived-copy plants-for-sale"""


@pytest.fixture(scope="module")
def tuned(module_shell, module_serve):
    return levels_in("tuned", module_shell, module_serve)


def test_planted_links_are_found(tuned):
    assert len(tuned["planted"]) >= 30
    missed = {case for case, level in tuned["planted"].items() if level not in FOUND}
    assert missed == set(KNOWN_MISSES)
    assert len(missed) <= len(tuned["planted"]) / 10


def test_no_innocent_link_is_high(tuned):
    assert len(tuned["innocent"]) >= 30
    assert [case for case, level in tuned["innocent"].items() if level == "high"] == []


def test_menus_tabs_and_their_like_are_not_findings_at_all(tuned):
    assert [case for case in NEVER_A_FINDING.split() if tuned["innocent"][case]] == []


def test_one_weak_signal_is_low(tuned):
    weak = ("red-hot-poker", "blogroll", "renamed-firm", "own-short-link")
    assert {tuned["innocent"][case] for case in weak} == {"low"}


def test_the_summary_claims_no_more_than_the_report_has(tuned, module_shell):
    high = [x for x in module_shell.listing("report", "suspicious") if x["level"] == "high"]
    summary = module_shell.sitespider("status").out.partition("Suspicious: ")[2]
    assert 0.9 * len(high) <= int(summary.split()[0]) <= len(high)
