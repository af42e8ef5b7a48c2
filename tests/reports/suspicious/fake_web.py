"""A fake web of named hosts behind one loopback proxy, so that tests can use realistic names."""

from tests.support.server import ScriptedResponse, moved, page, text

HOME = "http://club.example/"
# Excluded, so that no real host is requested even if the proxy is bypassed.
_REAL_NAMES = r"^(?!http://[^/]*\.example/)"


def html(body="", *, head="", title="Hill Garden Club", before="", after=""):
    return (
        f"{before}<!doctype html>\n<html><head><title>{title}</title>{head}</head>\n"
        f"<body>\n{body}\n</body></html>\n{after}"
    )


def answers(web):
    """Build routes from URLs mapped to a title, a redirect after `->`, or a style sheet's rules."""

    def answer(url, spec):
        if url.endswith(".css"):
            return ScriptedResponse(spec, type="text/css")
        return moved(spec[3:], 301) if spec.startswith("-> ") else page(title=spec)

    return {url: answer(url, spec) for url, spec in web.items()}


def behind_proxy(shell, serve, routes):
    """Serve the routes from a proxy that `shell` uses. Any other URL is an ordinary page."""

    def otherwise(asked):
        is_page = not asked.path.endswith(("/robots.txt", "/sitemap.xml"))
        return ScriptedResponse(page(title="Welcome")) if is_page else text("Not found", 404)

    proxy = serve(routes | {"*": otherwise})
    shell.env |= {"http_proxy": proxy.origin, "https_proxy": proxy.origin}
    return proxy


def crawl_web(shell, *flags):
    return shell.sitespider("crawl", HOME, "--check", "external", "--exclude", _REAL_NAMES, *flags)
