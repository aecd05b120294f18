import pytest

from conformance.model.errors import HarnessError
from conformance.suites.file_set import Files


def test_files_that_cannot_all_be_written_leave_nothing(tmp_path):
    (tmp_path / "mine").touch()
    files = Files()
    files.contents |= {"a/b/first": b"1", "mine/second": b"2"}
    with pytest.raises(HarnessError, match="cannot write"):
        files.write(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
