"""`fuzzyctl fit`: models of a table, and how they do on rows that they never saw."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Exit, Option

from fuzzyctl import api, learn
from fuzzyctl.cli import INTERRUPTED, options
from fuzzyctl.cli.data import error_of, matrix, open_table
from fuzzyctl.cli.options import Names
from fuzzyctl.cli.output import note, print_json, print_table, working, write_figure
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.tables import Table
from fuzzyctl.learn.names import signal_name
from fuzzyctl.simulation.checks import known, whole
from fuzzyctl.views.destinations import check_destination, model_formats

_BASELINE = "linear"
_REGRESSORS = {
    "fuzzy": "FuzzyRegressor",
    "mlp": "MLP",
    "rbf": "RBF",
    "svr": "SupportVectorRegressor",
    _BASELINE: "Adaline",
}
_CLASSIFIERS = {
    "svm": "SupportVectorClassifier",
    "mlp": "MLPClassifier",
    "rbf": "RBFClassifier",
    _BASELINE: "Perceptron",
}
_FEWEST_ROWS = 5


def command(
    source: options.Table,
    target: Annotated[list[str], options.columns("--target", "What to predict.")],
    inputs: Annotated[Names, options.columns("--input", "By default, all other numbers.")] = None,
    model: Annotated[
        str | None, Option(metavar="NAMES", help="fuzzy, mlp, rbf, svr or linear; or several.")
    ] = None,
    rules: Annotated[int | None, options.count("Rules; or validation chooses.")] = None,
    terms: Annotated[int | None, options.count("A grid, with N terms an input.")] = None,
    shape: Annotated[str | None, Option(metavar="NAME", help="Of the terms.")] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="How rules are tuned.")] = None,
    start: Annotated[
        str | None, Option(metavar="RULES", help="A rule file to tune; or kmeans, cmeans, ols, lp.")
    ] = None,
    freeze: Annotated[
        Names, Option(metavar="NAME", help="A variable, variable.term or rule number to keep.")
    ] = None,
    classify: Annotated[
        bool, Option("--classify", help="The target's numbers are classes.")
    ] = False,
    held_out: Annotated[float, Option(metavar="SHARE", help="Of the rows, to test on.")] = 0.2,
    decimal: options.Decimal = None,
    seed: options.Seed = 0,
    path: Annotated[Path | None, options.output("Save the best model.")] = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Learn a model from a table.

    For example: fuzzyctl fit data.csv --target y --rules 16 -o model.rules
    """
    table, (targets, columns) = open_table(source, decimal, target, inputs)
    classify = classify or not any(map(table.is_numeric, targets))
    first = api.load(start) if start and start not in ("kmeans", "cmeans", "ols", "lp") else start
    columns = columns or _usual_inputs(table, targets, getattr(first, "inputs", ()))
    settings: dict[str, Any] = {"rules": rules, "terms": terms, "shape": shape, "method": method}
    settings |= {"start": first, "frozen": options.split_names(freeze)}
    asked, estimators = _estimators(model, classify, settings, whole(seed, "--seed", 0) % 2**32)
    check_destination(path, model_formats(has_rules=asked == ["fuzzy"]), read=[source])
    check_destination(plot, read=[source])

    X, Y = matrix(table, columns), _labels(table, targets) if classify else matrix(table, targets)
    held = _held_rows(len(X), held_out, seed)
    names = {"inputs": [*map(signal_name, columns)], "outputs": [*map(signal_name, targets)]}
    interrupted = _fit_all(estimators, X[~held], Y[~held, 0] if classify else Y[~held], names)
    predicted = {name: each.predict(X).reshape(Y.shape) for name, each in estimators.items()}
    rows = [
        {"model": name, "target": column}
        | {"training": error_of(P[~held, i], Y[~held, i], classify)}
        | {"held_out": error_of(P[held, i], Y[held, i], classify) if held.any() else None}
        for name, P in predicted.items()
        for i, column in enumerate(targets)
    ]
    best = _best([name for name in asked if name in estimators] or [_BASELINE], rows)
    measure = "share wrong" if classify else "RMSE"
    if as_json:
        counts = {"training": int((~held).sum()), "held_out": int(held.sum())}
        print_json(
            {"inputs": columns, "rows": counts, "measure": measure, "errors": rows, "best": best}
        )
    else:
        print(f"{(~held).sum():,} rows to train on and {held.sum():,} held out\n")
        header = ["model", "target", f"training {measure}", f"held-out {measure}"]
        print_table([header, *[list(row.values()) for row in rows]])
    if path and best in asked:
        estimators[best].model_.save(path)
        note(f"saved the {best} model as {path}")
    if plot:
        from fuzzyctl.views.learning import plot_fit

        write_figure(plot_fit(estimators[best], X, Y, held), plot)
    if interrupted:
        note("stopped early: these are the best models up to then")
        raise Exit(INTERRUPTED)


def _usual_inputs(table: Table, targets: list[str], of_rules: tuple[str, ...]) -> list[str]:
    """Those that the rules to start from read, or else every column of numbers but a clock
    or a count of the rows.
    """
    if of_rules:
        return list(map(table.find, of_rules))
    others = [name for name in dict.fromkeys(table.names) if name and name not in targets]
    numeric = [name for name in others if table.is_numeric(name)]
    clocks = [name for name in table.time_columns() if name in numeric]
    clocks = [name for name in clocks if (np.diff(table.numbers(name)) > 0).all()]
    clocks += [name for name in numeric if (np.diff(table.numbers(name)) == 1).all()]
    chosen = [name for name in numeric if name not in clocks] or numeric
    if not chosen:
        raise FuzzyctlError(f"{table.path} has no other column of numbers to predict from")
    unused = [name for name in others if name not in chosen]
    note(f"inputs: {', '.join(chosen)}" + (f"; not used: {', '.join(unused)}" if unused else ""))
    return chosen


def _labels(table: Table, targets: list[str]) -> np.ndarray:
    if len(targets) > 1:
        raise FuzzyctlError("classes are learnt for one --target at a time")
    labels = matrix(table, targets) if table.is_numeric(targets[0]) else table.text(targets[0])
    labels = np.array(labels.tolist()).reshape(-1, 1)
    if len(classes := np.unique(labels)) > max(20, len(labels) / 10):
        raise FuzzyctlError(
            f"'{targets[0]}' has {len(classes)} different values, such as '{labels[0, 0]}': "
            "they are neither classes nor plain numbers"
        )
    return labels


def _estimators(
    model: str | None, classify: bool, settings: dict[str, Any], seed: int
) -> tuple[list[str], dict[str, Any]]:
    """The names that were asked for, and an estimator for the baseline and for each."""
    kinds = _CLASSIFIERS if classify else _REGRESSORS
    asked = [name.strip().lower() for name in (model or next(iter(kinds))).split(",")]
    asked = [("svm" if classify else "svr") if name in ("svm", "svr") else name for name in asked]
    known(asked, "--model", "classifier" if classify else "model", kinds)
    settings = {name: value for name, value in settings.items() if value is not None}
    if settings and "fuzzy" not in asked:
        raise FuzzyctlError("--rules, --terms, --shape, --method, --start and --freeze need rules")
    estimators = {name: getattr(learn, kinds[name])() for name in [_BASELINE, *asked]}
    for name, estimator in estimators.items():
        seeded = {"random_state": seed} if "random_state" in estimator.get_params() else {}
        estimator.set_params(**seeded, **(settings if name == "fuzzy" else {}))
    return asked, estimators


def _held_rows(count: int, share: float, seed: int) -> np.ndarray:
    if not 0 <= share <= 0.9:
        raise FuzzyctlError(f"--held-out must be a share from 0 to 0.9, not {share:g}")
    if count < _FEWEST_ROWS and share:
        raise FuzzyctlError(f"{count} rows are too few to hold any out; use --held-out 0")
    return np.random.default_rng(seed).permutation(count) < int(share * count)


def _fit_all(estimators: dict[str, Any], X: Any, Y: Any, names: dict[str, Any]) -> bool:
    """Whether Ctrl-C ended it. The estimators that have no model by then are dropped."""
    try:
        for name, estimator in estimators.items():
            with working(name, total=1) as update:
                estimator.fit(X, Y, **names, progress=lambda _, done: update(done))
            if estimator.interrupted_:
                raise KeyboardInterrupt
    except KeyboardInterrupt:
        for name in [name for name, each in estimators.items() if not hasattr(each, "model_")]:
            del estimators[name]
        if not estimators:
            raise
        return True
    return False


def _best(names: list[str], rows: list[dict[str, Any]]) -> str:
    """By the product of the targets' errors, in which their units do not matter."""

    def errors(name: str) -> list[float]:
        own = [row for row in rows if row["model"] == name]
        return [row["training"] if row["held_out"] is None else row["held_out"] for row in own]

    return min(names, key=lambda name: np.prod(errors(name)))
