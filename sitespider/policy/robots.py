"""Parses and applies robots.txt, following RFC 9309."""

import re

from protego import Protego

TOKEN = "sitespider"

# A byte-order mark, whole or truncated.
_BOM = re.compile(rb"\A\xef(\xbb\xbf?)?")
# Each line that Protego reads as naming an agent. It takes quadratic time if a group has many.
_AGENT_LINE = re.compile(r"\A(\s*user(?:-|\s*)agent\s*:?\s*)([^#]*)", re.IGNORECASE)
_PRODUCT_TOKEN = re.compile(r"\*(?!\S)|[a-z_-]*", re.IGNORECASE)


def robots_text(body: bytes) -> str:
    """Decode a robots.txt body, and normalise its line endings."""
    text = _BOM.sub(b"", body).decode(errors="replace")
    return re.sub(r"\r\n?", "\n", text).replace("\0", "")


class RobotsRules:
    """The rules, crawl delay and sitemaps that one robots.txt gives a user agent."""

    def __init__(self, text: str, agent: str = TOKEN) -> None:
        self.text = text
        token = _token_of(agent)

        def relabel(line: re.Match[str]) -> str:
            named = _token_of(line[2])
            if named == "*":
                return line[1] + "*"
            return line[1] + (TOKEN if named == token else "other")

        # Protego matches agents by prefix, so a group for `site` would apply to `sitespider`. The
        # RFC compares whole tokens, so each group is first relabelled `*`, TOKEN or `other`.
        lines = (_AGENT_LINE.sub(relabel, line) for line in text.splitlines())
        self._parsed = Protego.parse("\n".join(lines))
        self.delay: float = self._parsed.crawl_delay(TOKEN) or 0

    def allows(self, url: str) -> bool:
        return not self.text or self._parsed.can_fetch(url, TOKEN)

    @property
    def sitemaps(self) -> list[str]:
        return list(self._parsed.sitemaps)


def _token_of(name: str) -> str:
    match = _PRODUCT_TOKEN.match(name.strip())
    return match[0].lower() if match else ""
