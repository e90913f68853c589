"""The estimator that learns a rule base, or tunes one."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from fuzzyctl.arguments import match_name
from fuzzyctl.errors import hint
from fuzzyctl.fuzzy.knobs import KINDS, Knobs
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import RuleBase
from fuzzyctl.learn.data import Data, FitError
from fuzzyctl.learn.estimator import Regressor
from fuzzyctl.learn.fuzzy import starts
from fuzzyctl.learn.fuzzy.methods import METHODS
from fuzzyctl.learn.fuzzy.naming import with_terms_in_order
from fuzzyctl.learn.fuzzy.training import Training
from fuzzyctl.model import Model

_SIZES_TRIED = (1, 2, 4, 8, 16, 32)
_ROWS_FOR_A_RULE = 4
_WORTH_MORE_RULES = 0.97  # of the least error so far
_EXACT, _NO_FIT = 1e-7, 0.8  # of the targets' deviation
_MOST_NUMBERS = 4000
_SMALL_GRID = 16  # numbers in the conclusions, which any data may have


class FuzzyRegressor(Regressor):
    """Learns IF-THEN rules from data. `model_` is a rule file, and `start_` what it began as.

    `start` is "grid", with `terms` on each input; or "kmeans", "cmeans", "ols" or "lp", which
    place `rules`; or a fuzzy model of your own. With neither `rules` nor `terms`, validation
    chooses the number of rules. `move` and `frozen` choose what is tuned, as in `Knobs`.

    `method` is "varpro", "hybrid", "backprop", "rls" or "genetic", for at most `epochs` passes.
    `conclusions` are "linear" or "constant". `validation` is the share of the rows that
    decides when to stop.
    """

    def __init__(
        self,
        rules: int | None = None,
        *,
        terms: int | None = None,
        shape: str = "gaussian",
        conclusions: str = "linear",
        start: str | FuzzyModel | None = None,
        method: str = "varpro",
        move: Sequence[str] = KINDS[:3],
        frozen: Sequence[str | int] = (),
        epochs: int | None = None,
        validation: float = 0.2,
        random_state: Any = 0,
    ) -> None:
        self.rules, self.terms, self.shape, self.conclusions = rules, terms, shape, conclusions
        self.start, self.method, self.move, self.frozen = start, method, move, frozen
        self.epochs, self.validation, self.random_state = epochs, validation, random_state

    def _train(self, data: Data) -> Model:
        self._require("count", "rules", "terms", "epochs", optional=True)
        self._require("share", "validation")
        method = METHODS[self._choice("method", METHODS)]
        method = method._replace(epochs=self.epochs or method.epochs)
        random = self._random()
        split, kind = data.split(self.validation, random), self._kind_of_start()
        tried: list[Training] = []
        best = 0
        for base, jobs in self._starts(kind, data, random):
            training = Training(self._knobs(base, kind), data, split, method, random)
            for step, done in training.steps():
                build = partial(self._settled, training, training.stopping.best)
                self._report(step, (len(tried) + done) / jobs, build)
            tried.append(training)
            if training.stopping.error < _WORTH_MORE_RULES * tried[best].stopping.error:
                best = len(tried) - 1
            if _enough(tried[best].stopping.error, len(tried) - 1 - best, training):
                break
        return self._settled(tried[best], tried[best].finish())

    def _kind_of_start(self) -> str:
        if isinstance(self.start, Model):
            if self.rules or self.terms:
                raise FitError("a model to start from has its own rules and terms: give neither")
            return "own"
        is_curve = self._choice("shape", starts.SHAPES) in starts.CURVES
        kind = "grid" if self.terms or not (is_curve or self.rules) else "kmeans"
        if self.start is not None:
            kind = self._choice("start", ("grid", *starts.SCATTERED))
        if self.rules if kind == "grid" else self.terms:
            raise FitError("a grid takes `terms` and any other start takes `rules`: give only one")
        if kind != "grid" and not is_curve:
            raise FitError(
                f"scattered {self.shape}s would leave holes: give `terms` for a grid of them, "
                "or use shape='gaussian'"
            )
        if self.terms == 1:
            raise FitError("a grid needs 2 terms or more; rules=1 gives a single rule")
        return kind

    def _starts(self, kind: str, data: Data, random: Any) -> Iterator[tuple[RuleBase, int]]:
        """Each rule base to try, and how many there may be."""
        linear = self._choice("conclusions", ("linear", "constant")) == "linear"
        tested = len(starts.varying(data))
        in_conclusions = len(data.outputs) * (1 + linear * tested)
        if isinstance(self.start, FuzzyModel):
            self.start.predict(dict(zip(data.inputs, data.X.T, strict=True)))  # reports any gap
            yield self.start.base, 1
        elif kind == "grid":
            terms = self.terms or (3 if tested < 3 else 2)
            _check_grid(terms, tested, in_conclusions, data)
            yield starts.grid(data, terms, self.shape, linear), 1
        else:
            room = _MOST_NUMBERS // (in_conclusions + 2 * tested)
            if (self.rules or 1) > room:
                raise FitError(
                    f"with {tested} inputs, at most {room} rules can be fitted: that is the limit "
                    f"of {_MOST_NUMBERS:,} numbers. Use fewer rules or inputs, or an MLP"
                )
            most = min(room, max(1, len(data.X) // _ROWS_FOR_A_RULE))
            sizes = [self.rules] if self.rules else [n for n in _SIZES_TRIED if n <= most]
            for size in sizes:
                yield starts.scattered(data, kind, size, self.shape, linear, random), len(sizes)

    def _knobs(self, base: RuleBase, kind: str) -> Knobs:
        frozen = [self.frozen] if isinstance(self.frozen, str | int) else list(self.frozen)
        frozen += ["terms", "weights"] if self.method == "rls" else []
        knobs = Knobs(base, self.move, frozen, ordered=kind not in starts.SCATTERED)
        if not 0 < knobs.size <= 2 * _MOST_NUMBERS:
            raise FitError(
                f"{knobs.size:,} numbers of these rules may move, but 1 to {2 * _MOST_NUMBERS:,} "
                "must: change `move` or `frozen`"
            )
        return knobs

    def _settled(self, training: Training, vector: np.ndarray) -> FuzzyModel:
        # Rounding adds about a thousandth to the error.
        digits = 3 + math.ceil(-math.log10(min(max(training.stopping.error, 1e-9), 0.1)))
        bases = training.knobs.template.original, training.knobs.rule_base(vector, digits)
        if self._kind_of_start() in starts.SCATTERED:
            bases = with_terms_in_order(bases[0]), with_terms_in_order(bases[1])
        self.start_, self.n_iter_ = FuzzyModel(bases[0]), len(self.history_)
        return FuzzyModel(bases[1])

    def _data(self, X: Any, y: Any, inputs: Any, outputs: Any, reset: bool = True) -> Data:
        """Gives the columns the names that the model to start from has for them."""
        data, model = super()._data(X, y, inputs, outputs, reset), self.start
        if isinstance(model, Model):
            if not isinstance(model, FuzzyModel) or model.has_state:
                raise FitError("`start` must be a fuzzy model that keeps no state between samples")
            named = inputs is not None or hasattr(self, "feature_names_in_")
            inputs = _matched(data.inputs, named, model.inputs, "input")
            named = len(model.outputs) > 1 and (outputs is not None or hasattr(y, "columns"))
            outputs = _matched(data.outputs, named, model.outputs, "output")
            data = Data(data.X, data.Y, inputs, outputs)
        self._columns = data.inputs, data.outputs
        return data

    def predict(self, X: Any) -> np.ndarray:
        """Columns go by the order of the data, which a model to start from need not share."""
        rows = self._rows(X)
        (inputs, outputs), model = self._columns, self.model_
        results = model.predict(dict(zip(inputs, rows.T, strict=True))).reshape(len(rows), -1)
        return results[:, 0 if self._flat else [model.outputs.index(name) for name in outputs]]


def _enough(least_error: float, failures: int, latest: Training) -> bool:
    """Whether to stop doubling the rules, after so many doublings that gained nothing."""
    if failures and 2 * latest.knobs.size > latest.data.Y.size:  # more numbers than rows
        return True
    # A few rules all fit a wiggly target equally badly, which is no reason to stop.
    return least_error < _EXACT or (failures > 1 and least_error < _NO_FIT)


def _matched(given: Sequence[str], named: bool, own: Sequence[str], what: str) -> tuple[str, ...]:
    matches = [match_name(name, list(own)) or "" for name in given] if named else list(own)
    if "" in matches:
        name = given[matches.index("")]
        raise FitError(f"the rules have no {what} '{name}'; {hint(name, own)}")
    if len(given) != len(own):
        raise FitError(f"the rules need a column for each {what}: {', '.join(own)}")
    return tuple(matches)


def _check_grid(terms: int, inputs: int, numbers_each: int, data: Data) -> None:
    rules, most = terms**inputs, min(max(data.Y.size, _SMALL_GRID), _MOST_NUMBERS)
    if rules * numbers_each > most:
        affordable = min(16, max(1, most // numbers_each // _ROWS_FOR_A_RULE))
        raise FitError(
            f"a grid of {terms} terms on each of {inputs} inputs has {rules:,} rules with "
            f"{rules * numbers_each:,} numbers to fit, but {len(data.X):,} rows allow {most:,}. "
            f"Place the rules by clustering instead, such as with rules={affordable}"
        )
