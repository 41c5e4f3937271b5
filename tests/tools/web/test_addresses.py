import pytest

from sayso.tools.contract import ToolError
from sayso.tools.web.addresses import is_public_ip, looks_public, normal_url, stays_on_site

NOT_PUBLIC = """
    127.0.0.1 127.8.9.10 0.0.0.0 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1
    192.0.0.8 192.0.2.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd12::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1
    64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1 nonsense
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_addresses_that_are_not_public(address):
    assert not is_public_ip(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "172.32.0.1", "2a00:1450::1", "64:ff9b::93.184.216.34"])
def test_public_addresses(address):
    assert is_public_ip(address)
    assert looks_public(address)


def test_a_host_is_classed_by_its_spelling():
    private = (
        "localhost localhost. a.localhost nas printer.local db.internal 127.1 0x7f.1 2130706433 0177.0.0.1"
    )
    assert [host for host in private.split() if looks_public(host)] == []
    assert all(map(looks_public, ["example.com", "EXAMPLE.com.", "1password.com", "xn--bcher-kva.de"]))


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        (" HTTPS://Example.COM:443#top ", "https://example.com/"),
        ("http://example.com:8080/a/../b c?q=é", "http://example.com:8080/b%20c?q=%C3%A9"),
        ("https://bücher.de/", "https://xn--bcher-kva.de/"),
        ("http://[::1]:80/", "http://[::1]/"),
    ],
)
def test_a_url_has_one_spelling(given, sent):
    assert normal_url(given) == normal_url(sent) == sent


@pytest.mark.parametrize(
    "given",
    [
        "file:///etc/hostname",
        "ftp://example.com/",
        "example.com",
        "http://",
        "http://user:secret@example.com/",
        "http://example.com\\@other.example/",
        "http://exa mple.com/",
        "http://example.com:99999/",
        "http://example.com/a\r\nX: y",
        "http://[::1",
        "http://example.com/" + "a" * 20_000,
    ],
    ids=lambda given: given[:40],
)
def test_what_is_not_a_plain_web_address_is_refused(given):
    with pytest.raises(ToolError):
        normal_url(given)


def test_a_site_is_its_host_and_port():
    assert stays_on_site("http://example.com/a", "https://www.example.com/b")
    assert not stays_on_site("https://example.com/", "http://example.com/")
    assert not stays_on_site("http://example.com/", "http://example.com:81/")
    assert not stays_on_site("http://example.com/", "http://a.example.com/")
    assert not stays_on_site("http://example.com/", "http://example.com.other.example/")
