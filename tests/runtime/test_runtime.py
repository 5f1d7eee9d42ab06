import pytest

from fspl_tpot.runtime.storage import atomic_path, read_document, write_document


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")

    def write():
        with atomic_path(path) as scratch:
            scratch.write_text("half")
            raise OSError("full")

    with pytest.raises(OSError, match="full"):
        write()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_documents_of_another_kind_or_a_newer_format_are_refused(tmp_path):
    path = tmp_path / "file"
    write_document(path, "thing", 2, {})
    with pytest.raises(ValueError, match="Upgrade"):
        read_document(path, "thing", 1)
    with pytest.raises(ValueError, match="not a model"):
        read_document(path, "model", 2)
    path.write_text(path.read_text()[:10])
    with pytest.raises(ValueError, match="damaged"):
        read_document(path, "thing", 2)
