import os

import pytest

import fuzzyctl as fz
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.files import MOST_BYTES, read_text, write_whole


def test_text_comes_back_as_it_was_written(tmp_path):
    write_whole(tmp_path / "a", "\ufeffπ\r\nb\r")
    assert read_text(tmp_path / "a") == "\ufeffπ\r\nb\r"
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    write_whole(tmp_path / "a", b"old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(FuzzyctlError, match=r"cannot write .*a: no space left"):
        write_whole(tmp_path / "a", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_writing_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(mode=0o600)
    link.symlink_to(target)
    write_whole(link, "new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize("name", ["no/such/file", ".", "a\0b"])
def test_a_bad_path_gets_a_message(tmp_path, name):
    with pytest.raises(FuzzyctlError, match="cannot read"):
        read_text(tmp_path / name)
    with pytest.raises(FuzzyctlError, match="cannot write"):
        write_whole(tmp_path / name, "text")


def test_another_encoding_is_named_with_its_line(tmp_path):
    (tmp_path / "a").write_bytes("one\n°C".encode("latin-1"))
    with pytest.raises(FuzzyctlError, match="a:2: this is not UTF-8"):
        read_text(tmp_path / "a")


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "a").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    with pytest.raises(FuzzyctlError, match="limit of 64 MB"):
        read_text(tmp_path / "a")


def test_a_plant_file_may_declare_its_encoding_and_may_not_exit(tmp_path):
    text = "# coding: latin-1\nimport sys\nsys.exit('épuisé')\n"
    (tmp_path / "a.py").write_bytes(text.encode("latin-1"))
    with pytest.raises(FuzzyctlError, match=r"a\.py:3: .*épuisé"):
        fz.load_plant(tmp_path / "a.py")
