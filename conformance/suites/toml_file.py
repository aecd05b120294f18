"""Read a user's TOML file, with errors that say what to look for, and write TOML."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from conformance.binaries import limits, text
from conformance.model.errors import UsageError


def read_toml(path: Path) -> dict[str, Any]:
    data = limits.read_file(path)
    try:
        table = tomllib.loads(text.decode(data))
        # Bytes that are not UTF-8 do no harm in a comment, but in a value they could mean anything.
        json.dumps(table, ensure_ascii=False, default=str).encode()
        return table
    except tomllib.TOMLDecodeError as error:
        pasted = set(text.decode(data)) & set("\xa0\u2018\u2019\u201c\u201d")
        cause = "; look for a no-break space or curly quotes" if pasted else ""
        raise UsageError(f"{path}: {error}{cause}") from None
    except UnicodeEncodeError as error:
        near = error.object[max(0, error.start - 20) : error.end]
        raise UsageError(f"{path} is not UTF-8 at {near!a}; save it as UTF-8") from None
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    except RecursionError:
        raise UsageError(f"{path}: its lists or tables are nested too deeply") from None


def as_toml(table: Mapping[str, Any]) -> str:
    """The table as TOML, with each list of plain values on one line."""
    import tomlkit  # only commands that write a suite pay for the import

    return tomlkit.dumps(table)
