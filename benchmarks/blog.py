"""Generated light pages: a blog and a chain, and the text that other generated sites use."""

import random
from collections.abc import Iterable
from functools import cache
from itertools import accumulate


def path_of(number: int) -> str:
    return f"/posts/{number // 1000}/{number}.html" if number else "/"


@cache
def _vocabulary() -> tuple[list[str], list[float]]:
    """Words, and weights by which a few are common and most are rare."""
    pick = random.Random(0)
    words = [
        "".join(pick.choices("etaoinshrdlcumwfg", k=pick.randint(2, 9))) for _ in range(30_000)
    ]
    return words, list(accumulate(1 / rank for rank in range(1, len(words) + 1)))


@cache
def _sentences() -> list[str]:
    pick, (words, weights) = random.Random(1), _vocabulary()
    return [" ".join(pick.choices(words, cum_weights=weights, k=16)) + "." for _ in range(50_000)]


def title_of(number: int) -> str:
    words, lap = _vocabulary()[0], number // 29_000
    first, second = words[(7 * number + lap) % 30_000], words[(131 * number + lap) % 30_000]
    return f"{first} {second} {words[(number + lap) % 30_000]}"


@cache
def paragraphs() -> list[str]:
    pick = random.Random(2)
    return [f"<p>{' '.join(pick.choices(_sentences(), k=8))}</p>\n" for _ in range(20_000)]


def _links(numbers: Iterable[int]) -> str:
    return "".join([f'<li><a href="{path_of(n)}">{title_of(n)}</a></li>' for n in numbers])


@cache
def _menu(size: int) -> str:
    return _links(range(min(30, size)))


def blog_at(path: str, size: int) -> str | None:
    if path != "/" and not path.startswith("/posts/"):
        return None
    return blog_page(int(path.rpartition("/")[2].removesuffix(".html") or 0), size)


def blog_page(number: int, size: int) -> str:
    """About 16 KB and 60 links: a menu that every page has, and related posts that differ."""
    pick = random.Random(number)

    children = [n for n in range(5 * number + 1, 5 * number + 6) if n < size]
    related = children + pick.choices(range(size), k=27 - len(children))
    text = "".join(pick.choices(paragraphs(), k=14))
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        f"<title>{title_of(number)}</title>"
        '<link rel="stylesheet" href="/style.css"></head><body>\n'
        f"<nav><ul>{_menu(size)}</ul></nav>\n"
        f'<main id="main"><h1>{title_of(number)}</h1><img src="/img/{number % 50}.png" alt="">\n'
        f'{text}<p><a href="https://site{number % 200}.example/">a source</a></p></main>\n'
        f"<aside><ul>{_links(related)}</ul></aside></body></html>"
    )


def chain_page(number: int, size: int) -> str:
    text = " ".join(random.Random(number).choices(_sentences(), k=8))
    link = f'<a href="{path_of(number + 1)}">next</a>' if number + 1 < size else ""
    return f"<!doctype html><title>{title_of(number)}</title><p>{text}</p>{link}"
