"""Install Python packages into a folder with uv, from the user's package index."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from conformance.model.errors import ConformanceError, HarnessError, Unsupported, UsageError
from conformance.toolkits import cache, catalogue, components, console, index_settings, versions
from conformance.toolkits.errors import IndexUnreachable

# These are replaced by the settings that were worked out from both uv's and pip's.
_REPLACED = ("UV_INDEX", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")


def specifier(package: str, limit: str) -> SpecifierSet:
    try:
        return SpecifierSet(limit)
    except InvalidSpecifier:
        raise UsageError(f"{package}{limit} does not name a version") from None


def install(packages: Sequence[str], limits: Mapping[str, str], site: Path) -> None:
    """Install `packages` and their dependencies. A limit binds a package only if it is needed."""
    from uv import find_uv_bin  # most runs install nothing

    constraints = [f"{name}{specifier(name, limit)}" for name, limit in limits.items()]
    constraints += [f"{name}<={v}" for name in packages for v in catalogue.frozen([name])[-1:]]
    described = ", ".join(f"{name}{limits.get(name, '')}" for name in packages)
    # The libraries come from the toolkit under test; a marker that is never true drops them.
    libraries = {name for part in components.COMPONENTS for name in components.packages_of(part)}
    overrides = [f"{name}; sys_platform == 'none'" for name in (*sorted(libraries), "cuda-toolkit")]
    (site.parent / "constraints.txt").write_text("\n".join(constraints))
    (site.parent / "overrides.txt").write_text("\n".join(overrides))
    # uv still reads the user's own settings, but not those of a project around the cache.
    (site.parent / "uv.toml").touch()

    settings = index_settings.load()
    strategy = "first-index" if settings.first_index_wins else "unsafe-best-match"
    command = [find_uv_bin(), "pip", "install", "--quiet", "--color=never"]
    command += [f"--python={sys.executable}", f"--target={site}"]
    # Most of a wrapper is never imported, and Python keeps the bytecode of the rest if it may.
    command += ["--compile-bytecode"] if sys.dont_write_bytecode else []
    command += ["--only-binary=:all:", "--constraint=constraints.txt", "--override=overrides.txt"]
    command += [f"--index-strategy={strategy}"] if settings.indexes else ["--no-index"]
    try:
        catalogue.index_client().offered_versions(packages)  # uv would retry for minutes
    except IndexUnreachable as error:
        raise HarnessError(f"cannot install {described}: {error}") from error
    console.say(f"Installing {described}")
    finished = subprocess.run(
        [*command, "--", *packages],
        cwd=site.parent,
        env=_environment(settings),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if finished.returncode:
        said = finished.stderr or f"uv ended with status {finished.returncode:#x}"
        raise _explain(said, described, packages, limits)


def _environment(settings: index_settings.IndexSettings) -> dict[str, str]:
    """The settings as variables for uv, since any user of the host can read a command line."""
    *extras, main = settings.indexes or ("",)
    chosen: dict[str, str | None] = {
        "UV_DEFAULT_INDEX": main,
        "UV_INDEX": " ".join(filter(_is_there, extras)),
        "UV_FIND_LINKS": ",".join(filter(_is_there, settings.find_links)),
        "UV_INSECURE_HOST": " ".join(settings.trusted_hosts),
        "UV_HTTP_TIMEOUT": str(max(1, round(settings.timeout or 60))),
        "UV_HTTP_RETRIES": str(settings.retries),
        "UV_NO_WRAP": "1",  # a URL that is broken over lines would keep its secret
        "SSL_CERT_DIR" if Path(settings.cert or "").is_dir() else "SSL_CERT_FILE": settings.cert,
        "SSL_CLIENT_CERT": settings.client_cert,
        "HTTP_PROXY": settings.proxy,
        "HTTPS_PROXY": settings.proxy,
    }
    for name in ("UV_CONFIG_FILE", "UV_CACHE_DIR"):  # uv runs in another folder
        chosen[name] = os.environ.get(name) and str(Path(os.environ[name]).resolve())
    inherited = {name: value for name, value in os.environ.items() if name not in _REPLACED}
    # Shared files would let damage here reach uv's cache, and come back with the repair.
    return inherited | {"UV_LINK_MODE": "copy"} | {name: v for name, v in chosen.items() if v}


def _is_there(url: str) -> bool:
    """pip passes over a local source that is missing; uv stops."""
    return not url.startswith("file:") or Path(url2pathname(urlsplit(url).path)).exists()


def _explain(
    stderr: str, described: str, packages: Sequence[str], limits: Mapping[str, str]
) -> ConformanceError:
    cause = console.without_secrets(" ".join(stderr.split()))
    if "No space left" in cause or "quota exceeded" in cause:
        return cache.disk_full()
    if "No solution found" not in cause and all(map(catalogue.wrapper_releases, packages)):
        return HarnessError(
            f"could not install {described}: {cause}; check the network and pip's or uv's index "
            "settings, or install the wrapper into this Python yourself"
        )
    for name in dict.fromkeys((*packages, *limits)):
        offered, limit = catalogue.wrapper_releases(name), limits.get(name, "")
        if not offered:
            return Unsupported(index_settings.lacks(f"wheel of {name} for this Python"))
        if not any(specifier(name, limit).filter(offered)):
            if name == "cuda-bindings" and limit.endswith(".*"):  # the toolkit's major, not a pin
                return Unsupported(f"the package index has no {name}{limit} for this Python")
            nearest = f"{name}=={versions.closest(offered, limit.lstrip('<=>!~'))}"
            return UsageError(
                f"the package index has no {name}{limit} for this Python; did you mean {nearest}?"
            )
    return UsageError(f"{described} cannot be installed together; pin other versions ({cause})")
