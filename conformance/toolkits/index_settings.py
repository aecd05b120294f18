"""The user's package index, as they set it up for pip or for uv.

uv cannot list a package's versions, and does not read pip's settings, so they are read here.
Each comes from the first of: uv's variables, pip's variables, uv's files, pip's files.
"""

import configparser
import os
import sys
import tomllib
from collections import ChainMap
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from platformdirs import PlatformDirs

from conformance.model.errors import UsageError
from conformance.model.text import truth

# One source's settings, under pip's names for them. Several values are separated by white space.
_Layer = dict[str, str]


@dataclass(frozen=True)
class IndexSettings:
    indexes: tuple[str, ...]
    """The extra indexes, then the main one. Empty under no-index."""
    find_links: tuple[str, ...]
    first_index_wins: bool
    """uv takes a package from the first index that has it; pip looks in all of them."""
    trusted_hosts: tuple[str, ...]
    cert: str | None
    client_cert: str | None
    proxy: str | None
    timeout: float | None
    retries: int


def load() -> IndexSettings:
    uv = [
        _uv_layer(_uv_variables(), Path()),
        *(_uv_layer(_table(f), f.parent) for f in _uv_files()),
    ]
    for key in ("extra-index-url", "find-links", "trusted-host"):  # uv joins lists; pip does not
        joined = " ".join(layer[key] for layer in uv)
        uv = [layer | {key: joined} if layer[key] else layer for layer in uv]
    layers = [uv[0], _variables("PIP_"), *uv[1:], *_pip_files()]
    get = ChainMap(*({key: text for key, text in layer.items() if text} for layer in layers)).get
    extras, proxy = get("extra-index-url", ""), get("proxy")
    indexes = [*extras.split(), get("index-url", "https://pypi.org/simple")]
    timeout, retries = get("timeout") or get("default-timeout"), get("retries", "5")
    if timeout and not timeout.replace(".", "", 1).isdecimal():
        raise UsageError(f"the package index's timeout must be seconds, not {timeout!r}")
    if not retries.isdecimal():
        raise UsageError(f"the package index's retries must be a number, not {retries!r}")
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    return IndexSettings(
        indexes=() if truth(get("no-index")) else tuple(dict.fromkeys(map(_as_url, indexes))),
        find_links=tuple(map(_as_url, get("find-links", "").split())),
        first_index_wins=any(extras and extras == layer["extra-index-url"] for layer in uv)
        and "unsafe" not in get("index-strategy", ""),
        trusted_hosts=tuple(get("trusted-host", "").split()),
        cert=_as_path(get("cert") or bundle),
        client_cert=_as_path(get("client-cert")),
        proxy=f"http://{proxy}" if proxy and "://" not in proxy else proxy,
        timeout=float(timeout) if timeout else None,
        retries=int(retries),
    )


def lacks(what: str) -> str:
    """Says that no source has `what`, and does not blame an index that was never asked."""
    if load().indexes:
        return f"the package index has no {what}"
    return f"pip or uv is set to work offline, and there is no local {what}"


def _variables(prefix: str) -> _Layer:
    named = (item for item in os.environ.items() if item[0].startswith(prefix))
    return {name.removeprefix(prefix).lower().replace("_", "-"): value for name, value in named}


def _pip_files() -> list[_Layer]:
    named, name = os.environ.get("PIP_CONFIG_FILE"), "pip.ini" if os.name == "nt" else "pip.conf"
    user, *system = (folder / "pip" / name for folder in _config_folders())
    own = [] if named and Path(named).exists() else [user, Path.home() / ".pip" / name]
    files = [*filter(None, [named]), Path(sys.prefix, name), *own, Path("/etc", name), *system]
    parser = configparser.RawConfigParser()
    for file in [] if named == os.devnull else reversed(files):
        try:
            parser.read(str(file), encoding="utf-8")
        except (configparser.Error, UnicodeError):
            # The parser's own message quotes the line, which may hold a password.
            raise UsageError(f"cannot read pip's settings: {file} is not valid") from None
    sections = filter(parser.has_section, ("download", "install", "global"))
    return [{key.replace("_", "-"): text for key, text in parser.items(s)} for s in sections]


def _uv_variables() -> dict[str, Any]:
    """The settings in uv's environment variables, in the shape of a uv.toml."""
    get = _variables("UV_").get
    main = (get("default-index") or get("index-url", "")).split()
    indexes = []
    for text in [*main, *get("index", "").split(), *get("extra-index-url", "").split()]:
        name, url = text.split("=", 1) if "=" in text.partition("/")[0] else ("", text)
        indexes.append({"name": name, "url": url, "default": text in main})
    plain = ("offline", "index-strategy", "http-timeout", "http-retries")
    return {key: get(key, "") for key in plain} | {
        "index": indexes,
        "find-links": [place.strip() for place in get("find-links", "").split(",") if place],
        "allow-insecure-host": get("insecure-host", "").split(),
    }


def _uv_files() -> list[Path]:
    if named := os.environ.get("UV_CONFIG_FILE"):
        return [Path(named)]
    if truth(os.environ.get("UV_NO_CONFIG")):
        return []
    folders = [Path.cwd(), *Path.cwd().parents]
    nearby = (folder / name for folder in folders for name in ("uv.toml", "pyproject.toml"))
    shared = [folder / "uv/uv.toml" for folder in (*_config_folders(), Path("/etc"))]
    return [*filter(None, [next(filter(_table, nearby), None)]), *shared]


def _table(file: Path) -> dict[str, Any]:
    is_project = file.name == "pyproject.toml"
    try:
        table = tomllib.loads(file.read_text("utf-8"))
    except (OSError, ValueError) as error:
        if is_project or isinstance(error, OSError):  # a project may have nothing to do with uv
            return {}
        raise UsageError(f"cannot read uv's settings in {file}: {error}") from None
    return dict(table.get("tool", {}).get("uv", {})) if is_project else table


def _uv_layer(table: dict[str, Any], folder: Path) -> _Layer:
    get = (table | table.get("pip", {})).get
    places: dict[str, list[str]] = {"index-url": [], "extra-index-url": [], "find-links": []}
    for index in get("index", []):
        # An explicit index serves only named packages, but as the default it still replaces PyPI.
        if index.get("url") and (index.get("default") or not index.get("explicit")):
            key = "index-url" if index.get("default") else "extra-index-url"
            places["find-links" if index.get("format") == "flat" else key].append(_logged_in(index))
    places["index-url"] = [*places["index-url"], *get("index-url", "").split()][:1]
    places["extra-index-url"] += get("extra-index-url", [])
    places["find-links"] += get("find-links", [])
    return {key: " ".join(_as_url(url, folder) for url in urls) for key, urls in places.items()} | {
        "no-index": "true" if truth(get("no-index")) or truth(get("offline")) else "",
        "index-strategy": get("index-strategy", ""),
        "trusted-host": " ".join(get("allow-insecure-host", [])),
        "timeout": get("http-timeout", ""),
        "retries": get("http-retries", ""),
    }


def _logged_in(index: dict[str, str]) -> str:
    name = "".join(c if c.isalnum() else "_" for c in index.get("name", "").upper())
    login = [os.environ.get(f"UV_INDEX_{name}_{part}", "") for part in ("USERNAME", "PASSWORD")]
    if not any(login) or "@" in index["url"]:
        return index["url"]
    return index["url"].replace("://", f"://{':'.join(quote(part, '') for part in login)}@", 1)


def _config_folders() -> list[Path]:
    """The folders of configuration files: the user's, then the system's."""
    return list(PlatformDirs(roaming=True).iter_config_paths())


def _as_url(place: str, base: Path = Path()) -> str:
    is_url = "://" in place or place.startswith("file:")
    return place if is_url else (base / Path(place).expanduser()).resolve().as_uri()


def _as_path(text: str | None) -> str | None:
    return str(Path(text).expanduser().resolve()) if text else None
