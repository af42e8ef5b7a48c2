"""A cache that is bounded by the size of its entries, which a site controls, not their number."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import TypeVar, TypeVarTuple

ArgumentsT = TypeVarTuple("ArgumentsT")
ResultT = TypeVar("ResultT")

# Counted for each entry besides its size.
_ENTRY_SIZE = 50


def sized_cache(
    max_size: int, size_of: Callable[..., int]
) -> Callable[[Callable[[*ArgumentsT], ResultT]], Callable[[*ArgumentsT], ResultT]]:
    """Cache a function's results, and empty the cache when their sizes pass `max_size`.

    `size_of` takes the function's arguments.
    """

    def decorate(function: Callable[[*ArgumentsT], ResultT]) -> Callable[[*ArgumentsT], ResultT]:
        results: dict[Hashable, ResultT] = {}
        size = 0

        @wraps(function)
        def cached(*arguments: *ArgumentsT) -> ResultT:
            nonlocal size
            if (result := results.get(arguments)) is None:
                if size > max_size:
                    results.clear()
                    size = 0
                size += size_of(*arguments) + _ENTRY_SIZE
                result = results[arguments] = function(*arguments)
            return result

        return cached

    return decorate
