"""Reads MATLAB's .fis files, with the additions of Octave and fuzzylite."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from fuzzyctl.errors import Place, RuleFileError, Source, hint
from fuzzyctl.formats.foreign.imported_terms import formula_term, shaped_term
from fuzzyctl.formats.foreign.imported_variables import Draft, distinct, unique
from fuzzyctl.formats.foreign.importing import (
    ANY,
    BlockDraft,
    Import,
    end_of,
    entries_of,
    operator,
    read_source,
    warn,
)
from fuzzyctl.formats.foreign.sentences import NUMBER
from fuzzyctl.formats.language.declarations import constant
from fuzzyctl.formats.language.parser import Parser, parse
from fuzzyctl.fuzzy.rulebase import And, Conclusion, Hedge, Is, Number, Or, Rule, RuleBase, Term

_VALUE = r"(?:[^'%#\r\n]++|'[^'\r\n]*+'|')*+"
_ENTRY = re.compile(rf"\s*+(([^=%#\r\n]*+)(?:=[^\S\r\n]*+({_VALUE}))?)[^\r\n]*+")
_TERM_KEY = re.compile(r"mf\s*\d+")
_ITEM = re.compile(r"[^\s,;\[\]]++")
_RULE_END = re.compile(r"\)[ \t]*+:[ \t]*+([12])")
_HEADER = re.compile(r"\[\s*(system|rules|(?:input|output)\s*\d+)\s*\]", re.IGNORECASE)
_QUOTED = r"""'.*'|".*\""""  # MATLAB leaves an apostrophe within a name as it is
_WORD = re.compile(rf"{_QUOTED}|[^'\"]*")
# fuzzylite 6 forgets the quotation mark after `binarymf`.
_TERM = re.compile(rf"""({_QUOTED})\s*:\s*['"]\s*(\w+)['"\s]*,\s*\[([^\]]*+)\]\s*(,\s*\[.*)?;?""")
_RULE = re.compile(r"([-+0-9.,\s]*+)\(([^()]*+)\)\s*:\s*([12])(?:\.0*)?;?")
_TYPES = ("mamdani", "sugeno", "tsukamoto", "larsen", "hybrid", "takagi-sugeno")
_METHODS = {
    "conjunction": "AndMethod",
    "disjunction": "OrMethod",
    "implication": "ImpMethod",
    "aggregate": "AggMethod",
    "defuzzify": "DefuzzMethod",
}
#: By the hundredths of a term's index. Any other fraction is a tenth of a power.
_HEDGES: dict[int, tuple[Hedge, ...]] = {
    0: (),
    5: ("somewhat",),
    20: ("very",),
    40: ("very", "very"),
}
_TYPE_2 = "this is a type-2 system, and only type-1 systems can be read"


@dataclass
class _Section:
    """`rows` has the values of its keys MF1, MF2 and so on, or its rules."""

    header: Place
    keys: dict[str, Place] = field(default_factory=dict)
    rows: list[Place] = field(default_factory=list)

    def __getitem__(self, key: str) -> Place:
        if key.lower() not in self.keys:
            raise RuleFileError.at(self.header, f"{self.header.text} has no line '{key}='")
        return self.keys[key.lower()]

    def word(self, key: str) -> str:
        text = self[key].text
        if not _WORD.fullmatch(text):
            raise RuleFileError.at(self[key], "these quotation marks do not match")
        return _unquote(text)

    def method(self, field: str) -> str:
        return operator(field, self.word(_METHODS[field]), self[_METHODS[field]], "fis")

    def check_count(self, key: str, found: int, what: str) -> None:
        if key.lower() in self.keys and _numbers(self[key]) != [found]:
            message = f"{key} is {self[key].text}, but the file has {found} {what}"
            raise RuleFileError.at(self[key], message)


def read_fis(path: str | os.PathLike[str]) -> RuleBase:
    found = Import(source := read_source(path, _RULE_END))
    sections = _sections(source, found)
    system = sections["system"]
    if (kind := system.word("Type").lower().removeprefix("inverse ")) not in _TYPES:
        message = _TYPE_2 if "2" in kind else f"unknown type '{kind}'; {hint(kind, _TYPES)}"
        raise RuleFileError.at(system["Type"], message)
    by_fuzzylite = "version" in system.keys and system.word("Version")[:1] in ("6", "7", "8")
    for role, key in (("input", "NumInputs"), ("output", "NumOutputs")):
        count = sum(name.startswith(role) for name in sections)
        system.check_count(key, count, f"[{role.title()}] sections")
        for name in (f"{role}{number + 1}" for number in range(count)):
            if name not in sections:
                raise RuleFileError.at(system.header, f"there is no section [{name.title()}]")
            with found.problems:
                found.drafts.append(_variable(name, sections[name], found))
    found.problems.raise_any()
    for draft, name in zip(found.drafts, unique([d.name for d in found.drafts]), strict=True):
        draft.name = name
        if draft.role == "output":
            _set_methods(draft, system, by_fuzzylite)
    block, rows = BlockDraft(""), sections.get("rules", _Section(end_of(source))).rows
    has_sets = any(d.role == "output" and not d.is_weighted for d in found.drafts)
    for name in ["conjunction", "disjunction", *["implication"] * has_sets]:
        block.operators[name] = system.method(name)
    rules = _Rules(found.drafts, by_fuzzylite)
    for row in rows:
        with found.problems:
            block.rules.append(rules.read(row))
    with found.problems:
        system.check_count("NumRules", len(rows), "rules")
    found.blocks.append(block)
    return found.rule_base()


def _sections(source: Source, found: Import) -> dict[str, _Section]:
    sections: dict[str, _Section] = {}
    name = ""
    for line, key, place in entries_of(source, _ENTRY):
        if key.startswith("[") and (header := _HEADER.fullmatch(line.text)):
            name = "".join(header[1].lower().split())
            if sections.setdefault(name, _Section(line)).header is not line:
                found.problems.add(line, f"there is a section {line.text} already")
        elif name == "rules":
            sections[name].rows.append(line)
        elif key.startswith("typered"):
            raise RuleFileError.at(line, _TYPE_2)
        elif not (name and place):
            wanted = "Key=value, or a section such as [Input1]" if name else "[System]"
            found.problems.add(line, f"expected {wanted}")
        elif _TERM_KEY.fullmatch(key):
            if sections[name].keys.setdefault(key, place) is not place:
                warn(line, "this key is repeated; terms are numbered by their position")
            sections[name].rows.append(place)
        elif sections[name].keys.setdefault(key, place).text != place.text:
            found.problems.add(line, "this key has another value above")
    if "system" not in sections:
        found.problems.add(end_of(source), "the file ends with no [System] section")
    found.problems.raise_any()
    return sections


def _unquote(text: str) -> str:
    return text[1:-1].replace("''", "'") if text[:1] in ("'", '"') else text


def _numbers(place: Place) -> list[float]:
    """MATLAB evaluates these, so one may be `-pi/4`."""
    numbers = []
    for item in _ITEM.finditer(place.source.text, place.start, place.end):
        try:
            numbers.append(float(item[0]))
        except ValueError:
            formula = parse(Parser.formula, Place(place.source, *item.span()))
            numbers.append(constant(formula, "a number"))
    return numbers


def _variable(heading: str, section: _Section, found: Import) -> Draft:
    span = _numbers(section["Range"])
    if len(span) != 2 or not section["Range"].text.rstrip(";").endswith("]"):
        raise RuleFileError.at(section["Range"], "expected [low high]")
    name = section.word("Name").strip() or heading
    draft = Draft(name, "input" if heading.startswith("input") else "output", section["Name"])
    draft.range = span[0], span[1]
    if math.isfinite(sum(span)):
        draft.default = sum(span) / 2
    terms = []
    for row in section.rows:
        with found.problems:
            terms.append(_term(row))
    section.check_count("NumMFs", len(section.rows), f"terms in {section.header.text}")
    draft.terms = distinct(terms)
    return draft


def _term(place: Place) -> Term:
    match = _TERM.fullmatch(place.source.text, place.start, place.end)
    if match is None:
        raise RuleFileError.at(place, "expected 'name':'shape',[numbers]")
    if match[4]:
        raise RuleFileError.at(place, _TYPE_2)
    name, shape = _unquote(match[1]).strip(), match[2]
    inside = Place(place.source, *match.span(3))
    if shape == "function":
        return formula_term(name, inside, place)
    return shaped_term(name, shape, _numbers(inside), place, "fis")


def _set_methods(draft: Draft, system: _Section, by_fuzzylite: bool) -> None:
    draft.method = system.method("defuzzify")
    if draft.method in ("smallest_of_maxima", "largest_of_maxima") and (
        by_fuzzylite or (draft.range and draft.range[0] >= 0)  # where the signed order is the same
    ):
        draft.method = draft.method.replace("smallest", "first").replace("largest", "last")
    if not draft.method.startswith("weighted"):  # MATLAB ignores it in a Sugeno system
        draft.aggregate = system.method("aggregate")


class _Rules:
    """Reads rows such as `1 2, 3 (1) : 1`. Rules share their clauses and conclusions."""

    def __init__(self, drafts: Sequence[Draft], by_fuzzylite: bool) -> None:
        self.drafts, self.by_fuzzylite = drafts, by_fuzzylite
        self.inputs = sum(draft.role == "input" for draft in drafts)
        self._clauses: list[dict[str, Is | None]] = [{} for _ in range(self.inputs)]
        self._conclusions: dict[tuple[str, ...], tuple[Conclusion, ...]] = {}

    def read(self, row: Place) -> Rule:
        match = _RULE.fullmatch(row.source.text, row.start, row.end)
        indices, weight = match[1].replace(",", " ").split() if match else [], [1.0]
        if match and match[2] != "1":
            weight = _numbers(Place(row.source, *match.span(2)))
        if not match or len(indices) != len(self.drafts) or len(weight) != 1:
            form = f"a term's number for each of {len(self.drafts)} variables, (weight) : 1 or 2"
            raise RuleFileError.at(row, f"expected a rule: {form}")
        tested = []
        for draft, known, index in zip(self.drafts, self._clauses, indices, strict=False):
            if index not in known:
                known[index] = self._clause(draft, index, row)
            if clause := known[index]:
                tested.append(clause)
        if not tested:
            raise RuleFileError.at(row, "this rule tests no input: all of its numbers are 0")
        premise = (And if match[3] == "1" else Or)(tuple(tested)) if tested[1:] else tested[0]
        stated = None if weight == [1] else Number(weight[0], row)
        return Rule(premise, self._concluded(tuple(indices[self.inputs :]), row), stated, row)

    def _concluded(self, indices: tuple[str, ...], row: Place) -> tuple[Conclusion, ...]:
        if indices not in self._conclusions:
            pairs = zip(self.drafts[self.inputs :], indices, strict=True)
            found = filter(None, [self._clause(draft, index, row) for draft, index in pairs])
            self._conclusions[indices] = tuple(
                Conclusion(c.variable, c.term, c.hedges) for c in found
            )
        return self._conclusions[indices]

    def _clause(self, draft: Draft, index: str, row: Place) -> Is | None:
        if not NUMBER.fullmatch(index) or abs(float(index)) >= len(draft.terms) + 1:
            message = f"'{draft.name}' has {len(draft.terms)} terms, so {index} names none"
            raise RuleFileError.at(row, message)
        number, hundredths = divmod(round(100 * abs(float(index))), 100)
        negation = ("not",) if index.startswith("-") else ()
        if self.by_fuzzylite and hundredths == 99:
            return Is(draft.name, ANY, negation)
        if not number:
            return None
        hedges = _HEDGES.get(hundredths, (hundredths / 10,))
        if self.by_fuzzylite and hundredths == 1:
            hedges = ("seldom",)
        elif hundredths and draft.is_weighted:  # Octave takes the root of the strength
            hedges = (10 / hundredths,)
        if negation and draft.is_weighted and not self.by_fuzzylite:
            raise RuleFileError.at(row, f"'{draft.name}' has no sets, so none can be negated")
        term = draft.terms[min(number, len(draft.terms)) - 1]
        return Is(draft.name, term.name, (*negation, *hedges))
