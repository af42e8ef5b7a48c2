"""TLS, IPv6, and this machine's own trouble."""

import asyncio
import ssl
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.x509.oid import AuthorityInformationAccessOID

from sitespider.download import pauses
from sitespider.download.roots import Roots
from tests.support.server import ScriptedResponse, page


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


def test_only_a_sound_certificate_is_accepted(shell, serve, authority):
    past = {
        "not_before": datetime(2020, 1, 1, tzinfo=UTC),
        "not_after": datetime(2021, 1, 1, tzinfo=UTC),
    }
    certificates = {
        "sound": authority.issue_cert("127.0.0.2"),
        "expired": authority.issue_cert("127.0.0.2", **past),
        "wrong-host": authority.issue_cert("other.test"),
        "self-made": trustme.CA().issue_cert("127.0.0.2"),
    }
    others = {name: serve({"/": page()}, "127.0.0.2", each) for name, each in certificates.items()}
    site = serve({"/": page(*(each.url for each in others.values()))})
    shell.env["SSL_CERT_FILE"] = str(shell.write("roots.pem", authority.cert_pem.bytes()))
    rows = shell.crawl(site, "--check", "external")
    reasons = {name: rows[each.url]["reason"] for name, each in others.items()}
    assert reasons == {"sound": None, "expired": "tls", "wrong-host": "tls", "self-made": "tls"}


def test_ca_file_and_insecure_apply_to_the_site_alone(shell, serve, authority):
    other = serve({"/": page()}, "127.0.0.2", authority.issue_cert("127.0.0.2"))
    site = serve({"/": page(other.url)}, certificate=authority.issue_cert("127.0.0.1"))
    assert "ca_file" in shell.sitespider("crawl", site.url, status=3).err
    shell.write("ca.pem", authority.cert_pem.bytes())
    for flags in (["--ca-file", "ca.pem"], ["--insecure"]):
        rows = shell.crawl(site, "--check", "external", *flags)
        assert (rows["/"]["result"], rows[other.url]["reason"]) == ("ok", "tls")
    shell.crawl(site, "--check", "external", "--ca-file", "ca.pem", "--exclude", other.host)
    (shell.folder / "ca.pem").unlink()
    assert "ca_file" in shell.sitespider("resume", "--exclude", "", status=2).err
    shell.write("ca.pem", "not a certificate")
    assert "PEM" in shell.sitespider("crawl", site.url, "--ca-file", "ca.pem", status=2).err


def without_intermediate(root, issuers, name):
    """A certificate that is sent alone. It says that `issuers` has its issuer's, at `name`."""
    issuer = root.create_child_ca()
    der = ssl.PEM_cert_to_DER_cert(issuer.cert_pem.bytes().decode())
    issuers.routes[f"/{name}"] = ScriptedResponse(der, type="application/pkix-cert")
    issued = issuer.issue_cert("127.0.0.2")
    leaf = x509.load_pem_x509_certificate(issued.cert_chain_pems[0].bytes())
    place = x509.UniformResourceIdentifier(issuers / name)
    access = [x509.AccessDescription(AuthorityInformationAccessOID.CA_ISSUERS, place)]
    builder = x509.CertificateBuilder(
        leaf.issuer,
        leaf.subject,
        leaf.public_key(),
        leaf.serial_number,
        leaf.not_valid_before_utc,
        leaf.not_valid_after_utc,
        list(leaf.extensions),
    ).add_extension(x509.AuthorityInformationAccess(access), critical=False)
    key = serialization.load_pem_private_key(issuer.private_key_pem.bytes(), None)
    pem = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    return trustme.LeafCert(issued.private_key_pem.bytes(), pem, [])


def test_a_missing_intermediate_is_fetched_and_must_lead_to_a_root(shell, serve, authority):
    issuers = serve(host="127.0.0.2")
    roots = {"sound": authority, "untrusted": trustme.CA(), "lost": authority}
    others = {
        name: serve({"/": page()}, "127.0.0.2", without_intermediate(root, issuers, name))
        for name, root in roots.items()
    }
    del issuers.routes["/lost"]
    site = serve({"/": page(*(each.url for each in others.values()))})
    shell.env["SSL_CERT_FILE"] = str(shell.write("josé/roots.pem", authority.cert_pem.bytes()))
    shell.env["TMPDIR"] = str(shell.folder / "josé")
    rows = shell.crawl(site, "--check", "external")
    reasons = {name: rows[each.url]["reason"] for name, each in others.items()}
    assert reasons == {"sound": None, "untrusted": "tls", "lost": "tls"}


def test_https_may_end_by_closing_with_no_close_notify(shell, serve, authority):
    unframed = ScriptedResponse(iter([page("/a").encode()]))
    site = serve({"/": unframed, "/a": page()}, certificate=authority.issue_cert("127.0.0.1"))
    rows = shell.crawl(site, "--insecure")
    assert rows.outcome("/") == rows.outcome("/a") == (200, "ok", None)


def test_the_roots_are_the_systems_and_certifis_unless_a_file_is_named(shell, monkeypatch):
    pems = {name: trustme.CA().cert_pem.bytes() for name in ("system", "file", "dir/0a1b2c3d.0")}
    system, file, hashed = (shell.write(name, pem) for name, pem in pems.items())

    def trusted():
        roots = Roots()
        bundle = Path(roots.file()).read_bytes()
        return [pem in bundle for pem in pems.values()], bundle.count(b"BEGIN") > 100

    monkeypatch.setattr("sitespider.download.roots._SYSTEM_BUNDLES", [system])
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(hashed.parent))
    assert trusted() == ([True, False, True], True)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    assert trusted() == ([False, True, True], False)


def test_a_low_limit_on_open_files_breaks_no_link(shell, serve):
    others = [serve({"/": page()}, "127.0.0.2") for _ in range(60)]
    site = serve({"/": page(*(each.url for each in others))})
    shell.prefix = ["sh", "-c", 'ulimit -n 64 && exec "$@"', "sh"]
    assert len(shell.crawl(site, "--check", "external").paths()) == 61


def test_a_gap_in_the_timer_is_a_pause(monkeypatch):
    async def counts():
        counter = pauses.PauseCounter()
        found = [counter.count() for _ in range(4)]
        counter.close()
        return found

    clock = iter([0, 0.3, 0.6, 3600, 3600.3])
    monkeypatch.setattr(pauses, "time", SimpleNamespace(time=clock.__next__))
    assert asyncio.run(counts()) == [0, 0, 1, 1]


def test_ipv6(shell, serve):
    try:
        site = serve({"/": page("/a"), "/a": page()}, host="::1")
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    assert shell.crawl(site.host).paths() == {"/", "/a"}
