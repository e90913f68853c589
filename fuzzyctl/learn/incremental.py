"""`partial_fit`, which the adaline and the perceptron share."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from fuzzyctl.learn.data import Data
from fuzzyctl.learn.estimator import Estimator, Step
from fuzzyctl.learn.online import Rule
from fuzzyctl.learn.unit import Stream, Unit
from fuzzyctl.neural.scaling import Scaling


class Incremental(Estimator):
    """An estimator of a linear unit that can go on learning.

    Checking data takes a hundred times as long as learning from one row. So once a single row has
    passed the checks, others like it go straight to a `Stream`, and `model_` is made when read.
    """

    _unit: Unit
    _stream: Stream | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if "_" not in (name[0], name[-1]):  # a setting, which the stream's rule may depend on
            self.__dict__.pop("_stream", None)
        super().__setattr__(name, value)

    def _start(self, data: Data, scaled: bool) -> None:
        bias, threshold = bool(self.fit_intercept), is_classifier(self)
        self._unit, self._stream = Unit.blank(data.inputs, data.outputs, bias, threshold), None
        if scaled:
            self._unit = replace(self._unit, scaling=Scaling.of_data(data.X, centred=bias))

    def _rule(self) -> Rule:
        """The rule of the present settings, after a check of them."""
        raise NotImplementedError

    def _targets(self, y: np.ndarray) -> Any:
        """What the unit should give for `y`, if that is one plain row; otherwise None."""
        raise NotImplementedError

    def _rescale(self, data: Data) -> bool:
        """Suit the unit to more rows. Tells whether later rows may need that again."""
        return False

    @cached_property
    def model_(self) -> Any:
        return self._finished(self._unit.network())

    def _streamed(self, X: Any, y: Any) -> bool:
        """Learn from one row by the stream, if it can take it."""
        stream = self._stream
        if stream is None:
            return False
        try:
            X, targets = np.asanyarray(X), self._targets(np.asanyarray(y))
        except ValueError:  # ragged lists
            return False
        plain = type(X) is np.ndarray and X.shape == stream.x.shape and X.dtype.kind in "fiu"
        if targets is None or not plain:
            return False
        stream.x[...], stream.y[...] = X, targets
        if not math.isfinite(squares := stream.learn(1)):
            return False
        self.history_.append(Step((squares / len(stream.y)) ** 0.5))
        self.__dict__.pop("model_", None)
        return True

    def _partial_fit(self, X: Any, y: Any, inputs: Any = None, outputs: Any = None) -> Self:
        rule = self._rule()
        if hasattr(self, "_unit"):
            data = self._data(X, y, self._unit.inputs, self._unit.outputs, reset=False)
        else:
            data = self._data(X, y, inputs, outputs)
            self._start(data, scaled=False)
            self.history_, self.interrupted_ = [], False
        self._stream, unsettled = None, self._rescale(data)
        self._unit, error = self._unit.after(data.X, data.Y, rule)
        self.history_.append(Step(error))
        self.__dict__.pop("model_", None)
        if len(data.X) == 1 and not unsettled and not hasattr(self, "feature_names_in_"):
            self._stream = Stream(self._unit, rule)
            self._unit = self._stream.unit
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Copies leave out the stream, which holds machine code."""
        return {name: value for name, value in super().__getstate__().items() if name != "_stream"}
