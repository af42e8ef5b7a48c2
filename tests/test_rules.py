"""Which rules are followed in bulk, and which make requests."""

import pytest
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Rule

from sitespider.linkextractors import SiteLinkExtractor
from sitespider.rules import RuleSet

EVERY, SOME = SiteLinkExtractor(), SiteLinkExtractor(allow="/a")
SCRAPING = Rule(SOME, "parse_a")


@pytest.mark.parametrize(
    ("rule", "is_bulk"),
    [
        (Rule(EVERY), True),
        (Rule(SOME), True),
        (Rule(EVERY, name="all"), True),
        (Rule(SOME, name="some"), False),
        (Rule(EVERY, "parse_all", follow=True), False),
        (Rule(EVERY, process_links="choose"), False),
        (Rule(LinkExtractor()), False),
    ],
)
def test_only_a_rule_that_does_nothing_but_follow_is_in_bulk(rule, is_bulk):
    rules = RuleSet([rule])
    assert (rules.follows_any, rules.makes_requests) == (is_bulk, not is_bulk)


def test_a_rule_that_another_names_makes_requests():
    rules = [Rule(EVERY, name="all"), Rule(SOME, "parse_a", from_rules="all")]
    assert RuleSet(rules).request_rules == rules


def test_rules_keep_the_positions_that_stored_requests_name():
    assert RuleSet([Rule(EVERY), SCRAPING]).request_rules.index(SCRAPING) == 0
    assert RuleSet([Rule(EVERY, name="all"), SCRAPING]).request_rules.index(SCRAPING) == 1
