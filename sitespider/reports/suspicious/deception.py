"""Links that misstate or veil where they lead."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

import ada_url

from sitespider.policy.urls import absolute, with_scheme
from sitespider.reports.suspicious.domains import FORWARDERS, SHORTENERS, Owner, owner_of
from sitespider.reports.suspicious.signals import ACTIVE, FAIR, STRONG, WEAK, Sign

# Without a scheme, `setup.py`, `ASP.NET` and `socket.io` are names more often than addresses.
_ENDINGS = (
    "(?i:com|org|gov|edu|example)|UK|net|info|biz|test|au|br|ca|ch|cn|de|dk|es|eu|fr|jp|nl|ru|se|uk"
)
_SHOWN_ADDRESS = re.compile(
    rf"(?<![\w@./-])(?:(?i:https?://|www\.)[\w-]+(?:\.[\w-]+)+|(?:[\w-]+\.)+(?:{_ENDINGS}))"
    r"(?![\w-]|\.\w)"
)
_WHOLE_ADDRESS = re.compile(r"https?://|www\.", re.IGNORECASE)
_WORDS_BESIDE_AN_ADDRESS = 4


def signs_in_host(owner: Owner, kind: str) -> Iterator[Sign]:
    if owner.is_public_address:
        yield Sign("host", STRONG if kind in ACTIVE else FAIR, "its host is a bare IP address")
    elif owner.domain in SHORTENERS and kind in ACTIVE:
        yield Sign("host", STRONG, "it is loaded through a link shortener, which veils its source")


def signs_in_text(text: str, url: str, landing: Owner, home: Owner) -> Iterator[Sign]:
    """Whether the text shows an address that the link neither names nor ends up at."""
    found = _SHOWN_ADDRESS.search(text) if "." in text else None
    if not found or landing.is_well_known:
        return
    # A sentence may mention a site by its name, but a whole address is there to be followed.
    if text.count(" ") > _WORDS_BESIDE_AN_ADDRESS and not _WHOLE_ADDRESS.match(found[0]):
        return
    if not (address := absolute(with_scheme(found[0]))):
        return
    shown, linked = owner_of(address), owner_of(url)
    for real in (linked, landing):
        is_within = real.host.endswith(f".{shown.host}") or real.name == shown.host.replace(".", "")
        if is_within or shown.domain == real.domain:
            return
    rest = unquote(url).partition(linked.host)[2].lower()
    # An archive or a click counter carries the address, and a manual names what it describes.
    if not shown.name or (shown.name in rest and not shown.is_well_known):
        return
    # A bait may carry a well-known address too.
    is_carried = re.search(rf"(//|=)(\w+\.)?{re.escape(shown.domain)}", rest)
    is_forwarded = is_carried or FORWARDERS.intersection((landing.domain, shown.domain))
    if is_forwarded or shown.name == landing.name:
        weight = WEAK
    elif shown.is_well_known:
        weight = STRONG
    elif landing.is_public_address:
        weight = WEAK  # It may be that server's name, and the bare address counts already.
    else:
        weight = WEAK if shown.is_akin_to(landing) and shown != home else FAIR
    yield Sign("text", weight, f"its text shows {shown.host}, but it leads to {landing.host}")


def signs_in_login(href: str, base: str) -> Iterator[Sign]:
    """A stored URL has lost its credentials, so this needs the href as written."""
    if "@" not in href:
        return
    parsed = ada_url.URL(href, base)
    if decoy := _SHOWN_ADDRESS.match(unquote(parsed.username)):
        reason = (
            f"'{decoy[0]}' stands before an @, to pass for the host, which is {parsed.hostname}"
        )
        yield Sign("login", STRONG, reason)
    elif parsed.username or parsed.password:
        # A camera or a demonstration is often linked so, and the bare address counts already.
        weight = WEAK if owner_of(f"{parsed.origin}/").is_public_address else FAIR
        yield Sign("login", weight, "it has credentials before the host")
