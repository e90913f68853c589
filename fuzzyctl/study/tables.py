"""A study's summary as tables: cells for people, and CSV and LaTeX."""

import math
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from fuzzyctl.formats.tables import format_table
from fuzzyctl.printing import aligned
from fuzzyctl.study.verdict import percent

Summary = Mapping[str, Any]

NONE = "–"
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$", "µ": r"$\mu$", NONE: "--"}
)


class Cell(NamedTuple):
    text: str
    #: Its uncertainty, or a warning: in smaller print, where there is any.
    aside: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.aside}".rstrip()


#: By heading, and then by controller.
Table = dict[str, dict[str, Cell]]


def results(summary: Summary) -> Table:
    rows, timings = _finished(summary), summary["timings"]
    cells = {
        "cost": lambda name: _with_margin(rows[name]["cost"]),
        "failures": lambda name: _rate(rows[name]["failure_rate"]),
        "parameters": lambda name: Cell(str(rows[name]["parameters"] or NONE)),
        "training": lambda name: _training(timings[name]),
        "one call": lambda name: Cell(_seconds(timings[name]["call_seconds"])),
        "reads": lambda name: Cell(", ".join(rows[name]["reads"]) or NONE),
    }
    return {heading: {name: cell(name) for name in rows} for heading, cell in cells.items()}


def behaviour(summary: Summary) -> Table:
    return _by_key(summary, "metrics", _metric)


def limits(summary: Summary) -> Table:
    """The values of each sweep at which a controller holds. Sweeps that break none are left out."""
    table = _by_key(summary, "sweeps", _held)
    return {key: x for key, x in table.items() if {*x.values()} != {Cell("all")}}


def as_text(summary: Summary) -> str:
    blocks = [_aligned(results(summary), "controller")]
    for title, table in (("", behaviour(summary)), ("still works at", limits(summary))):
        blocks += [_aligned(_transposed(table), title)] if table else []
    sentences = [
        textwrap.fill(x, 100, subsequent_indent="  ") if "\n" not in x else x
        for x in summary["verdict"]
    ]
    return "\n\n".join([*blocks, "\n".join(sentences)] if summary["best"] else sentences)


def as_csv(summary: Summary) -> str:
    """A row for each controller, with every digit. The timings are its last columns."""
    rows = [
        {"controller": name, **dict(_flattened(row)), **summary["timings"].get(name, {})}
        for name, row in summary["controllers"].items()
    ]
    headings = dict.fromkeys(key for row in rows for key in row)
    return format_table(
        [(x, np.array([row.get(x) for row in rows], dtype=object)) for x in headings]
    )


def as_latex(summary: Summary) -> str:
    """A `tabular` in the style of booktabs. The best, and all that tie with it, are bold."""
    table = results(summary)
    del table["reads"]
    lines = [[heading.capitalize() for heading in ["controller", *table]]]
    for name in summary["controllers"]:
        lines.append([name, *[str(column.get(name, NONE)) for column in table.values()]])
    head, *body = [[cell.translate(_LATEX) for cell in line] for line in lines]
    for name, line in zip(summary["controllers"], body, strict=True):
        line[0] = rf"\textbf{{{line[0]}}}" if name in summary["best"] else line[0]
    top, *rows = [" & ".join(line) + r" \\" for line in [head, *body]]
    comment = f"% Needs booktabs. Intervals are at {1 - summary['level']:.4g}; bold ties for best."
    begin, end = rf"\begin{{tabular}}{{l{'r' * len(table)}}}", r"\end{tabular}"
    return "\n".join(
        [comment, begin, r"\toprule", top, r"\midrule", *rows, r"\bottomrule", end, ""]
    )


def _finished(summary: Summary) -> dict[str, Any]:
    return {name: row for name, row in summary["controllers"].items() if not row["error"]}


def _by_key(summary: Summary, group: str, cell: Any) -> Table:
    rows = {name: row[group] for name, row in _finished(summary).items()}
    return _transposed({name: {k: cell(x) for k, x in row.items()} for name, row in rows.items()})


def _transposed(table: Table) -> Table:
    inner = next(iter(table.values()), {})
    return {key: {outer: cells[key] for outer, cells in table.items()} for key in inner}


def _with_margin(estimate: Mapping[str, Any]) -> Cell:
    """With the digits that the margin leaves meaningful, and two at the least."""
    mean, high = estimate["mean"], estimate["high"]
    if high is None or high - mean <= 1e-6 * abs(mean):
        return Cell(f"{mean:.4g}", "± ?" if high is None else "")
    margin = high - mean
    places = 1 - math.floor(math.log10(min(margin, abs(mean) or math.inf)))
    if not -5 < places < 9:
        return Cell(f"{mean:.4g}", f"± {margin:.2g}")
    margin_places = 1 - math.floor(math.log10(margin))
    return Cell(f"{mean:,.{max(places, 0)}f}", f"± {margin:,.{max(margin_places, 0)}f}")


def _rate(estimate: Mapping[str, float]) -> Cell:
    mean, low, high = (percent(estimate[key]) for key in ("mean", "low", "high"))
    return Cell(mean, "" if low == high else f"({low[:-1]}–{high})")


def _metric(estimate: Mapping[str, Any]) -> Cell:
    if estimate["mean"] is None:
        return Cell(NONE)
    text, margin = _with_margin(estimate)
    only = f" ({percent(estimate['defined'])} of runs)" if estimate["defined"] < 0.995 else ""
    return Cell(text, (margin + only).strip())


def _held(sweep: Mapping[str, list[float]]) -> Cell:
    holds = np.array(sweep["holds"])
    if holds.all() or not holds.any():
        return Cell("all" if holds.any() else "none")
    runs = [sweep["values"][run] for run in np.ma.clump_unmasked(np.ma.array(holds, mask=~holds))]
    return Cell(", ".join(f"{x[0]:g} to {x[-1]:g}" if x[1:] else f"{x[0]:g}" for x in runs))


def _training(timings: Mapping[str, float | None]) -> Cell:
    """A margin larger than the time itself would say nothing."""
    seconds, margin = timings["training_seconds"], timings["training_margin"]
    is_shown = seconds and margin and margin < seconds
    return Cell(_seconds(seconds), f"± {_seconds(margin)}" if is_shown else "")


def _seconds(seconds: float | None) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):
        if seconds and seconds >= size:
            return f"{float(f'{seconds / size:.2g}'):g} {unit}"
    return NONE


def _aligned(table: Table, corner: str) -> str:
    lines = [[corner, *table]]
    lines += [[name, *map(str, cells.values())] for name, cells in _transposed(table).items()]
    return aligned(lines)


def _flattened(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if key == "reads":
            yield key, " ".join(value)
        elif not isinstance(value, Mapping):
            yield f"{prefix}{'' if key == 'mean' else key}".rstrip(), value
        elif key != "sweeps":
            yield from _flattened(value, prefix if key == "metrics" else f"{prefix}{key} ")
