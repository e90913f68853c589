"""Builds a rule base from what a reader found in another tool's file."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from fuzzyctl.errors import FuzzyctlWarning, Place, Problem, Problems, RuleFileError, Source, hint
from fuzzyctl.formats.files import read_foreign_text
from fuzzyctl.formats.foreign.imported_terms import numeric_term
from fuzzyctl.formats.foreign.imported_variables import Draft, unique
from fuzzyctl.formats.foreign.vocabulary import OPERATORS, Dialect
from fuzzyctl.formats.language.names import Spellings
from fuzzyctl.formats.language.reader import MOST_RULES, too_many_rules
from fuzzyctl.fuzzy.rulebase import (
    Block,
    Call,
    Conclusion,
    Inference,
    Is,
    Not,
    Parameter,
    Premise,
    Rule,
    RuleBase,
    Variable,
)
from fuzzyctl.fuzzy.terms import INVERSES
from fuzzyctl.fuzzy.validation import validate

#: Terms that need no declaration: one that always holds, and a variable's own value as a degree.
ANY, BARE = "any", "true"


def read_source(path: str | os.PathLike[str], rule: re.Pattern[str]) -> Source:
    """`rule` finds a part of each rule, so that too many are refused before any is parsed."""
    source = Source(str(path), read_foreign_text(path))
    if len(source.text) > MOST_RULES:
        for extra in islice(rule.finditer(source.text), MOST_RULES, None):
            raise too_many_rules(Place(source, *extra.span(1)))
    return source


def entries_of(source: Source, line: re.Pattern[str]) -> Iterator[tuple[Place, str, Place | None]]:
    """Each line less its comment, its key in lower case, and any value: the pattern's groups."""
    for match in line.finditer(source.text):
        if code := match[1].rstrip():
            start, middle = match.start(1), match.start(3)
            end = start + len(code)
            value = None if middle < 0 else Place(source, min(middle, end), end)
            yield Place(source, start, end), match[2].rstrip().lower(), value


def end_of(source: Source) -> Place:
    end = len(source.text.rstrip())
    return Place(source, end, end)


def warn(place: Place | None, message: str) -> None:
    warnings.warn(str(Problem(message, place)), FuzzyctlWarning, stacklevel=2)


def operator(field: str, word: str, place: Place, *dialects: Dialect) -> str:
    """Our name for the choice of a field of `Inference`."""
    known = {w: ours for dialect in dialects for w, ours in OPERATORS[dialect, field].items()}
    if ours := known.get(word) or {w.lower(): x for w, x in known.items()}.get(word.lower()):
        return ours
    message = f"unknown {field} method '{word}'; {hint(word, known)}"
    if field != "defuzzify" and re.match("nilpotent|nip|nm", word, re.IGNORECASE):
        message = f"a nilpotent norm, such as '{word}', serves only as its own AND or OR"
    raise RuleFileError.at(place.find(word), message)


@dataclass
class BlockDraft:
    """`operators` has those of conjunction, disjunction and implication that the block names."""

    name: str
    place: Place | None = None
    operators: dict[str, str] = field(default_factory=dict)
    activation: Call | None = None
    rules: list[Rule] = field(default_factory=list)
    implies_apart: bool = False  # from an earlier block about the same output


_Concluding = list[tuple[BlockDraft, Rule, Conclusion]]


class Gathering(Problems):
    """`with` it, a mistake is noted, and reading goes on after that part."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if isinstance(error, RuleFileError):
            self.include(error)
        return isinstance(error, RuleFileError)


@dataclass
class Import:
    """`hedges` and `merge` are the source tool's choices for those fields of `Inference`."""

    source: Source | None
    hedges: str = "set"
    merge: str = "values"
    drafts: list[Draft] = field(default_factory=list)
    blocks: list[BlockDraft] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    problems: Gathering = field(default_factory=Gathering)

    def rule_base(self) -> RuleBase:
        self.problems.raise_any()
        if self.source and not any(draft.role == "output" for draft in self.drafts):
            raise RuleFileError.at(end_of(self.source), "the file ends with no output declared")
        binder = _Binder(self.drafts)
        bound = [replace(b, rules=[*filter(None, map(binder.rule, b.rules))]) for b in self.blocks]
        self.blocks = [block for block in bound if block.rules]
        named: dict[str, Any] = {
            k: v for block in reversed(self.blocks) for k, v in block.operators.items()
        }
        variables = self._variables()
        about: dict[str, _Concluding] = defaultdict(list)
        for block in self.blocks:
            for rule in block.rules:
                for conclusion in rule.conclusions:
                    about[conclusion.variable].append((block, rule, conclusion))
        settings = {
            v.name: self._settings(draft, v, about[v.name])
            for draft, v in variables
            if v.role != "input"
        }
        named.pop("implication", None)
        usual = {k: v for own in reversed(settings.values()) for k, v in own.items()}
        inference = Inference(**(named | usual))
        base = RuleBase(
            tuple(
                replace(v, settings=_unlike(inference, settings.get(v.name, {})))
                for _, v in variables
            ),
            tuple(self._rules(inference)),
            tuple(self.parameters),
            inference,
            self.source,
        )
        validate(base, self.problems)
        return base

    def _variables(self) -> list[tuple[Draft, Variable]]:
        inputs = {draft.name: draft.reading() for draft in self.drafts if draft.role == "input"}
        variables = []
        for draft in self.drafts:
            with self.problems:
                variables.append((draft, draft.variable(inputs)))
        self.problems.raise_any()
        return variables

    def _settings(self, draft: Draft, variable: Variable, found: _Concluding) -> dict[str, Any]:
        """The fields of `Inference` that make a difference to an output."""
        method = draft.method.replace("weighted_average", "centroid")
        settings = {"aggregate": draft.aggregate, "defuzzify": method, "implication": "product"}
        if not draft.is_weighted:
            if any(conclusion.hedges for _, _, conclusion in found):
                settings["hedges"] = self.hedges
            for block, rule, _ in found:
                if (implication := block.operators.get("implication")) is None:
                    raise RuleFileError.at(rule.place, "this rule's block names no implication")
                settings["implication"] = found[0][0].operators["implication"]
                block.implies_apart |= implication != settings["implication"]
        elif shapes := {term.shape for term in variable.terms if term.shape}:
            if shapes.isdisjoint(INVERSES):
                message = f"'{draft.name}' has sets, but its method is one for singletons"
                raise RuleFileError.at(draft.place, message)
            settings["implication"] = "inverse"
        elif found and draft.method == "centroid":
            warn(draft.place, f"'{draft.name}' has no sets to integrate; its points are averaged")
        if draft.aggregate != "sum" and len({t.arguments for t in draft.terms}) < len(draft.terms):
            settings["merge"] = self.merge
        return settings

    def _rules(self, inference: Inference) -> Iterator[Rule]:
        names = unique([block.name.strip() or "rules" for block in self.blocks])
        for name, draft in zip(names, self.blocks, strict=True):
            own = _unlike(inference, draft.operators | {"implication": inference.implication})
            if draft.implies_apart:
                own += (("implication", draft.operators["implication"]),)
            block = Block(name, own, draft.activation)
            is_plain = block == Block(name)
            yield from draft.rules if is_plain else (replace(r, block=block) for r in draft.rules)


def _unlike(inference: Inference, settings: dict[str, Any]) -> tuple[tuple[str, Any], ...]:
    return tuple(pair for pair in settings.items() if pair[1] != getattr(inference, pair[0]))


class _Binder:
    """Gives rules the declared names, and declares the terms that the formats take for granted."""

    def __init__(self, drafts: Sequence[Draft]) -> None:
        self.drafts = {draft.name: draft for draft in drafts}
        self.names = Spellings(self.drafts)
        self.terms = {d.name: Spellings(term.name for term in d.terms) for d in drafts}
        # By identity, which is quicker than by value. Readers share the parts that repeat.
        self._clauses: dict[int, Premise] = {}
        self._conclusions: dict[int, tuple[Conclusion, ...]] = {}

    def rule(self, rule: Rule) -> Rule | None:
        if (conclusions := self._conclusions.get(id(rule.conclusions))) is None:
            bound = [self._conclusion(conclusion, rule) for conclusion in rule.conclusions]
            conclusions = self._conclusions[id(rule.conclusions)] = tuple(filter(None, bound))
        premise = self._premise(rule.premise, rule.place)
        if not conclusions:
            return None
        is_unchanged = premise is rule.premise and conclusions == rule.conclusions
        return rule if is_unchanged else Rule(premise, conclusions, rule.weight, rule.place)

    def _premise(self, premise: Premise, place: Place | None) -> Premise:
        if isinstance(premise, Is):
            bound = self._clauses[id(premise)] = self._clause(premise, place)
            return bound
        if isinstance(premise, Not):
            return Not(self._premise(premise.operand, place))
        known = self._clauses
        operands = tuple([known.get(id(x)) or self._premise(x, place) for x in premise.operands])
        return premise if operands == premise.operands else type(premise)(operands)

    def _clause(self, clause: Is, place: Place | None) -> Premise:
        draft = self.drafts.get(self.names.declared(clause.variable, place))
        if draft is None:
            return clause
        if not draft.enabled:
            return Not(Is(draft.name, self._implicit(draft, ANY, "points", 0, 1)))
        term = self.terms[draft.name].declared(clause.term, place)
        if term == ANY and draft.role == "input":
            self._implicit(draft, ANY, "points", 0, 1)
        elif not term:
            term = self._implicit(draft, BARE, "ramp", 0, 1)
        negated, concluded = clause.hedges[:1] == ("not",), draft.role != "input"
        if (draft.name, term) == (clause.variable, clause.term) and not (negated or concluded):
            return clause
        bound = Is(draft.name, term, clause.hedges[negated:], concluded)
        return Not(bound) if negated else bound

    def _conclusion(self, conclusion: Conclusion, rule: Rule) -> Conclusion | None:
        draft = self.drafts.get(self.names.declared(conclusion.variable, rule.place))
        if draft is None:
            return conclusion
        term = self.terms[draft.name].declared(str(conclusion.value), rule.place)
        if not term:  # the variable takes the strength itself
            if not draft.terms:
                draft.method, draft.default, draft.holds = "weighted_sum", 0.0, False
                self._implicit(draft, BARE, None, 1)
            term = BARE
        if not draft.enabled:
            return None
        is_unchanged = (draft.name, term) == (conclusion.variable, conclusion.value)
        return conclusion if is_unchanged else Conclusion(draft.name, term, conclusion.hedges)

    def _implicit(self, draft: Draft, name: str, shape: str | None, *numbers: float) -> str:
        if all(term.name != name for term in reversed(draft.terms)):  # it is last, if added here
            draft.terms.append(numeric_term(name, shape, numbers, draft.place))
        return name
