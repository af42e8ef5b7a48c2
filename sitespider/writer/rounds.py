"""Queueing suspects a round at a time, and cutting the patterns whose budget is spent.

A host's round begins only when nothing else is left to fetch there. So real pages come first, and
which suspects are tried does not depend on the order of replies.
"""

from sitespider.policy.admission import Policy
from sitespider.policy.patterns import Pattern
from sitespider.store.database import Database
from sitespider.store.graph import GraphStore
from sitespider.store.patterns import PatternStore
from sitespider.writer.link_graph import LinkGraph

_AT_A_TIME = 10_000


def begin_rounds(db: Database, policy: Policy) -> None:
    """Afterwards, every host that has deferred rows also has a task."""
    patterns = PatternStore(db)
    while origins := patterns.idle_origins():
        for origin in origins:
            _begin_round(db, policy, origin)


def rejudge(db: Database, policy: Policy, pattern: Pattern) -> None:
    """Apply the policy to the unfetched rows of a pattern that was just cut or restored."""
    for nodes in GraphStore(db).unfetched_in(pattern):
        web = LinkGraph(db, policy)
        for node in web.adopt(nodes):
            web.judge(node)
        web.save()


def _begin_round(db: Database, policy: Policy, origin: str) -> None:
    store = PatternStore(db)
    budgets = store.budgets(store.least_suspect(origin)).values()
    spent_in_all = store.spent_in_all()
    admitted = []
    for budget in budgets:
        size = budget.next_round(spent_in_all)
        if budget.cut:
            policy.cut_patterns.add(budget.pattern)
            rejudge(db, policy, budget.pattern)
        else:
            admitted += store.next_deferred(origin, budget.pattern, size)
    store.save(budgets)
    for start in range(0, len(admitted), _AT_A_TIME):
        web = LinkGraph(db, policy)
        web.admit(admitted[start : start + _AT_A_TIME])
        web.save()
