"""A full disk or a kill during any save leaves the old files whole."""

import ast
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import fuzzyctl as fz

resource = pytest.importorskip("resource")

SAVERS = {
    **dict.fromkeys([".rules", ".fis", ".fcl", ".fll", ".json", ".c"], lambda: fz.load("braking")),
    ".csv": lambda: fz.simulate("tank", fz.PID(1, 0), duration=5),
}
WRITES = {"write_text", "write_bytes", "savetxt", "tofile", "to_csv", "copyfile", "open"}


@pytest.mark.filterwarnings("ignore::fuzzyctl.errors.FuzzyctlWarning")
@pytest.mark.parametrize("suffix", SAVERS)
def test_a_full_disk_leaves_the_old_files(suffix, tmp_path):
    saved, path = SAVERS[suffix](), tmp_path / f"old{suffix}"
    saved.save(path)
    room = path.stat().st_size - 1  # enough for the header of a C file, but not for its source
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes() + b"old")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(fz.FuzzyctlError, match="cannot write"):
            saved.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_kill_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    script = """import os, signal
from fuzzyctl.formats.files import write_whole
os.fsync = lambda _: signal.raise_signal(signal.SIGKILL)
write_whole("a", "new")"""
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    )
    assert (tmp_path / "a").read_text() == "old"


def test_a_read_only_file_is_kept(tmp_path, monkeypatch):
    (tmp_path / "a.rules").write_text("old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # a mode would not stop the superuser
    with pytest.raises(fz.FuzzyctlError, match="read-only"):
        fz.load("braking").save(tmp_path / "a.rules")


def test_only_one_module_opens_files_or_writes_them():
    """So reports, plots and stores are as safe as the files above."""
    writers = {
        path.name
        for path in Path(fz.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call)
        and (called := ast.unparse(node.func)).rpartition(".")[2] in WRITES
        and called not in ("os.open", "webbrowser.open")
    }
    assert writers == {"files.py"}
