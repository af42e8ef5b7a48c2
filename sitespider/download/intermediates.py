"""Completing a certificate chain that lacks its intermediates, as browsers do.

A certificate names where its issuer's can be downloaded: RFC 5280, 4.2.2.1.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID
from OpenSSL import crypto

_MAX_DOWNLOADS = 4


async def completed_chain(
    sent: Sequence[str], roots_file: str, download: Callable[[str], Awaitable[bytes]]
) -> bytes | None:
    """Return, as PEM, a verified chain for the certificates that a server sent, or None."""
    leaf, *others = (x509.load_pem_x509_certificate(each.encode()) for each in sent)
    roots = crypto.X509Store()
    roots.load_locations(roots_file)
    asked: set[str] = set()
    while len(asked) < _MAX_DOWNLOADS:
        urls = (url for each in (leaf, *others) for url in _issuer_urls(each) if url not in asked)
        if (url := next(urls, None)) is None:
            break
        asked.add(url)
        others += _certificates_in(await download(url))
        if chain := _verified_chain(leaf, others, roots):
            return b"".join(each.public_bytes(Encoding.PEM) for each in chain)
    return None


def _issuer_urls(certificate: x509.Certificate) -> list[str]:
    try:
        access = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess)
    except x509.ExtensionNotFound, x509.DuplicateExtension, ValueError:
        return []
    method = AuthorityInformationAccessOID.CA_ISSUERS
    places = (str(e.access_location.value) for e in access.value if e.access_method == method)
    # Over https, the issuer's own chain might need completing.
    return [url for url in places if url.startswith("http://")]


def _certificates_in(data: bytes) -> list[x509.Certificate]:
    """Read the two forms that the RFC allows, and PEM, which some authorities serve."""
    with suppress(ValueError):
        return [x509.load_der_x509_certificate(data)]
    with suppress(ValueError):
        return pkcs7.load_der_pkcs7_certificates(data)
    with suppress(ValueError):
        return x509.load_pem_x509_certificates(data)
    return []


def _verified_chain(
    leaf: x509.Certificate, untrusted: Sequence[x509.Certificate], roots: crypto.X509Store
) -> list[x509.Certificate] | None:
    convert = crypto.X509.from_cryptography
    context = crypto.X509StoreContext(roots, convert(leaf), list(map(convert, untrusted)))
    try:
        return [each.to_cryptography() for each in context.get_verified_chain()]
    except crypto.X509StoreContextError:
        return None
