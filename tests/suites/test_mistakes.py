"""A wrong suite file gets one message that leads to the mistake."""

import random
import tomllib
from pathlib import Path

import pytest
import tomlkit

from conformance.model.errors import UsageError

CASE = '[[case]]\nid = "mine"\n'
LINK = 'inputs = ["kernel.ptx"]\n'
SOURCE = 'inputs = [{ text = "", kind = "cuda" }]\n'
LAUNCH = LINK + "[[case.launch]]\nkernel = 'k'\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("input = []", "unknown key 'input'; did you mean 'inputs'?"),
        ("", "the key 'inputs' is missing"),
        ("inputs = ['kernal.ptx']", "inputs: item 1: no such file"),
        ("inputs = ['*.ltoir']", "inputs: item 1: no file matches"),
        ("inputs = [3]", "inputs: item 1: expected a path in quotes or a table"),
        ("inputs = [{ file = 'kernel.ptx', step = 1 }]", "give exactly one of"),
        ("inputs = [{ step = 1 }]", "step 1 does not come before this one"),
        ("inputs = [{ toolkit = 'libcudadevrt.a', raw = true }]", "'raw' does not go with"),
        ("inputs = [{ hex = 'xy' }]", "hex: expected pairs of hexadecimal digits"),
        (SOURCE + "compile.headers = '..'", "must lie in the suite's folder"),
        (SOURCE + "compile.headers = 'gone'", "is not a folder of headers"),
        (SOURCE + "compile = { as = 'object', headers = '.' }", "is for what NVRTC compiles"),
        (LINK + "options.ltoo = true", "options: unknown option 'ltoo'; did you mean 'lto'?"),
        (LINK + "options.lto = 'maybe'", "options: option 'lto' takes true or false"),
        (LINK + "arch = 'hopper'", "arch: unknown architecture 'hopper'"),
        (LINK + "compile.as = 'cubn'", "compile: as: unknown kind 'cubn'; did you mean 'cubin'?"),
        (LINK + "expect.define = 'k'", "expect: unknown key 'define'; did you mean 'defines'?"),
        (LINK + "expect.result = 'link'", "did you mean 'linked'?"),
        (LINK + "expect.defines = []", "expect: defines: the list is empty"),
        (LINK + "expect.omits = ''", "expect: omits: expected a name"),
        (LINK + "times = '0'", "times: expected at least 1, found 0"),
        (LINK + "expect.ptx_has = '('", "ptx_has: '(' is not a regular expression"),
        (LINK + "expect.resources.k.regs = 1", "did you mean 'registers'?"),
        (LINK + "expect.returns = ['SUCCESS']", "1 results for the 0 listed 'calls'"),
        (LINK + "calls = ['add:2']", "'add:N' adds input N, from 1 to 1"),
        (LINK + "needs.nvjitlnk = '13'", "did you mean 'nvjitlink'?"),
        (LINK + "needs.nvjitlink = 12.9", "needs: nvjitlink: expected text in quotes"),
        (LINK + "backends = ['cuda-cor']", "did you mean 'cuda-core'?"),
        (LINK + "conditions.threads = 5000", "conditions: threads must be above 0 and at most"),
        (LINK + "matrix.lto = []", "matrix: lto: the list is empty"),
        (LINK + "step = [{}, { outpt = 'ptx' }]", "step 2: unknown key 'outpt'"),
        (LAUNCH + "arguments = [{ values = [1.5] }]", "1.5 does not fit the dtype i32"),
        (LAUNCH + "arguments = [{ values = [1], expect = [1, 2] }]", "'expect' has 2"),
    ],
)
def test_the_file_the_case_and_the_key_are_named(body, message, load, tmp_path):
    with pytest.raises(UsageError) as raised:
        load(CASE + body)
    assert str(raised.value).startswith(f"{tmp_path / 'suite.toml'}: case 'mine': ")
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[[cases]]", "unknown key 'cases'; did you mean 'case'"),
        ("[case]\nid = 'a'", "with two brackets"),
        ("[[case]]\n" + LINK, "case 1: the key 'id' is missing"),
        ("[[case]\n", "line 1"),
        ("format = 2\nnew_key = 1", "reads format 1, not 2"),
        ("defaults.options.ltoo = 1\n" + CASE + LINK, "defaults.options: unknown option"),
        ((CASE + LINK) * 2, "'mine' is used twice"),
        (CASE + LINK + "arch = [90, 'sm90']", "'mine/arch=sm_90' is used twice"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("format =\xa01", "no-break space"),
    ],
    ids=range(10),
)
def test_mistakes_in_the_file_as_a_whole(toml, message, load):
    with pytest.raises(UsageError, match=rf"suite\.toml.*{message}"):
        load(toml)


@pytest.mark.parametrize("case_id", ["", "../up", "/root", "a/../../b", r"..\\up", r"a\nb"])
def test_an_id_is_never_a_way_to_another_folder(case_id, load):
    with pytest.raises(UsageError, match="id: write printable names"):
        load(f'[[case]]\nid = "{case_id}"\n{LINK}')


def test_a_huge_matrix_is_refused_before_any_file_is_read(load):
    axis = list(range(300))
    body = f"inputs = 'absent'\nmatrix = {{ opt_level = {axis}, max_registers = {axis} }}\n"
    with pytest.raises(UsageError, match="180,000 is past the limit of 100,000"):
        load(CASE + body + "arch = [80, 90]")
    with pytest.raises(UsageError, match="1,080,000 is past the limit of 1,000,000"):
        load("".join(f"[[case]]\nid = 'c{n}'\n{body}" for n in range(12)))


def test_any_value_in_any_place_loads_or_is_explained(load, tmp_path):
    for name in ("bump.ll", "bump.py"):
        (tmp_path / name).write_text("; only loaded, never compiled")
    cases = tomllib.loads(Path(__file__).with_name("everything.toml").read_text())["case"]
    odd = [0, -1, 2.5, float("nan"), True, "", "x", "\0", "*" * 300, [], [[]], {}, {"a": 1}, [{}]]
    chance = random.Random(7)

    def slots(value):
        keys = value if isinstance(value, dict) else range(len(value))
        for key in keys:
            yield value, key
            if isinstance(value[key], dict | list):
                yield from slots(value[key])

    refused = 0
    for case in cases:
        for holder, key in list(slots(case)):
            kept = holder[key]
            for value in chance.sample(odd, 2):
                holder[key] = value
                try:
                    load(tomlkit.dumps({"case": [case]}))
                except UsageError as error:
                    refused += 1
                    assert "suite.toml: case " in str(error)
            holder[key] = kept
    assert refused


def test_the_command_exits_with_2(cli, tmp_path):
    (tmp_path / "bad.toml").write_text(CASE + "input = []")
    done = cli("run", "--suite", "bad.toml", "--json")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
