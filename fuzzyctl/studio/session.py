"""The questions that the page may ask about a text."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from fuzzyctl import api
from fuzzyctl.errors import FuzzyctlError, RuleFileError
from fuzzyctl.formats.language.reader import parse_rules
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.simulation.run import Run
from fuzzyctl.studio.document import Document
from fuzzyctl.studio.loop import Loop, Tuner, response
from fuzzyctl.studio.page_data import Data, remark
from fuzzyctl.studio.stages import Stages
from fuzzyctl.studio.tables import rule_tables, with_cell
from fuzzyctl.studio.terms import dragged, term_plots

_TEXTS_KEPT = 4
_SECONDS_OF_PROOF = 0.5  # for each question, since edits wait for the same interpreter


class Session:
    """Each public method answers a request of the same name."""

    def __init__(self, document: Document, loop: Loop | None) -> None:
        self._document, self._loop = document, loop
        self._tuner: Tuner | None = None
        plant = loop.plant if loop else None
        self._model = lru_cache(_TEXTS_KEPT)(self._parse)
        self._stages = lru_cache(_TEXTS_KEPT)(lambda text: Stages(self._model(text), plant))
        self._run = lru_cache(_TEXTS_KEPT)(self._simulate)

    def read(self, known: str | None = None) -> Data:
        """The file, unless it is still the version that the page knows."""
        file = self._document.read()
        about = {"name": self._document.path.name, "tunable": bool(self._loop)}
        return {} if file["version"] == known else file | about

    def save(self, text: str, version: str) -> Data:
        return self._document.save(text, version)

    def view(self, text: str, saved: str) -> Data:
        """All that an edit redraws at once, or else what is wrong with it."""
        try:
            model, sliders = self._model(text), self._stages(text).ranges
        except RuleFileError as error:
            return {"errors": [remark(*problem) for problem in error.problems]}
        view: Data = {
            "errors": [],
            "terms": list(term_plots(model.engine)),
            "tables": list(rule_tables(model.base)),
            "sliders": list(sliders.items()),
        }
        run, before = self._run(text), self._run(saved)
        if isinstance(run, Run):
            view["response"] = response(run, before if isinstance(before, Run) else None, sliders)
        elif run:
            view["errors"] = [remark(str(run), None)]
        return view

    def surfaces(
        self, text: str, at: Mapping[str, float], axes: Mapping[str, Sequence[str]]
    ) -> list[Data]:
        return list(self._stages(text).surfaces(at, axes))

    def probe(self, text: str, at: Mapping[str, float]) -> Data:
        return self._stages(text).probe(at)

    def check(self, text: str) -> list[Data]:
        findings = api.check(self._model(text), time_limit=_SECONDS_OF_PROOF)
        return [self._stages(text).located(finding) for finding in findings]

    def drag(self, text: str, variable: str, term: str, index: int, to: float, alone: bool) -> Data:
        return {"text": dragged(self._model(text).engine, variable, term, index, to, alone)}

    def cell(self, text: str, start: int, end: int, value: str) -> Data:
        return {"text": with_cell(text, start, end, value)}

    def tune(self, text: str) -> Data:
        if self._loop is None:
            raise FuzzyctlError("tuning needs a plant; start the studio with --plant")
        self.tuning(stop=True)
        self._tuner = Tuner(self._loop, self._model(text))
        return self.tuning(stop=False)

    def tuning(self, stop: bool) -> Data:
        if self._tuner is None:
            return {"error": "nothing is being tuned"}
        self._tuner.stopping |= stop
        return self._tuner.status

    def _parse(self, text: str) -> FuzzyModel:
        return FuzzyModel(parse_rules(text, self._document.path.name))

    def _simulate(self, text: str) -> Run | FuzzyctlError | None:
        """The error is returned so that it is cached: the saved file may stay broken for long."""
        try:
            return self._loop.simulate(self._model(text)) if self._loop else None
        except FuzzyctlError as error:
            return error
