"""Describe a file, or all that bears on a linker in a wheel or a folder."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from conformance.binaries import archive, bundles
from conformance.binaries.describe import Description, describe
from conformance.model.errors import UsageError
from conformance.model.kinds import Kind


def inspect_path(path: Path) -> Iterator[Description | UsageError]:
    """A file that cannot be read gives its error in place of a description."""

    def described(name: str, read: Callable[[], bytes]) -> Description | UsageError:
        try:
            return describe(read(), name)
        except UsageError as error:
            return error

    try:
        bundle = bundles.read(path) if bundles.is_bundle(path) else None
    except UsageError as error:
        yield error
        return
    if bundle is None:
        yield described(str(path), partial(archive.read_file, path))
        return
    any_found = False
    for found in (described(member.name, member.read) for member in bundle.members):
        if isinstance(found, UsageError) or not _is_plain_host_code(found):
            any_found = True
            yield found
    if not any_found:
        yield UsageError(f"{path} holds no compiled device code, and nothing that calls nvJitLink")


def _is_plain_host_code(found: Description) -> bool:
    is_host = found.kind in (Kind.OBJECT, Kind.ARCHIVE)
    return is_host and found.relocatable is None and not found.calls_linker
