"""Queueing suspects a round at a time, and cutting the patterns whose budget is spent.

A host's round begins only when nothing else is left to fetch there. So real pages come first, and
which suspects are tried does not depend on the order of replies.
"""

import logging

from sitespider.policy.admission import Policy
from sitespider.policy.patterns import Pattern
from sitespider.store.database import Database
from sitespider.store.graph import GraphStore
from sitespider.store.patterns import PatternStore
from sitespider.writer.link_graph import LinkGraph

logger = logging.getLogger(__name__)

_AT_A_TIME = 10_000


def begin_rounds(db: Database, policy: Policy) -> None:
    """Queue deferred rows, or cut their patterns, until each host that has any also has a task."""
    patterns = PatternStore(db)
    while origins := patterns.idle_origins():
        for origin in origins:
            _begin_round(db, policy, origin)


def apply_policy_to_pattern(db: Database, policy: Policy, pattern: Pattern) -> None:
    """Apply the policy to the unfetched rows of a pattern that was just cut or restored."""
    for nodes in GraphStore(db).unfetched_in(pattern):
        graph = LinkGraph(db, policy)
        for node in graph.track(nodes):
            graph.apply_policy(node)
        graph.save()


def _begin_round(db: Database, policy: Policy, origin: str) -> None:
    store = PatternStore(db)
    budgets = store.budgets(store.least_suspect(origin)).values()
    spent_in_all = store.spent_in_all()
    to_queue = []
    for budget in budgets:
        size = budget.next_round(spent_in_all)
        if budget.cut:
            logger.debug("Cut the pattern %s on %s", budget.pattern.name, origin)
            policy.cut_patterns.add(budget.pattern)
            apply_policy_to_pattern(db, policy, budget.pattern)
        else:
            to_queue += store.next_deferred(origin, budget.pattern, size)
    store.save(budgets)
    for start in range(0, len(to_queue), _AT_A_TIME):
        graph = LinkGraph(db, policy)
        graph.queue_deferred(to_queue[start : start + _AT_A_TIME])
        graph.save()
