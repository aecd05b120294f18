"""Files and names as people have them link to the same cubin as clean ones."""

import codecs
import shutil

import pytest

from conformance.binaries import fixtures
from conformance.model.errors import UsageError

TEXT_FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order-mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "latin-1": lambda text: f"{text}// Müller, 5 µs\n".encode("latin-1"),
    "closing-nul": lambda text: text.encode() + b"\0",
}


@pytest.fixture
def cubin_of(load, run):
    def link(*inputs, extra=""):
        (result,) = run(load(f"[[case]]\nid = 'a'\ninputs = {list(inputs)}\n{extra}"))
        assert result.outcome == "pass", result.reason
        return result.steps[0].artifacts["cubin"]

    return link


@pytest.mark.parametrize("form", TEXT_FORMS)
@pytest.mark.parametrize("name", ["kernel.ptx", "kernel.cu"])
def test_text_in_any_encoding(name, form, cubin_of, tmp_path):
    clean = cubin_of(name, "bump.cubin")
    (tmp_path / name).write_bytes(TEXT_FORMS[form]((tmp_path / name).read_text()))
    assert cubin_of(name, "bump.cubin") == clean


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_a_suite_file_in_any_encoding(form, load):
    toml = "[[case]]\nid = 'a'\ninputs = ['kernel.ptx']\n# "
    assert load(TEXT_FORMS[form](toml)).cases == load(toml).cases


@pytest.mark.parametrize(("encoding", "size"), [("latin-1", 5), ("utf-8", 6), ("utf-16", 6)])
@pytest.mark.parametrize("name", ["string.cu", "includes.cu"])
def test_a_string_keeps_its_bytes(name, encoding, size, cubin_of, tmp_path):
    source = '__device__ char s[] = "café"; __global__ void k(char *p) { *p = s[p[1]]; }'
    (tmp_path / "string.cu").write_bytes(source.encode(encoding))
    (tmp_path / "includes.cu").write_text('#include "string.cu"')
    assert cubin_of(name, extra=f"expect.symbols.s.size = {size}")


def test_a_value_in_a_suite_file_that_is_not_utf_8_is_refused(load):
    with pytest.raises(UsageError, match=r"is not UTF-8 at .*caf"):
        load("[[case]]\nid = 'a'\ninputs = [{ text = '// café' }]".encode("latin-1"))


def test_raw_bytes_are_left_alone(load, tmp_path):
    data = TEXT_FORMS["powershell"]((tmp_path / "kernel.ptx").read_text())
    (tmp_path / "kernel.ptx").write_bytes(data)
    (case,) = load("[[case]]\nid = 'a'\ninputs = [{ file = 'kernel.ptx', raw = true }]").cases
    assert case.steps[0].inputs[0].recipe.data == data


@pytest.mark.parametrize(
    ("original", "name"),
    [
        ("bump-12.0.ptx", "BUMP.PTX"),
        ("bump-12.0.cubin", "bump"),
        ("bump-12.0.o", "bump.obj"),
        ("bump-12.0.a", "Bump.LIB"),
        ("bump-12.0.ptx", "my files/ядро 核.ptx"),
    ],
)
def test_any_name(original, name, cubin_of, tmp_path):
    path = fixtures.path(f"objects/{original}")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    shutil.copy(path, tmp_path / name)
    assert cubin_of("kernel.ptx", name) == cubin_of("kernel.ptx", str(path))


@pytest.mark.parametrize("header_folder", ["real src", "links"])
def test_a_linked_source_finds_the_header_beside_it(header_folder, cubin_of, tmp_path):
    for folder in ("real src", "links"):
        (tmp_path / folder).mkdir()
    header = TEXT_FORMS["powershell"]((tmp_path / "func.cu").read_text())
    (tmp_path / header_folder / "größe.h").write_bytes(header)
    (tmp_path / "real src/func.cu").write_text('#include "größe.h"\n')
    (tmp_path / "links/func.cu").symlink_to(tmp_path / "real src/func.cu")
    assert cubin_of("kernel.ptx", "links/func.cu") == cubin_of("kernel.ptx", "func.cu")


def test_spellings_of_architectures_and_options(load):
    def case(arch, options):
        return load(f"[[case]]\nid='a'\ninputs='kernel.cu'\narch={arch}\noptions={options}").cases

    clean = case("'sm_90'", "{ lto = true, prec_div = false }")
    for arch in ("'sm90'", "90", "'90'", "9.0", "'SM_90'"):
        assert case(arch, "{ lto = 1, prec-div = 'False' }") == clean


def test_all_forms_at_once_through_link(cli, sources):
    def cubin(*arguments):
        done = cli("link", *arguments, "--toolkit", "12.9", "-o", "out.cubin")
        assert done.returncode == 0, done.stdout + done.stderr
        return (sources / "out.cubin").read_bytes()

    folder = sources / "мои файлы"
    folder.mkdir()
    (folder / "kernel.h").write_bytes(TEXT_FORMS["latin-1"]((sources / "kernel.cu").read_text()))
    (folder / "KERNEL.CU").write_bytes(TEXT_FORMS["powershell"]('#include "kernel.h"\n'))
    (folder / "bump").symlink_to(fixtures.path("ltoir/bump-12.0.ltoir"))
    clean = ["kernel.cu", fixtures.path("ltoir/bump-12.0.ltoir"), "--arch", "sm_90"]
    messy = [folder / "KERNEL.CU", folder / "bump", "--arch", "9.0"]
    assert cubin(*messy, "--option", "LTO=True", "--option", "prec-div=0") == cubin(
        *clean, "--option", "lto=true", "--option", "prec_div=false"
    )
