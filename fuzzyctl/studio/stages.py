"""Each set of rules over the variables that it tests: its surface, and what fires at a point.

The sliders hold those variables, and not the model's outer inputs. So they reach every rule,
even in a cascade, or behind a derivative.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fuzzyctl.checking.findings import Finding
from fuzzyctl.errors import FuzzyctlError, NoRuleFires
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.simulation.plant import Plant
from fuzzyctl.studio.page_data import Data, numbers, remark, span
from fuzzyctl.views.responses import UNKNOWN_RANGE, Response, responses, usual_value

_MAP_POINTS, _CURVE_POINTS = 81, 401
_MOST_FIRED = 100
_USUAL_DT = 0.01


class Stages:
    def __init__(self, model: FuzzyModel, plant: Plant | None) -> None:
        self.model, self._dt = model, plant.dt if plant else _USUAL_DT
        usual = {name: plant.usual_range(name) for name in plant.signals} if plant else {}
        every = len(model.inputs) + len(model.inner)
        self._stages = responses(model, [], None, {}, dimensions=every) if model.rules else []
        #: The range of each variable that a slider holds.
        self.ranges = {
            name: (usual | model.ranges).get(name, UNKNOWN_RANGE)
            for stage in self._stages
            for name in stage.model.inputs
        }

    def surfaces(
        self, at: Mapping[str, float], axes: Mapping[str, Sequence[str]]
    ) -> Iterator[Data]:
        """`axes` has those chosen for each output. What is no axis is held as `at` says."""
        for stage in self._stages:
            names = list(stage.axes)
            asked = [name for name in axes.get(stage.output, ()) if name in names]
            chosen = list(dict.fromkeys([*asked, *names]))[:2]
            swept = replace(stage, axes={n: self.ranges[n] for n in chosen}, held=self._point(at))
            x, *_, z = swept.sample(_MAP_POINTS if len(chosen) == 2 else _CURVE_POINTS, self._dt)
            yield {
                "output": stage.output,
                "names": names,
                "axes": chosen,
                "ranges": list(swept.axes.values()),
                "x": numbers(x) if len(chosen) == 1 else None,
                "z": numbers(z),
            }

    def probe(self, at: Mapping[str, float]) -> Data:
        point = self._point(at)
        return {"at": point, "stages": [_firing(stage, point) for stage in self._stages]}

    def located(self, finding: Finding) -> Data:
        """A finding, with its extent among the sliders' variables, and a point for the sliders."""
        found = finding.region or {name: (x, x) for name, x in (finding.at or {}).items()}
        region = {n: np.clip(found[n], *self.ranges[n]) for n in found if n in self.ranges}
        return remark(str(replace(finding, place=None)), finding.place) | {
            "gap": finding.variable if finding.kind == "gap" else None,
            "region": {name: numbers(ends) for name, ends in region.items()},
            "at": {name: ends.mean() for name, ends in region.items()},
        }

    def _point(self, at: Mapping[str, float]) -> dict[str, float]:
        return {name: float(at.get(name, usual_value(self.model, name))) for name in self.ranges}


def _firing(stage: Response, point: Mapping[str, float]) -> Data:
    assert isinstance(stage.model, FuzzyModel)
    try:
        why = stage.model.explain(**{name: point[name] for name in stage.model.inputs})
    except FuzzyctlError as error:
        reason = "no rule fires" if isinstance(error, NoRuleFires) else str(error)
        return {"verdict": f"{stage.output}: {reason}", "rules": []}
    rules = [
        {
            "rule": fired.rule.place and fired.rule.place.start,
            "span": span(fired.rule.place),
            "text": str(fired.rule),
            "strength": fired.strength,
        }
        for fired in why.rules
        if stage.output in fired.shares
    ]
    verdict = f"{stage.output} = {(why.signals | why.outputs)[stage.output]:.4g}"
    return {"verdict": verdict + ("" if rules else ": no rule fires"), "rules": rules[:_MOST_FIRED]}
