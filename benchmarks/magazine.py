"""Generated pages with the weight and the shape of news and magazine pages on the web.

A page is about 170 KB: 45 of inline scripts, 35 of inline CSS, 160 `a` elements, 20 images, icons
and 60 elements in the head. These are the means of a public set of real articles. The template is
shared, and each page has its own text, data, teasers and a style sheet.
"""

import json
import random
from functools import cache

from benchmarks.blog import paragraphs, path_of, title_of

_PROPERTIES = ("margin", "padding", "font-size", "line-height", "max-width", "border-radius", "top")


def magazine_page(number: int, size: int) -> str:
    pick = random.Random(number)
    children = [n for n in range(6 * number + 1, 6 * number + 7) if n < size]
    teasers = children + pick.choices(range(size), k=16 - len(children))
    sources = (f"https://site{pick.randrange(900)}.example/{number}/{n}" for n in range(5))
    text = "".join(pick.choices(paragraphs(), k=pick.randint(4, 24)))
    state = {f"item{n}": pick.choice(paragraphs())[3:-5] for n in range(pick.randint(2, 40))}
    return (
        f'<!doctype html><html lang="en"><head>{_head(number)}<style>{_theme()}</style>'
        f"<style>{_rules(pick, pick.randint(5, 150))}</style>{_scripts()}</head>\n"
        f'<body class="single post-{number}"><header id="top">{_menu(0, 60, size)}</header>\n'
        f'<main id="main"><article><h1>{title_of(number)}</h1>{_picture(number)}{text}'
        + "".join(f'<a href="{url}" target="_blank" rel="noopener">a source</a>' for url in sources)
        + f"</article>{_share_icons(number)}\n<aside>{''.join(map(_teaser, teasers))}</aside>"
        f'</main><footer id="footer">{_menu(60, 40, size)}</footer>\n'
        f"<script>window.state = {json.dumps(state)};</script></body></html>"
    )


def _head(number: int) -> str:
    title = title_of(number)
    metas = (f'<meta property="og:field{n}" content="{title} {n}">\n' for n in range(32))
    links = (f'<link rel="preload" as="font" href="/static/f{n}.woff2">\n' for n in range(24))
    return (
        f'<meta charset="utf-8"><title>{title}</title><meta name="description" content="{title}">'
        f"{''.join(metas)}{''.join(links)}"
    )


def _rules(pick: random.Random, count: int) -> str:
    def rule() -> str:
        name = title_of(pick.randrange(2000)).replace(" ", "-")
        body = "".join(f"{p}:{pick.randrange(64)}px;" for p in pick.sample(_PROPERTIES, 3))
        image = f"background:url(/static/{name}.png)" if pick.random() < 0.04 else ""
        colour = f"color:rgba(0,0,0,.{pick.randrange(99)})"
        return f'.{name} a:not([href^="#"]){{{body}{image or colour}}}'

    return "".join(rule() for _ in range(count))


@cache
def _theme() -> str:
    return _rules(random.Random(0), 230)


@cache
def _scripts() -> str:
    code = 'function f{0}(a,b){{if(a<b&&b>{0})return "<div>"+a+"</div>";return g("{1}",b)}}'
    inline = "".join(code.format(n, title_of(n)) for n in range(330))
    loaded = "".join(f'<script async src="/static/s{n}.js?v=3"></script>\n' for n in range(14))
    return f"{loaded}<script>{inline}</script>"


@cache
def _menu(first: int, count: int, size: int) -> str:
    items = (
        f'\n        <li class="menu-item menu-item-type-taxonomy menu-item-object-category'
        f' menu-item-{n}"{f" id=menu-item-{n}" * (n % 2)}>\n          <a class="menu-link"'
        f' href="{path_of(n % size)}"{" data-track=nav" * (n % 4 == 0)}>'
        f'<span class="menu-label">{title_of(n % size)}</span></a>\n        </li>'
        for n in range(first, first + count)
    )
    return f'<nav><ul class="menu">{"".join(items)}</ul></nav>'


def _picture(number: int) -> str:
    stem = f"/uploads/{title_of(number).replace(' ', '-')}"
    sizes = ", ".join(f"{stem}-{width}.jpg {width}w" for width in (320, 640, 1024, 1600))
    srcset = f' srcset="{sizes}"' if number % 4 == 0 else ""
    return f'<img src="{stem}.jpg"{srcset} alt="{title_of(number)}" loading="lazy" width="640">'


def _teaser(number: int) -> str:
    url = path_of(number)
    wrappers = "".join(f'\n    <div class="card__layer card__layer--{n}">' for n in range(14))
    return (
        f'{wrappers}<a class="card__image" href="{url}">{_picture(number)}</a>'
        f'<h3 style="margin:0"><a href="{url}">{title_of(number)}</a></h3>'
        f'{random.Random(number).choice(paragraphs())}<a href="{url}#main">Read on</a>'
        + "\n    </div>"
        * 14
    )


def _share_icons(number: int) -> str:
    outline = "M12 2C6.4 2 2 6.5 2 12c0 5 3.7 9.1 8.4 9.9v-7H7.9V12h2.5V9.8z" * 8
    return "".join(
        f'<a class="share" aria-label="Share" href="https://social{n}.example/share?u={number}">'
        f'<svg class="icon icon-{n}" viewBox="0 0 24 24"><path d="{outline}"/></svg></a>'
        for n in range(8)
    )
