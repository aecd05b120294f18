import pytest

from conformance.model.errors import UsageError
from conformance.toolkits import index_settings


@pytest.fixture
def pip_conf(bare_host, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    return tmp_path / "pip.conf"


def test_pip_conf_is_read(pip_conf, tmp_path):
    pip_conf.write_text(
        "[global]\nindex_url = https://main.test/a%20b\ncert = ca.pem\nfind-links = wheels\n"
        "[install]\nextra-index-url =\n  https://one.test\n  https://two.test\n"
    )
    settings = index_settings.load()
    assert settings.indexes == ("https://one.test", "https://two.test", "https://main.test/a%20b")
    assert settings.find_links == ((tmp_path / "wheels").as_uri(),)
    assert settings.cert == str(tmp_path / "ca.pem")
    assert not settings.first_index_wins


def test_variables_beat_files_and_uv_beats_pip(pip_conf, monkeypatch):
    pip_conf.write_text("[global]\nindex-url = https://file.test\n")
    for variable in ("PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX"):
        monkeypatch.setenv(variable, f"https://{variable}.test")
        assert index_settings.load().indexes[-1] == f"https://{variable}.test"


@pytest.mark.parametrize(("file", "table"), [("uv.toml", ""), ("pyproject.toml", "tool.uv.")])
def test_uv_files_are_found_above_the_current_folder(bare_host, tmp_path, monkeypatch, file, table):
    (tmp_path / file).write_text(
        f'[[{table}index]]\nname = "in-house"\nurl = "https://main.test"\ndefault = true\n'
        f'[[{table}index]]\nurl = "https://extra.test"\n'
        f'[[{table}index]]\nurl = "https://only-on-request.test"\nexplicit = true\n'
    )
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    monkeypatch.delenv("UV_NO_CONFIG")
    monkeypatch.setenv("UV_INDEX_IN_HOUSE_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_IN_HOUSE_PASSWORD", "p@ss")
    settings = index_settings.load()
    assert settings.indexes == ("https://extra.test", "https://me:p%40ss@main.test")
    assert settings.first_index_wins


def test_a_broken_pip_conf_is_named_and_not_quoted(pip_conf):
    pip_conf.write_text("index-url = https://me:hunter2@main.test\n")
    with pytest.raises(UsageError, match=r"pip\.conf") as caught:
        index_settings.load()
    assert "hunter2" not in str(caught.value)
