"""The user's package index, as they set it up for pip or for uv.

Each setting comes from the first of: uv's variables, pip's variables, uv's files, pip's files.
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

from conformance.model.errors import UsageError

_PYPI = "https://pypi.org/simple"
_TRUE = ("1", "true", "yes", "on")

# One source's settings, under pip's names for them. Several values are separated by white space.
_Layer = dict[str, str]


@dataclass(frozen=True)
class Settings:
    indexes: tuple[str, ...]
    """The extra indexes, then the main one. Empty under no-index."""
    find_links: tuple[str, ...]
    first_index_wins: bool
    """uv takes a package from the first index that has it; pip looks in all of them."""
    trusted_hosts: tuple[str, ...]
    cert: str | None
    client_cert: str | None
    proxy: str | None
    timeout: float


def load() -> Settings:
    uv_variables, uv_files = _uv_variables(), _uv_files()
    layers = [uv_variables, _pip_variables(), *uv_files, *_pip_files()]
    chosen = ChainMap(*({key: text for key, text in layer.items() if text} for layer in layers))
    extras = chosen.get("extra-index-url", "")
    indexes = [*extras.split(), chosen.get("index-url", _PYPI)]
    if chosen.get("no-index", "").lower() in _TRUE:
        indexes = []
    extras_are_uvs = any(extras == uv.get("extra-index-url") for uv in (uv_variables, *uv_files))
    return Settings(
        indexes=tuple(dict.fromkeys(map(_as_url, indexes))),
        find_links=tuple(map(_as_url, chosen.get("find-links", "").split())),
        first_index_wins=extras_are_uvs and "unsafe" not in chosen.get("index-strategy", ""),
        trusted_hosts=tuple(chosen.get("trusted-host", "").split()),
        cert=_as_path(chosen.get("cert")),
        client_cert=_as_path(chosen.get("client-cert")),
        proxy=_as_proxy(chosen.get("proxy")),
        timeout=_as_seconds(chosen.get("timeout") or chosen.get("default-timeout") or "60"),
    )


def lacks(what: str) -> str:
    """Says that no source has `what`, and does not blame an index that was never asked."""
    if load().indexes:
        return f"the package index has no {what}"
    return f"pip or uv is set to work offline, and there is no local {what}"


def _pip_variables() -> _Layer:
    return {
        name.removeprefix("PIP_").lower().replace("_", "-"): value
        for name, value in os.environ.items()
        if name.startswith("PIP_")
    }


def _pip_files() -> list[_Layer]:
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    files = [Path(named)] if named else []
    files.append(Path(sys.prefix, "pip.conf"))
    if not (named and Path(named).exists()):
        files += [_user_config() / "pip/pip.conf", Path.home() / ".pip/pip.conf"]
    files += [Path("/etc/pip.conf"), *(folder / "pip/pip.conf" for folder in _system_configs())]
    parser = configparser.RawConfigParser()
    for file in reversed(files):
        try:
            parser.read(file, encoding="utf-8")
        except (configparser.Error, UnicodeError):
            # The parser's own message quotes the line, which may hold a password.
            raise UsageError(f"cannot read pip's settings: {file} is not valid") from None
    return [
        {key.replace("_", "-"): value for key, value in parser.items(section)}
        for section in ("download", "install", "global")
        if parser.has_section(section)
    ]


def _uv_variables() -> _Layer:
    get = os.environ.get
    extras = f"{get('UV_INDEX', '')} {get('UV_EXTRA_INDEX_URL', '')}".split()
    places = get("UV_FIND_LINKS", "").split(",")
    return {
        "index-url": _named_index(get("UV_DEFAULT_INDEX") or get("UV_INDEX_URL", "")),
        "extra-index-url": " ".join(map(_named_index, extras)),
        "find-links": " ".join(_as_url(place.strip()) for place in places if place),
        "no-index": "true" if get("UV_OFFLINE", "").lower() in _TRUE else "",
        "index-strategy": get("UV_INDEX_STRATEGY", ""),
        "trusted-host": get("UV_INSECURE_HOST", ""),
        "timeout": get("UV_HTTP_TIMEOUT", ""),
    }


def _uv_files() -> list[_Layer]:
    if named := os.environ.get("UV_CONFIG_FILE"):
        files = [Path(named)]
    elif os.environ.get("UV_NO_CONFIG", "").lower() in _TRUE:
        files = []
    else:
        folders = [Path.cwd(), *Path.cwd().parents]
        nearby = (folder / name for folder in folders for name in ("uv.toml", "pyproject.toml"))
        project = next((file for file in nearby if _uv_table(file)), None)
        shared = [_user_config(), *_system_configs(), Path("/etc")]
        files = [*filter(None, [project]), *(folder / "uv/uv.toml" for folder in shared)]
    return [_uv_layer(_uv_table(file), file.parent) for file in files]


def _uv_table(file: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(file.read_text("utf-8"))
    except OSError:
        return {}
    except ValueError as error:
        if file.name == "pyproject.toml":  # it may have nothing to do with uv
            return {}
        raise UsageError(f"cannot read uv's settings in {file}: {error}") from None
    return dict(table.get("tool", {}).get("uv", {})) if file.name == "pyproject.toml" else table


def _uv_layer(table: dict[str, Any], folder: Path) -> _Layer:
    table = table | table.get("pip", {})
    main = [table["index-url"]] if "index-url" in table else []
    extras, flat = [], list(table.get("find-links", []))
    for index in table.get("index", []):
        url = _with_credentials(index.get("name", ""), index.get("url", ""))
        if index.get("explicit") or not url:
            continue
        if index.get("format") == "flat":
            flat.append(url)
        elif index.get("default"):
            main.insert(0, url)
        else:
            extras.append(url)
    extras += table.get("extra-index-url", [])
    return {
        "index-url": _as_url(main[0], folder) if main else "",
        "extra-index-url": " ".join(_as_url(url, folder) for url in extras),
        "find-links": " ".join(_as_url(place, folder) for place in flat),
        "no-index": "true" if table.get("no-index") or table.get("offline") else "",
        "index-strategy": table.get("index-strategy", ""),
        "trusted-host": " ".join(table.get("allow-insecure-host", [])),
    }


def _named_index(text: str) -> str:
    """uv's variables take `URL` or `NAME=URL`."""
    name, named, url = text.partition("=")
    return _with_credentials(name, url) if named and "/" not in name else text


def _with_credentials(index_name: str, url: str) -> str:
    prefix = "UV_INDEX_" + "".join(c if c.isalnum() else "_" for c in index_name.upper())
    login = [os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD")]
    if not any(login) or "@" in url:
        return url
    return url.replace("://", f"://{':'.join(quote(part, safe='') for part in login)}@", 1)


def _user_config() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _system_configs() -> list[Path]:
    return [Path(folder) for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]


def _as_url(place: str, base: Path = Path()) -> str:
    if "://" in place or place.startswith("file:"):
        return place
    return (base / Path(place).expanduser()).resolve().as_uri()


def _as_path(text: str | None) -> str | None:
    return str(Path(text).expanduser().resolve()) if text else None


def _as_proxy(text: str | None) -> str | None:
    return f"http://{text}" if text and "://" not in text else text


def _as_seconds(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UsageError(f"the package index's timeout must be seconds, not {text!r}") from None
