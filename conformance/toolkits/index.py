"""List and download wheels. The only module that talks to a package index."""

import hashlib
import ssl
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from urllib.request import getproxies, proxy_bypass

import httpx2
import socksio
from packaging.utils import parse_wheel_filename
from packaging.version import Version
from unearth import collector
from unearth.auth import MultiDomainBasicAuth
from unearth.evaluator import Evaluator
from unearth.fetchers import PyPIClient
from unearth.link import Link

from conformance.model.errors import HarnessError, UsageError
from conformance.toolkits import console, index_settings
from conformance.toolkits.errors import IndexUnreachable

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html; q=0.1"
_USUAL_TIMEOUT = httpx2.Timeout(30, connect=5)
_PASSING_TROUBLE = (408, 429, 500, 502, 503, 504, 520, 527)
_LONGEST_PAUSE_SECONDS = 30
_DOWNLOAD_ATTEMPTS = 3
_NETWORK_ERRORS = (httpx2.HTTPError, socksio.ProtocolError)

# A dead source among live ones is left alone for a while, or each wheel would wait for it.
_SECONDS_TO_SKIP_DEAD_SOURCE = 60
_dead_sources: dict[str, tuple[float, str]] = {}


def offered_versions(packages: Sequence[str]) -> tuple[list[str], bool]:
    """The final, unwithdrawn versions, and whether every configured source answered."""
    with _connect() as search:
        found = [
            str(version)
            for package in packages
            for version, link in search.wheels(package)
            if not (version.is_prerelease or link.is_yanked)
        ]
        search.report_failures(fatal=not found)
        return found, not search.failures


def size(package: str, version: str) -> int:
    """The size of a wheel's download in bytes, or 0 if its source does not say."""
    with _connect() as search:
        return search.size(search.wheel(package, version))


def download(package: str, version: str, folder: Path, *, quiet: bool = False) -> Path:
    with _connect() as search:
        link = search.wheel(package, version)
        target = folder / Path(link.filename).name
        for _attempt in range(_DOWNLOAD_ATTEMPTS):
            try:
                search.save(link, target, None if quiet else f"{package} {version}")
                return target
            except _NETWORK_ERRORS as error:
                cause = _cause(error)
        raise HarnessError(
            f"could not download {package} {version} in {_DOWNLOAD_ATTEMPTS} attempts: {cause}"
        )


class _Search:
    def __init__(self, settings: index_settings.IndexSettings, client: httpx2.Client) -> None:
        self._settings = settings
        self._client = client
        self.failures: dict[str, str] = {}

    def wheels(self, package: str) -> Iterator[tuple[Version, Link]]:
        """The wheels that fit this interpreter, local ones first."""
        for place in self._settings.find_links:
            yield from _fitting(package, self._links(place, place))
        for index in self._settings.indexes:
            found = _fitting(package, self._links(index, f"{index.rstrip('/')}/{package}/"))
            yield from found
            if found and self._settings.first_index_wins:
                return

    def wheel(self, package: str, version: str) -> Link:
        """A withdrawn build only if there is no other."""
        link = None
        for offer, candidate in self.wheels(package):
            if offer == Version(version) and not (link := candidate).is_yanked:
                break
        self.report_failures(fatal=link is None)
        if link is None:
            raise HarnessError(index_settings.lacks(f"{package} {version} for this platform"))
        return link

    def size(self, link: Link) -> int:
        try:
            if link.is_file:
                return link.file_path.stat().st_size
            response = self._client.head(link.url_without_fragment)
            return int(response.headers.get("Content-Length", 0)) if response.is_success else 0
        except (*_NETWORK_ERRORS, OSError, ValueError):
            return 0

    def report_failures(self, *, fatal: bool) -> None:
        for source, cause in self.failures.items():
            problem = console.without_secrets(f"cannot reach the package index {source} ({cause})")
            if fatal:
                raise IndexUnreachable(problem)
            if not _recent_failure(source):
                _dead_sources[source] = (time.monotonic() + _SECONDS_TO_SKIP_DEAD_SOURCE, cause)
                console.warn(problem)

    def save(self, link: Link, target: Path, label: str | None) -> None:
        hashes = link.hashes or ({link.hash_name: link.hash or ""} if link.hash_name else {})
        algorithm = next((name for name in hashes if name in hashlib.algorithms_guaranteed), None)
        digest = hashlib.new(algorithm or "sha256")
        with closing(self._get(link.url_without_fragment)) as response:
            _require_success(response)
            size = int(response.headers.get("Content-Length", 0)) or None
            progress = console.download_progress(label, size) if label else nullcontext(None)
            with progress as advance, target.open("wb") as file:
                for piece in response.iter_bytes(1 << 18):
                    if console.cancelled.is_set():
                        raise HarnessError("the download was cancelled")
                    file.write(piece)
                    digest.update(piece)
                    if advance:
                        advance(len(piece))
        if algorithm and digest.hexdigest() != hashes[algorithm].lower():
            raise httpx2.HTTPError(f"its {algorithm} hash is not the one that the index lists")

    def _get(self, url: str, headers: dict[str, str] | None = None) -> httpx2.Response:
        """The response, with its body unread. Passing trouble is waited out, as pip does."""

        def send() -> httpx2.Response:
            request = self._client.build_request("GET", url, headers=headers)
            return self._client.send(request, stream=True)

        for tries in range(self._settings.retries):
            asked = ""
            with suppress(httpx2.ReadError, httpx2.RemoteProtocolError):  # a dropped connection
                response = send()
                if response.status_code not in _PASSING_TROUBLE:
                    return response
                asked = response.headers.get("Retry-After", "")
                response.close()
            pause = int(asked) if asked.isdecimal() else (2**tries - 1) / 4
            time.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
        return send()

    def _links(self, source: str, url: str) -> list[Link]:
        if cause := self.failures.get(source) or _recent_failure(source):
            self.failures[source] = cause
            return []
        try:
            if Link(url).is_file:
                return self._local_links(Link(url).file_path)
            return self._page_links(url)
        except (*_NETWORK_ERRORS, httpx2.InvalidURL, ValueError, OSError) as error:
            self.failures[source] = _cause(error)
            return []

    def _local_links(self, path: Path) -> list[Link]:
        page = path / "index.html" if path.is_dir() else path
        listed = self._page_links(page.as_uri()) if page.suffix == ".html" else []
        return listed or [Link.from_path(wheel) for wheel in path.glob("*.whl")]

    def _page_links(self, url: str) -> list[Link]:
        # unearth's own collector takes a refusal or a server error for an empty page.
        with closing(self._get(url, {"Accept": _ACCEPT})) as response:
            response.read()
        if response.status_code == httpx2.codes.NOT_FOUND:
            return []
        _require_success(response)
        kind = response.headers.get("Content-Type", "")
        page = collector.IndexPage(
            Link(str(response.url)), response.content, response.encoding, kind
        )
        parse = collector.parse_json_response if "json" in kind else collector.parse_html_page
        return list(parse(page))


@contextmanager
def _connect() -> Iterator[_Search]:
    settings = index_settings.load()
    try:
        # unearth's own way to a trusted host goes past the proxy.
        unverified = {
            f"all://{host}": httpx2.HTTPTransport(verify=False, proxy=_proxy_for(host, settings))
            for host in settings.trusted_hosts
        }
        client = PyPIClient(
            mounts=unverified,
            verify=_trust(settings),
            timeout=settings.timeout or _USUAL_TIMEOUT,
            follow_redirects=True,
            proxy=settings.proxy,
        )
    except (ValueError, httpx2.InvalidURL) as error:
        raise IndexUnreachable(f"cannot use the proxy: {_cause(error)}") from None
    with client:
        sources = [*settings.indexes, *settings.find_links]
        client.auth = MultiDomainBasicAuth(prompting=False, index_urls=sources)
        yield _Search(settings, client)


def _proxy_for(host: str, settings: index_settings.IndexSettings) -> str | None:
    named = {} if proxy_bypass(host) else getproxies()
    proxy = settings.proxy or named.get("https") or named.get("http") or named.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _trust(settings: index_settings.IndexSettings) -> ssl.SSLContext:
    try:
        if settings.cert is None:
            context = httpx2.create_ssl_context()
        elif Path(settings.cert).is_dir():
            context = ssl.create_default_context(capath=settings.cert)
        else:
            context = ssl.create_default_context(cafile=settings.cert)
        if settings.client_cert:
            context.load_cert_chain(settings.client_cert)
    except OSError as error:
        files = " or ".join(filter(None, (settings.cert, settings.client_cert)))
        raise UsageError(f"cannot use the index's certificate {files}: {error}") from error
    return context


def _fitting(package: str, links: Iterable[Link]) -> list[tuple[Version, Link]]:
    evaluator = Evaluator(package, allow_yanked=True)
    fitting = [link for link in links if link.is_wheel and evaluator.evaluate_link(link)]
    named = [(parse_wheel_filename(link.filename)[1:3], link) for link in fitting]
    # Of one version, the highest build comes first.
    return [(key[0], link) for key, link in sorted(named, key=lambda pair: pair[0], reverse=True)]


def _require_success(response: httpx2.Response) -> None:
    if response.is_error:
        raise httpx2.HTTPError(f"HTTP {response.status_code} {response.reason_phrase}")


def _recent_failure(source: str) -> str | None:
    until, cause = _dead_sources.get(source, (0.0, ""))
    return cause if time.monotonic() < until else None


def _cause(error: Exception) -> str:
    return console.without_secrets(str(error) or type(error).__name__)
