"""`fuzzyctl eval --data`: a model's outputs for each row of a table."""

import sys
from pathlib import Path

import numpy as np

from fuzzyctl.cli.data import error_of
from fuzzyctl.cli.output import note, print_json
from fuzzyctl.formats.tables import format_table, read_table, write_table
from fuzzyctl.model import Model
from fuzzyctl.views.destinations import check_destination


def evaluate_table(
    model: Model,
    source: Path,
    dt: float | None,
    decimal: str | None,
    path: Path | None,
    as_json: bool,
) -> None:
    """Where the table has the outputs too, their error goes to standard error."""
    check_destination(path, [".csv"], read=[source])
    table = read_table(source, model.inputs, decimal)
    inputs = {name: table.numbers(name) for name in model.inputs}
    if dt is None and model.needs_dt and (clock := table.clock([*map(table.find, model.inputs)])):
        dt = table.sample_time(clock)
    rows = model.predict(inputs, dt).reshape(len(table), -1)
    classes = getattr(model, "classes", ())
    named = any(isinstance(label, str) for label in classes)
    rows = np.array(classes)[rows.astype(int)] if named else rows
    outputs = dict(zip(model.outputs, rows.T, strict=True))
    measured = {
        name: np.array(table.text(name, classes).tolist()) if named else table.numbers(name)
        for name in outputs
        if table.has(name) and table.is_filled(name)
    }
    measure = "share wrong" if classes else "RMSE"
    errors = {name: error_of(outputs[name], y, bool(classes)) for name, y in measured.items()}
    columns = [*inputs.items(), *outputs.items()]
    columns += [(f"{name}_measured", values) for name, values in measured.items()]
    if path:
        write_table(path, columns)
    if as_json:
        print_json({"outputs": outputs, "measure": measure, "errors": errors})
    elif not path:
        sys.stdout.write(format_table(columns))
    for name, error in errors.items():
        note(f"{name}: {measure} {error:.4g} over {len(rows):,} rows")
