"""`fuzzyctl eval`: a model's outputs at one point, or for each row of a table."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fuzzyctl.arguments import in_order
from fuzzyctl.cli import options
from fuzzyctl.cli.loading import load_model
from fuzzyctl.cli.options import Pairs
from fuzzyctl.cli.output import print_json
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.values import assignments, number
from fuzzyctl.fuzzy.model import FuzzyModel


def command(
    source: options.Model,
    inputs: Annotated[Pairs, Argument(metavar="NAME=VALUE...", help="Each input.")] = None,
    explain: Annotated[bool, Option("--explain", help="List the rules that fire.")] = False,
    data: Annotated[Path | None, options.file("--data", help="A table with the inputs.")] = None,
    path: Annotated[Path | None, options.output("Save its results.")] = None,
    decimal: options.Decimal = None,
    param: options.Param = None,
    samples: options.Samples = None,
    dt: Annotated[
        float | None, Option(metavar="SECONDS", help="The sample time, for a model with state.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Evaluate a model at one point, or on a table.

    For example: fuzzyctl eval braking speed=49.5 distance=20 --explain
    """
    model = load_model(source, param, samples=samples)
    if (inputs or explain) if data else (path or decimal):
        raise FuzzyctlError(
            "NAME=VALUE and --explain are for one point; -o and --decimal for --data"
        )
    if data:
        from fuzzyctl.cli.evaluate_table import evaluate_table

        evaluate_table(model, data, dt, decimal, path, as_json)
        return
    given = in_order(model.inputs, (), assignments(inputs, "input", number))
    values = model.first_sample(given, model.sample_time(dt))
    outputs = {name: values[name] for name in model.outputs}
    if explain:
        if not isinstance(model, FuzzyModel):
            raise FuzzyctlError("--explain lists rules, and this model has none")
        explanation = model.explanation(values)
        print_json(explanation.as_dict()) if as_json else print(explanation)
    elif as_json:
        print_json({"inputs": {name: values[name] for name in model.inputs}, "outputs": outputs})
    else:
        words = [label for label in getattr(model, "classes", ()) if isinstance(label, str)]
        for name, value in outputs.items():
            print(f"{name} = {value:.10g}" + (f" ({words[int(value)]})" if words else ""))
