"""Fetching works where pip does, and tells no secret."""

import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading

import pytest

from conformance.model.errors import HarnessError
from conformance.toolkits import console, resolve

OPENSSL = shutil.which("openssl")


def linker():
    return resolve(["12.6"])[0].library("nvjitlink").version


class Socks(socketserver.BaseRequestHandler):
    """A SOCKS 5 proxy that leads every connection to the test's index."""

    def handle(self):
        self.server.used = True
        self.request.recv(99)
        self.request.sendall(b"\5\0")
        self.request.recv(99)
        self.request.sendall(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(self.server.index.server_address) as far:
            other = {far: self.request, self.request: far}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def proxy(index):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as server:
        server.index, server.used = index, False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_passing_trouble_is_waited_out(index):
    index.hiccups = [503, 429, 0, 0, 0, 0, 502]
    assert linker() == "12.6.85"


def test_pip_s_timeout_holds_for_listings(index, monkeypatch):
    monkeypatch.setenv("PIP_TIMEOUT", "0.1")
    index.hiccups = [0.5]
    with pytest.raises(HarnessError, match="timed out"):
        linker()


@pytest.mark.parametrize("trusted", ["", "127.0.0.1"])
@pytest.mark.parametrize("variable", ["ALL_PROXY", "PIP_PROXY"])
def test_a_socks_proxy_is_used(proxy, monkeypatch, variable, trusted):
    monkeypatch.setenv(variable, f"socks5://127.0.0.1:{proxy.server_address[1]}")
    monkeypatch.setenv("PIP_TRUSTED_HOST", trusted)
    assert linker() == "12.6.85" and proxy.used


def test_a_proxy_of_an_unknown_kind_is_one_message(index, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"gopher://me:hunter2@127.0.0.1:{index.server_port}")
    with pytest.raises(HarnessError, match="cannot use the proxy") as caught:
        linker()
    assert "hunter2" not in str(caught.value)


@pytest.mark.skipif(not OPENSSL, reason="it makes a certificate with openssl")
def test_the_certificates_of_requests_are_trusted(index, monkeypatch):
    making = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
    naming = "-subj /CN=index -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([OPENSSL, *making.split(), *naming.split()], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    index.socket = context.wrap_socket(index.socket, server_side=True)
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("http", "https"))
    with pytest.raises(HarnessError, match=r"(?i)certificate"):
        linker()
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "cert")
    assert linker() == "12.6.85"


def test_a_token_in_the_path_is_not_printed(index, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("/simple", "/t/hunter2/simple"))
    index.status = 403
    with pytest.raises(HarnessError, match=r":\d+/\*\*\*/\*\*\*/simple \(HTTP 403"):
        linker()


@pytest.mark.parametrize(
    "url", ["h://a:s3/cr@t@host/", "h://host/s3cret", "h://host?key=s3cret", "h://host/simple#s3"]
)
def test_no_part_of_a_url_but_its_host_keeps_a_secret(url):
    said = console.without_secrets(f"cannot fetch `{url}` (gone)")
    assert "s3" not in said and "h://host" in said and said.endswith("` (gone)")
