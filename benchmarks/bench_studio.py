"""The studio, from an edit of 49 rules until the response has been painted. Needs Chromium."""

import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Row
from playwright.sync_api import Page, sync_playwright

_LIMIT = 0.15
_EDITS = 15
_TERMS = "abcdefg"
_TIMED_EDIT = """text => new Promise((resolve) => {
  const start = performance.now();
  const stop = () => resolve(performance.now() - start);
  const afterPaint = () => requestAnimationFrame(() => setTimeout(stop));
  new MutationObserver((_, observer) => { observer.disconnect(); afterPaint(); })
    .observe(document.getElementById("outcome"), { childList: true });
  ace.edit("editor").setValue(text, -1);
})"""


def _text(inference: str, gain: float, cells: np.ndarray) -> str:
    """A fuzzy PI for the tank."""
    names = ", ".join(_TERMS)
    sets = [
        f"{name} = triangle({(i - 4) / 3}, {(i - 3) / 3}, {(i - 2) / 3})"
        for i, name in enumerate(_TERMS)
    ]
    lines = [
        f"inference {inference}",
        f"input e [-1, 1]: {names}\n  from {gain} * error",
        f"input r [-1, 1]: {names}\n  from 3 * error_rate",
        "output valve [0, 1]\n  from 0.3 + integral(6 * move)",
        *["signal move [-1, 1]", *sets],
        "table move\ne \\ r | " + " | ".join(_TERMS),
        *(" | ".join(_TERMS[k] for k in [i, *row]) for i, row in enumerate(cells)),
    ]
    return "\n".join(lines)


def _times(page: Page, texts: list[str]) -> list[float]:
    times = []
    for text in texts:
        page.wait_for_timeout(200)  # as between keystrokes
        times.append(page.evaluate(_TIMED_EDIT, text) / 1000)
    return times


def _edits(page: Page, inference: str, rng: np.random.Generator) -> Iterator[Row]:
    cells = (np.add.outer(range(7), range(7)) - 3).clip(0, 6)
    _times(page, [_text(inference, 2.01, cells)])
    edits = {"a number": [_text(inference, gain, cells) for gain in rng.uniform(1, 3, _EDITS)]}
    edits["a cell"] = []
    for index in rng.choice(cells.size, _EDITS, replace=False):
        cells.flat[index] += 1 if cells.flat[index] < 3 else -1
        edits["a cell"].append(_text(inference, 2.01, cells))
    for kind, texts in edits.items():
        times = _times(page, texts)
        job, note = f"Studio: {kind} of 49 {inference} rules", f"slowest {max(times) * 1000:.0f} ms"
        yield Row(job, "edit", statistics.median(times), "the limit", _LIMIT, 1, f"median; {note}")


def rows(rng: np.random.Generator) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "grid.rules")
        path.write_text(_text("additive", 2, np.full((7, 7), 3)))
        line = [sys.executable, "-m", "fuzzyctl", "studio", path, "--plant", "tank"]
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as studio:
            try:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1440, "height": 860})
                page.goto(studio.stdout.readline())
                page.wait_for_selector("#surfaces canvas")
                for inference in ("additive", "mamdani"):
                    yield from _edits(page, inference, rng)
            finally:
                studio.terminate()
