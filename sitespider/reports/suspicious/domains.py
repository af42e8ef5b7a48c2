"""Finds the registered domain that owns a URL, and lists well-known domains."""

import ipaddress
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from sitespider.policy import urls


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Nobody plants links to raise these domains' search rank, but many hosts imitate them.
SCRIPT_HOSTS = _names(
    """bootstrapcdn.com cloudflare.com cloudflareinsights.com doubleclick.net facebook.net
    fontawesome.com google-analytics.com googleadservices.com googleapis.com googlesyndication.com
    googletagmanager.com gstatic.com hcaptcha.com hotjar.com jquery.com jsdelivr.net recaptcha.net
    unpkg.com"""
)
WELL_KNOWN = SCRIPT_HOSTS | _names(
    """adobe.com amazon.com apple.com archive.org bankofamerica.com binance.com bing.com bsky.app
    chase.com coinbase.com creativecommons.org discord.com disqus.com docusign.com dropbox.com
    ebay.com facebook.com github.com gitlab.com google.com hubspot.com icloud.com instagram.com
    linkedin.com list-manage.com live.com mailchimp.com microsoft.com microsoftonline.com
    mozilla.org netflix.com office.com outlook.com paypal.com pinterest.com reddit.com shopify.com
    spotify.com stackoverflow.com steamcommunity.com stripe.com tiktok.com twitter.com vimeo.com
    w3.org wellsfargo.com whatsapp.com wikimedia.org wikipedia.org wordpress.org x.com yahoo.com
    youtu.be youtube-nocookie.com youtube.com"""
)
SHORTENERS = _names(
    """amzn.to bit.ly buff.ly cutt.ly goo.gl is.gd lnkd.in ow.ly rb.gy rebrand.ly shorturl.at t.co
    t.ly tiny.cc tinyurl.com"""
)
# Redirecting to another domain is the purpose of these.
FORWARDERS = SHORTENERS | _names(
    "aka.ms doi.org eepurl.com handle.net list-manage.com purl.org sendgrid.net w3id.org"
)
DOMAIN_MARKETS = _names(
    """above.com afternic.com bodis.com buydomains.com dan.com domainmarket.com hugedomains.com
    parkingcrew.net sedo.com sedoparking.com undeveloped.com"""
)
_LOCAL_NETWORKS = [
    ipaddress.ip_network(each)
    for each in _names(
        "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12"
        " 192.168.0.0/16 ::/127 fc00::/7 fe80::/10"
    )
]
_MIN_NAME_LENGTH = 4


class Owner(NamedTuple):
    """A URL's host and registered domain.

    `name` is the domain without its suffix, and is empty for an IP address.
    """

    host: str
    domain: str
    name: str
    is_public_address: bool = False

    @property
    def is_well_known(self) -> bool:
        return self.domain in WELL_KNOWN

    def is_related_to(self, other: Owner) -> bool:
        """Whether two names look related, like example.com, example.de and example-shop.com."""
        shorter, longer = sorted((each.name.replace("-", "") for each in (self, other)), key=len)
        return self.domain == other.domain or (
            len(shorter) >= _MIN_NAME_LENGTH and shorter in longer
        )


def owner_of(url: str) -> Owner:
    return _owner_of(urls.origin_of(url))


@lru_cache(16384)
def _owner_of(origin: str) -> Owner:
    host, port = urls.host_and_port(origin)
    with suppress(ValueError):
        address = ipaddress.ip_address(host.strip("[]"))
        if not any(address in network for network in _LOCAL_NETWORKS):
            return Owner(host, host, "", is_public_address=True)
        # On a local machine or network, the port tells two sites apart.
        return Owner(host, f"{host}:{port}", "")
    if "." not in host:
        return Owner(host, f"{host}:{port}", "")
    domain = urls.domain_of(origin)
    return Owner(host, domain, domain.partition(".")[0])
