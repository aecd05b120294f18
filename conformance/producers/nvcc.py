"""CUDA C++ to host objects and archives with nvcc, which needs a host compiler."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from conformance.model import left_out
from conformance.model.arch import real, virtual
from conformance.model.errors import Unsupported, UsageError
from conformance.model.job import Request
from conformance.model.kinds import Kind
from conformance.model.recorder import Recorder, Rejected
from conformance.model.tool import Loaded
from conformance.producers.interface import Producer, sets

_MODES = {Kind.OBJECT: "-c", Kind.ARCHIVE: "-lib", Kind.FATBIN: "-fatbin"}
_PLAIN_PATH = re.compile(r"[\w.][\w./+-]*", re.ASCII)
_PATH_FLAG = re.compile(r"(-I|--pre-include=)(.*)", re.DOTALL)
_SHELL_CODE = re.compile(r"[$`]")
_INCLUDE_PATH = "conformance-include-path"


class Nvcc(Producer):
    """The setting `code` says what to embed: `sm` (the default), `compute` or `lto`."""

    files = ("nvcc",)

    @classmethod
    def is_self_contained(cls, request: Request) -> bool:
        """No request is: the host compiler, its headers and the environment all have a part."""
        return False

    def load(self, libraries: Mapping[str, str]) -> Loaded:
        if not shutil.which("g++"):
            raise Unsupported("nvcc needs g++ on the PATH")
        self.program = libraries["nvcc"]
        return Loaded()

    def produce(self, request: Request, recorder: Recorder) -> bytes:
        request = with_plain_names(request)
        (source,) = request.inputs
        output = Path(f"nvcc-output{request.output.suffix}")
        for name, data in {**request.files, source.name: source.data}.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(data)

        recorder.flags = flags_for(request)
        command = [self.program, *recorder.flags, "-x", "cu", f"./{source.name}", "-o", str(output)]
        with recorder.call("nvcc"):
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            recorder.error_log = done.stdout + done.stderr
            left_out.require_none_read(recorder.error_log)
            raise Rejected("nvcc", f"status {done.returncode}")
        recorder.info_log = done.stdout + done.stderr
        return output.read_bytes()


def with_plain_names(request: Request, home: str = "") -> Request:
    """The same compilation, with no name on its command line that a shell would not leave alone.

    nvcc pastes its arguments into shell commands, and splits some at commas. So such names go
    into files that only the preprocessor reads. The request's files will lie in `home`.
    """
    (source,) = request.inputs
    paths: dict[str, list[str]] = {"-I": [], "--pre-include=": []}
    flags = []
    for flag in request.options.flags or ():
        if found := _PATH_FLAG.fullmatch(flag):
            paths[found[1]].append(found[2])
        elif _SHELL_CODE.search(flag):
            raise UsageError(f"nvcc would let a shell expand the flag {flag}; put it in a header")
        else:
            flags.append(flag)
    folders, included = paths["-I"], [*paths["--pre-include="], source.name]
    if all(map(_PLAIN_PATH.fullmatch, [*folders, *included])):
        return request

    # In a file of gcc's options, a backslash makes any character plain.
    escaped = (re.sub(r"[^\w/]", r"\\\g<0>", str(PurePosixPath(home, one))) for one in folders)
    search = "".join(f"-I{folder}\n" for folder in escaped)
    search += f"-idirafter {home or '.'}\n"
    unit = replace(
        source,
        name=f"conformance-{re.sub(r'[^A-Za-z0-9]', '_', PurePosixPath(source.name).stem)}.cu",
        data=os.fsencode("".join(map(_directive, included))),
    )
    flags.append(f"-Xcompiler=@{PurePosixPath(home, _INCLUDE_PATH)}")
    return replace(
        request,
        inputs=(unit,),
        options=replace(request.options, flags=flags),
        files={**request.files, source.name: source.data, _INCLUDE_PATH: os.fsencode(search)},
    )


def _directive(name: str) -> str:
    if "\n" in name or "\r" in name or ('"' in name and ">" in name):
        raise UsageError(f"no #include can name {name!r}, so nvcc cannot be given it; rename it")
    return f"#include <{name}>\n" if '"' in name else f'#include "{name}"\n'


def flags_for(request: Request) -> list[str]:
    arch = request.options.arch or ""
    flags = list(request.options.flags or ())
    if not sets(flags, "-arch", "-gencode"):
        code = real(arch).replace("sm", str(request.extras.get("code", "sm")))
        flags.append(f"-gencode=arch={virtual(arch)},code={code}")
    if not sets(flags, "-rdc"):
        flags.append("-rdc=true")
    return [_MODES[request.output], *flags]
