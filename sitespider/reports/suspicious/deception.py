"""Signals for links whose text, host or credentials mislead about where they lead."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

import ada_url

from sitespider.policy.urls import absolute, with_scheme
from sitespider.reports.suspicious.domains import FORWARDERS, SHORTENERS, Owner, owner_of
from sitespider.reports.suspicious.signals import ACTIVE_KINDS, MODERATE, STRONG, WEAK, Signal

# Without a scheme, `setup.py`, `ASP.NET` and `socket.io` are names more often than addresses.
_TLDS = (
    "(?i:com|org|gov|edu|example)|UK|net|info|biz|test|au|br|ca|ch|cn|de|dk|es|eu|fr|jp|nl|ru|se|uk"
)
_SHOWN_ADDRESS = re.compile(
    rf"(?<![\w@./-])(?:(?i:https?://|www\.)[\w-]+(?:\.[\w-]+)+|(?:[\w-]+\.)+(?:{_TLDS}))"
    r"(?![\w-]|\.\w)"
)
_WHOLE_ADDRESS = re.compile(r"https?://|www\.", re.IGNORECASE)
_MAX_WORDS_BESIDE_ADDRESS = 4


def host_signals(owner: Owner, kind: str) -> Iterator[Signal]:
    """Yield a signal for a bare IP address, or for a resource behind a link shortener."""
    if owner.is_public_address:
        yield Signal(
            "host", STRONG if kind in ACTIVE_KINDS else MODERATE, "its host is a bare IP address"
        )
    elif owner.domain in SHORTENERS and kind in ACTIVE_KINDS:
        yield Signal(
            "host", STRONG, "it is loaded through a link shortener, which veils its source"
        )


def text_signals(text: str, url: str, landing: Owner, home: Owner) -> Iterator[Signal]:
    """Yield a signal if the text shows a host that is neither the URL's nor the landing page's."""
    found = _SHOWN_ADDRESS.search(text) if "." in text else None
    if not found or landing.is_well_known:
        return
    # A sentence may mention a site by name. A whole URL reads as the link's target.
    if text.count(" ") > _MAX_WORDS_BESIDE_ADDRESS and not _WHOLE_ADDRESS.match(found[0]):
        return
    if not (address := absolute(with_scheme(found[0]))):
        return
    shown, linked = owner_of(address), owner_of(url)
    for real in (linked, landing):
        is_within = real.host.endswith(f".{shown.host}") or real.name == shown.host.replace(".", "")
        if is_within or shown.domain == real.domain:
            return
    rest = unquote(url).partition(linked.host)[2].lower()
    # An archive or click counter has the shown address in its URL, and a manual names its subject.
    if not shown.name or (shown.name in rest and not shown.is_well_known):
        return
    # A phishing URL may embed a well-known address too, so that is still a weak signal.
    is_embedded = re.search(rf"(//|=)(\w+\.)?{re.escape(shown.domain)}", rest)
    is_forwarded = is_embedded or FORWARDERS.intersection((landing.domain, shown.domain))
    if is_forwarded or shown.name == landing.name:
        weight = WEAK
    elif shown.is_well_known:
        weight = STRONG
    elif landing.is_public_address:
        # The text may be that server's name, and the IP address is a signal already.
        weight = WEAK
    else:
        weight = WEAK if shown.is_related_to(landing) and shown != home else MODERATE
    yield Signal("text", weight, f"its text shows {shown.host}, but it leads to {landing.host}")


def credential_signals(href: str, base: str) -> Iterator[Signal]:
    """Yield a signal for `user:password@` in an href as written. Stored URLs lack that part."""
    if "@" not in href:
        return
    parsed = ada_url.URL(href, base)
    if decoy := _SHOWN_ADDRESS.match(unquote(parsed.username)):
        reason = (
            f"'{decoy[0]}' stands before an @, to pass for the host, which is {parsed.hostname}"
        )
        yield Signal("login", STRONG, reason)
    elif parsed.username or parsed.password:
        # Cameras and demos are often linked this way, and the IP address is a signal already.
        weight = WEAK if owner_of(f"{parsed.origin}/").is_public_address else MODERATE
        yield Signal("login", weight, "it has credentials before the host")
