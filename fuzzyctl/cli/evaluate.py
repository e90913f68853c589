"""`fuzzyctl eval`: a model's outputs at one point, or for each row of a table."""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option

from fuzzyctl.arguments import in_order
from fuzzyctl.cli.common import (
    JsonOption,
    ModelArgument,
    Pairs,
    ParamOption,
    SamplesOption,
    file_option,
    load_model,
    print_json,
)
from fuzzyctl.cli.values import assignments, number
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.fuzzy.explain import Explanation, fired_rules, held_degrees
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.model import Model


def command(
    source: ModelArgument,
    inputs: Annotated[Pairs, Argument(metavar="NAME=VALUE...", help="Each input.")] = None,
    explain: Annotated[bool, Option("--explain", help="List the rules that fire.")] = False,
    data: Annotated[Path | None, file_option("--data", help="A table with the inputs.")] = None,
    path: Annotated[Path | None, file_option("-o", "--output", help="Save its results.")] = None,
    decimal: Annotated[str | None, Option(metavar="MARK", help="Its decimal mark.")] = None,
    param: ParamOption = None,
    samples: SamplesOption = None,
    dt: Annotated[
        float | None, Option(metavar="SECONDS", help="The sample time, for a model with state.")
    ] = None,
    as_json: JsonOption = False,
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
    values = _first_sample(model, given, _sample_time(model, dt))
    outputs = {name: values[name] for name in model.outputs}
    if explain and as_json:
        print_json(_explanation(model, values).as_dict())
    elif explain:
        print(_explanation(model, values))
    elif as_json:
        print_json({"inputs": {name: values[name] for name in model.inputs}, "outputs": outputs})
    else:
        print("\n".join(f"{name} = {value:.10g}" for name, value in outputs.items()))


def _sample_time(model: Model, dt: float | None) -> float:
    if dt is None and model.needs_dt:
        raise FuzzyctlError("this model integrates or differentiates: give the sample time, --dt")
    if dt is not None and not 0 < dt < np.inf:
        raise FuzzyctlError(f"--dt must be a positive number, not {dt:g}")
    return dt or 1.0


def _first_sample(model: Model, inputs: list[float], dt: float) -> dict[str, float]:
    """Every signal, by the formula on plain floats: one point does not repay loading LLVM."""
    try:
        with np.errstate(all="ignore"):
            _, results = model.step(model.initial_state(), inputs, dt)
    except FuzzyctlError as error:
        raise model.located(error, inputs) from None
    names = (*model.inputs, *model.outputs, *model.inner)
    return dict(zip(names, map(float, [*inputs, *results]), strict=True))


def _explanation(model: Model, values: dict[str, float]) -> Explanation:
    if not isinstance(model, FuzzyModel):
        raise FuzzyctlError("--explain lists rules, and this model has none")
    inputs, signals, outputs = (
        {name: values[name] for name in names}
        for names in (model.inputs, model.inner, model.outputs)
    )
    degrees, rules = held_degrees(model.engine, values), fired_rules(model.engine, values)
    return Explanation(inputs, signals, outputs, degrees, rules)
