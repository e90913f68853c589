"""A full disk or a kill during any save leaves the old files whole."""

import ast
import multiprocessing
import os
import signal
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import fuzzyctl as fz
from fuzzyctl.study.store import Store
from fuzzyctl.views.style import save_figure

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings("ignore::fuzzyctl.errors.FuzzyctlWarning")


@cache
def study():
    return fz.compare("tank", ["tank"], episodes=2, duration=2, sweeps=False)


SAVERS = {
    **{
        f"model.{suffix}": lambda path: fz.load("braking").save(path)
        for suffix in ["rules", "fis", "fcl", "fll", "json", "c"]
    },
    "run.csv": lambda path: fz.simulate("tank", fz.PID(1, 0), duration=5).save(path),
    "plot.png": lambda path: save_figure(Figure(), path),
    "report.html": lambda path: study().save(path),
    "store.npz": lambda path: Store(path.parent).put(path.stem, {"cost": np.ones(3)}),
}
WRITES = {"write_text", "write_bytes", "savetxt", "tofile", "to_csv", "copyfile", "open"}


def contents(folder):
    return {file: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", SAVERS)
def test_a_full_disk_or_a_kill_leaves_the_old_files(name, tmp_path):
    save, path = SAVERS[name], tmp_path / name
    save(path)
    room = path.stat().st_size * 9 // 10  # enough for the header of a C file, but not its source
    for file, data in contents(tmp_path).items():
        file.write_bytes(data + b"old")
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)

    def die_in_the_middle():
        signal.signal(signal.SIGXFSZ, lambda *_: signal.raise_signal(signal.SIGKILL))
        save(path)

    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(fz.FuzzyctlError, match="cannot write"):
            save(path)
        assert contents(tmp_path) == before
        child = multiprocessing.get_context("fork").Process(target=die_in_the_middle)
        child.start()
        child.join()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert child.exitcode == -signal.SIGKILL
    assert contents(tmp_path).items() > before.items()  # the draft is left over


def test_a_read_only_file_is_kept(tmp_path, monkeypatch):
    (tmp_path / "a.rules").write_text("old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # a mode would not stop the superuser
    with pytest.raises(fz.FuzzyctlError, match="read-only"):
        fz.load("braking").save(tmp_path / "a.rules")


def test_only_one_module_opens_files_or_writes_them():
    """So every other file is as safe as those above."""
    writers = {
        path.name
        for path in Path(fz.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call)
        and (called := ast.unparse(node.func)).rpartition(".")[2] in WRITES
        and called not in ("os.open", "webbrowser.open")
    }
    assert writers == {"files.py"}
