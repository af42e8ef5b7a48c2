"""A cache that is bounded by the size of its entries, which a site controls, not their number."""

from collections.abc import Callable


class SizedCache[KeyT, ValueT](dict[KeyT, ValueT]):
    """Computes a missing key's value. It is emptied when its entries' sizes pass `max_size`."""

    def __init__(
        self,
        compute: Callable[[KeyT], ValueT],
        size_of: Callable[[KeyT, ValueT], int],
        max_size: int,
    ) -> None:
        self._compute = compute
        self._size_of = size_of
        self._max_size = max_size
        self._size = 0

    def __missing__(self, key: KeyT) -> ValueT:
        if self._size > self._max_size:
            self.clear()
            self._size = 0
        value = self[key] = self._compute(key)
        self._size += self._size_of(key, value)
        return value
