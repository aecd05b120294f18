import os
import subprocess
from pathlib import Path

import pytest

from conformance.hunt.language import modules
from conformance.hunt.language.printer import literal
from conformance.hunt.language.signature import Signature

FLAGS = ["-std=c++17", "-w", "-pipe", "-pthread", "-ffp-contract=off", "-fno-sanitize-recover=all"]
FLAGS += ["-fsanitize=address,undefined,float-cast-overflow"]


def driver(program, parameters):
    """Launches the kernel, and prints each output that is not what the oracle says."""
    lines = ["#include <stdio.h>"]
    checks = []
    for one in parameters:
        values = ", ".join(literal(one.type, value) for value in one.values)
        if one.role == "out":
            lines.append(f"{one.type.spelling} {one.name}[{len(one.values)}];")
            checks.append(
                f"for (int i = 0; i < {len(one.values)}; i++) {{ "
                f"auto a = {one.name}[i], b = {one.name}_wanted[i]; "
                f'if (a != b && (a == a || b == b)) printf("{one.name}[%d]\\n", i); }}'
            )
        name = {"out": f"{one.name}_wanted[]", "in": f"{one.name}[]", "table": "table[]"}.get(
            one.role, one.name
        )
        lines.append(f"{one.type.spelling} {name} = {{{values}}};")
    passed = ", ".join(one.name for one in parameters)
    started = f"for (u32 b = 0; b < {program.blocks}; b++) "
    started += f"launch(b, {program.block}, [] {{ entry({passed}); }});"
    return "\n".join([*lines, f"int main() {{ {started}", *checks, "}"])


@pytest.fixture
def on_the_host(tmp_path):
    def run(program, edit=lambda source: source):
        sources = modules.write(program, signature := Signature(program))
        sources[0] += driver(program, signature.parameters)
        for number, source in sources.items():
            # host.h has the functions that hold inline PTX.
            kept = [line for line in edit(source).splitlines() if " asm(" not in line]
            (tmp_path / f"{number}.cpp").write_text("\n".join(kept))
        files = [f"{number}.cpp" for number in sources]
        header = Path(__file__).with_name("host.h")
        subprocess.run(["g++", *FLAGS, "-include", header, *files], cwd=tmp_path, check=True)
        unleaking = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
        ran = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True, env=unleaking)
        return ran.returncode, ran.stdout + ran.stderr

    return run
