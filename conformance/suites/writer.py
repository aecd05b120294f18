"""Write a case as a suite file with its inputs beside it."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from conformance.binaries import detect
from conformance.binaries.errors import FormatError
from conformance.model.case import Case, Step
from conformance.model.check import Check, as_table
from conformance.model.errors import UsageError
from conformance.model.inputs import (
    Archived,
    Blob,
    Compiled,
    Cut,
    Earlier,
    Fixture,
    StepInput,
    ToolkitFile,
)
from conformance.model.plain import to_plain
from conformance.suites import files as user_files
from conformance.suites.file_set import Files
from conformance.suites.toml_file import as_toml

SUITE = "suite.toml"


def write(case: Case, folder: Path) -> Path:
    files = Files()
    files.contents[SUITE] = b""  # so that no input takes the name
    steps = [_step(step, files) for step in case.steps]
    shared = ("arch", "rule", "source", "linker", "backends", "needs", "conditions", "record_ptx")
    table = _set_fields(case, "id", *shared, "unsupported", "allow")
    table |= steps[0] if len(steps) == 1 else {"step": steps}
    try:
        files.contents[SUITE] = as_toml({"case": [table]}).encode()
    except (TypeError, UnicodeError) as error:
        raise UsageError(f"a suite file cannot hold {case.id}: {error}") from None
    files.write(folder)
    return folder / SUITE


def _set_fields(value: Any, *names: str) -> dict[str, Any]:
    """The fields that are not at their default, among the named ones or else among all."""
    missing, found = dataclasses.MISSING, {}
    for field in dataclasses.fields(value):
        default = field.default if field.default_factory is missing else field.default_factory()
        if (not names or field.name in names) and getattr(value, field.name) != default:
            found[field.name] = to_plain(getattr(value, field.name))
    return found


def _step(step: Step, files: Files) -> dict[str, Any]:
    launches = [
        _set_fields(launch)
        | {"kernel": launch.kernel, "arguments": list(map(_set_fields, launch.arguments))}
        for launch in step.launches
    ]
    optional = {
        "options": _settings(vars(step.options) | {"arch": None}),
        "calls": list(map(_counted_from_one, step.calls)),
        "settings": _settings(step.extras),
        "expect": _checks(step.checks, _set_fields(step, "result")),
        "observe": _checks(step.observes, {}),
        "launch": launches,
        "waive": step.waives,
    }
    return {
        "inputs": [_input(item, files) for item in step.inputs],
        "output": str(step.output),
        **_set_fields(step, "process", "times", "producer"),
        **({} if step.options.arch is None else {"linker_arch": step.options.arch}),
        **{key: value for key, value in optional.items() if value},
    }


def _checks(checks: Sequence[Check], first: dict[str, Any]) -> Any:
    """One table, or a list of them where one would lose a check or their order."""
    tables = [first]
    for check in checks:
        # TOML puts a table's nested tables after its other values.
        has_nested = any(isinstance(value, dict | list) for value in tables[-1].values())
        if check.key in tables[-1] or (has_nested and not isinstance(check.written(), dict)):
            tables.append({})
        tables[-1] |= as_table(check)
    return tables if tables[1:] else first


def _settings(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _settings(item) for name, item in value.items() if item is not None}
    if isinstance(value, tuple):
        return {"tuple": _settings(list(value))}
    if isinstance(value, bytes):
        return {"bytes": value.decode()}
    return list(map(_settings, value)) if isinstance(value, list) else value


def _counted_from_one(call: str) -> str:
    name, _, index = call.partition(":")
    return f"{name}:{int(index) + 1}" if index else name


def _input(item: StepInput, files: Files) -> dict[str, Any] | str:
    entry = _origin(item, files) | _set_fields(item, "label", "by", "lazy")
    if item.beyond is not None:
        entry["beyond"] = {"hex": item.beyond.hex()}
    if Path(entry.get("file", "")).name != item.name:
        entry["name"] = item.name
    return entry["file"] if entry.keys() == {"file"} else entry


def _origin(item: StepInput, files: Files) -> dict[str, Any]:
    match recipe := item.recipe:
        case Blob():
            as_it_is = {"compile": False} if recipe.kind.is_source else {}
            return _stored(recipe, files.add("", item.name, recipe.data)) | as_it_is
        case Fixture():
            return {"fixture": recipe.path}
        case ToolkitFile():
            return {"toolkit": recipe.name}
        case Earlier():
            return {"step": recipe.step + 1, "kind": str(recipe.kind)}
        case Cut():
            whole = dataclasses.replace(item, recipe=recipe.whole)
            return _origin(whole, files) | {"cut": recipe.fraction}
        case Archived():
            return {"archive": [_input(member, files) for member in recipe.members]}
        case Compiled(producer="nvfatbin"):
            entries = [_input(entry, files) for entry in recipe.sources]
            return {"fatbin": entries, "flags": list(recipe.flags)}
        case Compiled():
            return _compiled(recipe, files)


def _stored(blob: Blob, path: str) -> dict[str, Any]:
    """An input's table, with the keys that make it read back as the same bytes and kind."""
    entry: dict[str, Any] = {"file": path} if blob.data else {"hex": ""}
    try:
        is_plain = detect.kind_of(blob.data, path) == blob.kind
        is_plain = is_plain and user_files.cleaned(blob.data, blob.kind) == blob.data
    except FormatError:
        is_plain = False
    return entry if is_plain else entry | {"kind": str(blob.kind), "raw": True}


def _compiled(recipe: Compiled, files: Files) -> dict[str, Any]:
    source, *modules = recipe.sources
    if not isinstance(source.recipe, Blob):
        raise UsageError(f"a suite file cannot compile {source.name}, which is not a plain file")
    home = Path(f"tree{len(files.contents)}" if recipe.files and not recipe.header_folders else "")
    files.contents |= {str(home / name): data for name, data in recipe.files.items()}
    source_folder = home / Path(source.name).parent if recipe.files else ""
    path = files.add(str(source_folder), source.name, source.recipe.data)

    # A recipe's include folders are places among its own headers, and some may now be empty.
    folders = [home / flag[2:] for flag in recipe.flags if flag.startswith("-I")]
    stated: dict[str, Any] = {
        "as": str(recipe.kind),
        "flags": [flag for flag in recipe.flags if not flag.startswith("-I")],
        "include": [str(folder) for folder in folders if files.has_folder(folder)],
        "headers": [name for name in recipe.header_folders or () if files.has_folder(Path(name))],
        "arch": recipe.arch,
        "settings": _settings(recipe.extras),
    }
    how = {key: value for key, value in stated.items() if value or value == ""}
    if recipe.producer == "nvvm":
        how["modules"] = [_input(module, files) for module in modules]
    return _stored(source.recipe, path) | {"compile": how}
