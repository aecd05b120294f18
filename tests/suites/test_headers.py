"""Headers resolve as they do on the user's disk."""

import shutil
import subprocess

import pytest

from conformance.cases import selection
from conformance.headers.sources import gather
from conformance.model.errors import UsageError

KERNEL = '\n__device__ int v = VAL;\nextern "C" __global__ void entry(int *p) { *p = v; }\n'
RIGHT, WRONG = "#define VAL 2\n", "#define VAL 1\n"
ONCE = f"#pragma once\n#ifdef VAL\n#error twice\n#endif\n{RIGHT}"
STRINGIFY = "#define S_(x) #x\n#define S(x) S_(x)\n#define CAT(a, b) a##b\n"

# The source src/k.cu, the other files, and the flags. A value of `->x` is a symbolic link.
TREES = {
    "only a parent": ('#include "../include/c.h"', {"include/c.h": RIGHT}, []),
    "a namesake beside the include path": (
        '#include "../config.h"\n#include <dep.h>',
        {"config.h": RIGHT, "dep/config.h": WRONG, "dep/include/dep.h": ""},
        ["-Idep/include"],
    ),
    "through an empty folder": ('#include "a/../c.h"', {"src/c.h": RIGHT, "src/a/x": ""}, []),
    "above an empty include path": ("#include <../c.h>", {"a/c.h": RIGHT, "a/b/x": ""}, ["-Ia/b"]),
    "out and in again": ('#include "../../project/src/c.h"', {"src/c.h": RIGHT}, []),
    "behind a link": (
        '#include "lib/a.h"',
        {"src/lib": "->../far/lib", "far/lib/a.h": '#include "../c.h"', "far/c.h": RIGHT},
        [],
    ),
    "a linked include path": (
        "#include <a.h>",
        {"inc": "->far/inc", "far/inc/a.h": '#include "../c.h"', "far/c.h": RIGHT, "c.h": WRONG},
        ["-Iinc"],
    ),
    "a macro": ('#define H "../t.tbl"\n#include H', {"t.tbl": RIGHT}, []),
    "a macro flag": ("#include H", {"inc/t.cu": RIGHT}, ["-Iinc", "-DH=<t.cu>"]),
    "a later macro": (
        '#include "names.h"\n#include /* why */ \\\n  H',
        {"src/names.h": '#if 0\n#define H "a.x"\n#else\n#define H "b.x"\n#endif', "src/b.x": RIGHT},
        [],
    ),
    "made of parts": (
        STRINGIFY + "#define PICK(n) S(DIR/CAT(t, n).x)\n#include PICK(7)",
        {"src/gen/t7.x": RIGHT},
        ["-DDIR=gen"],
    ),
    "macros in brackets": (
        "#define ROOT sys/KIND\n#define H <ROOT/tag.x>\n#include H",
        {"inc/sys/omp/tag.x": RIGHT},
        ["-Iinc", "-D", "KIND=omp"],
    ),
    "once, by three paths": (
        '#include "real/c.h"\n#include "linked/c.h"\n#include "c.h"',
        {"src/real/c.h": ONCE, "src/linked": "->real", "src/c.h": "->real/c.h"},
        [],
    ),
    "system folders last": (
        "#include <c.h>",
        {"system/c.h": WRONG, "inc/c.h": RIGHT},
        ["--system-include=system", "-Iinc"],
    ),
    "an options file": ("#include <c.h>", {"o": "-I 'a b'", "a b/c.h": RIGHT}, ["-optf", "o"]),
}


def lay_out(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if content.startswith("->"):
            (root / name).symlink_to(content[2:])
        else:
            (root / name).write_text(content)


@pytest.mark.parametrize("tree", TREES)
def test_the_header_is_the_one_on_disk(tree, run, tmp_path):
    source, files, flags = TREES[tree]
    lay_out(tmp_path / "project", {"src/k.cu": source + KERNEL, **files})
    path = tmp_path / "project/suite.toml"
    path.write_text(
        f"[[case]]\nid = 'a'\ninputs = 'src/k.cu'\ncompile.flags = {flags}\nexpect.holds.v = [2]"
    )
    suite = selection.gather([path])
    shutil.rmtree(path.parent)  # the recipe holds all that it needs
    (result,) = run(suite)
    assert (result.outcome, result.reason) == ("pass", "")


@pytest.mark.parametrize("tree", sorted(TREES.keys() - {"an options file"}))
def test_the_host_preprocessor_agrees_with_these_trees(tree, tmp_path):
    source, files, flags = TREES[tree]
    lay_out(tmp_path / "project", {"src/k.cu": source + "\nVAL", **files})
    flags = [flag.replace("--system-include=", "-isystem") for flag in flags]
    printed = subprocess.check_output(["cpp", "-P", *flags, "src/k.cu"], cwd=tmp_path / "project")
    assert printed.split() == [b"2"]


def test_a_computed_include_takes_only_what_it_can_name(tmp_path):
    lay_out(tmp_path, {"a.h": RIGHT, "other.h": "", "deep/secret": ""})
    found = gather(b"#include H\n#include UNKNOWN", tmp_path, ['-DH="a.h"'])
    assert list(found.files) == ["a.h"]


def test_macros_that_never_end_do_no_harm(tmp_path):
    doubling = "".join(f"#define M{n}(x) M{n + 1}(x x) M{n + 1}(x)\n" for n in range(40))
    source = f"#define A B A\n#define B A(B)\n#include A\n{doubling}#include M0(A)"
    assert gather(source.encode(), tmp_path, []).files == {}


def test_two_headers_that_cannot_both_be_copied_are_refused(tmp_path):
    files = {"src/lib": "->../far/lib", "far/lib/a.h": '#include "../c.h"', "far/c.h": RIGHT}
    lay_out(tmp_path, files | {"src/c.h": WRONG})
    with pytest.raises(UsageError, match="symbolic link"):
        gather(b'#include "c.h"\n#include "lib/a.h"', tmp_path / "src", [])
