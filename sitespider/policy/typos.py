"""Recognises a typing error in a word, such as a scheme or a domain's name."""

from itertools import zip_longest


def is_one_edit_apart(one: str, other: str) -> bool:
    """Whether two strings differ by one letter added, dropped or changed, or by one swap."""
    if abs(len(one) - len(other)) > 1 or one == other:
        return False
    same = next(n for n, (a, b) in enumerate(zip_longest(one, other)) if a != b)
    a, b = one[same:], other[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])
