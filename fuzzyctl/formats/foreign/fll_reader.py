"""Reads fuzzylite's language, FLL."""

import math
import os
import re

from fuzzyctl.errors import Place, RuleFileError, hint
from fuzzyctl.formats.foreign.imported_terms import formula_term, shaped_term
from fuzzyctl.formats.foreign.imported_variables import Draft, distinct
from fuzzyctl.formats.foreign.importing import (
    BlockDraft,
    Import,
    end_of,
    entries_of,
    operator,
    read_source,
)
from fuzzyctl.formats.foreign.sentences import NUMBER, PLAIN_RULE, Sentence, Words, plain_rule
from fuzzyctl.formats.foreign.vocabulary import COMPARISONS
from fuzzyctl.fuzzy.rulebase import Call, Number, Rule, RuleBase
from fuzzyctl.fuzzy.shapes import SHAPES

_ENTRY = re.compile(r"\s*+(([^:#\r\n]*+)(?::[^\S\r\n]*+([^#\r\n]*+))?)[^\r\n]*+")
_WORD = re.compile(r"\s*([()]|[^\s()]*)")
_RULE = re.compile(r"[\r\n][ \t]*+(rule)[ \t]*+:", re.IGNORECASE)
_PLAIN_RULE = re.compile(PLAIN_RULE, re.IGNORECASE)
_PLAIN_TERM = re.compile(rf"(\w++) (?!(?i:function) )(\w++)((?: {NUMBER.pattern})++)")
_SECTIONS = ("Engine", "InputVariable", "OutputVariable", "RuleBlock")
_INPUT_KEYS = ("description", "enabled", "range", "lock-range", "term")
_KEYS = {
    "engine": ("description",),
    "inputvariable": _INPUT_KEYS,
    "outputvariable": (*_INPUT_KEYS, "aggregation", "defuzzifier", "default", "lock-previous"),
    "ruleblock": (
        *("description", "enabled", "conjunction", "disjunction"),
        *("implication", "activation", "rule"),
    ),
}
_OLD_KEYS = {"accumulation": "aggregation", "lock-valid": "lock-previous"}
_ACTIVATIONS = ("GENERAL", "FIRST", "LAST", "HIGHEST", "LOWEST", "THRESHOLD", "PROPORTIONAL")

Entries = list[tuple[str, Place]]


def read_fll(path: str | os.PathLike[str]) -> RuleBase:
    source = read_source(path, _RULE)
    found = Import(source, hedges="strength", merge="terms")
    sections: list[tuple[str, Place, Entries]] = []
    valid: tuple[str, ...] = ()
    for line, key, value in entries_of(source, _ENTRY):
        key = _OLD_KEYS.get(key, key)
        if value is None:
            found.problems.add(line, "expected 'key: value'")
        elif key in valid:
            sections[-1][2].append((key, value))
        elif key in _KEYS:
            valid = _KEYS[key]
            sections.append((key, value, []))
        else:
            advice = hint(key, [*valid, *_SECTIONS])
            found.problems.add(line, f"unknown key '{key[:40]}' here; {advice}")
    for kind, name, entries in sections:
        if kind == "ruleblock":
            _read_block(found, name, entries)
        elif kind != "engine":
            _read_variable(found, kind, name, entries)
    if all(kind != "ruleblock" for kind, _, _ in sections):
        found.problems.add(end_of(source), "the file ends before any RuleBlock")
    return found.rule_base()


def _read_variable(found: Import, kind: str, name: Place, entries: Entries) -> None:
    draft = Draft(name.text, "input" if kind == "inputvariable" else "output", name)
    for key, value in entries:
        with found.problems:
            if key == "term" and (plain := _PLAIN_TERM.fullmatch(value.text)):  # as most are
                numbers = list(map(float, plain[3].split()))
                draft.terms.append(shaped_term(plain[1], plain[2], numbers, value, "fll"))
            else:
                _read_property(draft, key, value)
    draft.terms = distinct(draft.terms, keep_last=True)  # as pyfuzzylite does
    named = {key: value.text for key, value in entries if value.text.lower() not in ("", "none")}
    needed = ["defuzzifier"] + ["aggregation"] * (not draft.is_weighted)
    if draft.role == "output" and (missing := [key for key in needed if key not in named]):
        found.problems.add(name, f"output '{draft.name}' names no {missing[0]}")
    if "Sugeno" in named.get("defuzzifier", "") and any(t.shape in SHAPES for t in draft.terms):
        found.problems.add(name, f"'{draft.name}' has sets, which TakagiSugeno cannot average")
    found.drafts.append(draft)


def _read_property(draft: Draft, key: str, value: Place) -> None:
    words = Words(value, _WORD)
    match key:
        case "description":
            return
        case "enabled":
            draft.enabled = _boolean(words)
        case "lock-range":
            draft.locked = _boolean(words)
        case "lock-previous":
            draft.holds = _boolean(words)
        case "range":
            draft.range = words.number(), words.number()
        case "default":
            draft.default = math.nan if words.accept("NONE") else words.number()
        case "aggregation" | "defuzzifier" if words.accept("NONE") or not words.next:
            pass
        case "aggregation":
            draft.aggregate = operator("aggregate", words.name(), value, "fll")
        case "defuzzifier":
            draft.method = operator("defuzzify", words.name(), value, "fll")
            if not words.accept("AUTOMATIC", "TAKAGISUGENO", "TSUKAMOTO"):
                words.numbers()  # how finely to sample, which an exact result does not need
        case "term":
            name, shape = words.name(), words.name()
            if shape.lower() == "function":
                draft.terms.append(formula_term(name, words.place.through(value), value))
                return
            numbers = words.numbers()
            _finish(words, "a number")
            draft.terms.append(shaped_term(name, shape, numbers, value, "fll"))
    _finish(words)


def _read_block(found: Import, name: Place, entries: Entries) -> None:
    block, enabled = BlockDraft(name.text, name), True
    for key, value in entries:
        if key in ("rule", "description"):
            continue
        words = Words(value, _WORD)
        with found.problems:
            if key == "enabled":
                enabled = _boolean(words)
            elif key == "activation" and words.next in ("MINIMUM", "ALGEBRAICPRODUCT"):  # until 6.0
                block.operators["implication"] = operator("implication", words.name(), value, "fll")
            elif key == "activation":
                block.activation = _activation(words, value)
            elif words.next and not words.accept("NONE"):
                block.operators[key] = operator(key, words.name(), value, "fll")
            _finish(words)
    for rule in (value for key, value in entries if key == "rule"):
        plain = _PLAIN_RULE.fullmatch(rule.source.text, rule.start, rule.end)
        if plain and "conjunction" in block.operators:
            block.rules.append(plain_rule(rule.source, plain))
        else:
            with found.problems:
                block.rules += _rules(Words(rule, _WORD), block)
    if enabled:
        found.blocks.append(block)


def _rules(words: Words, block: BlockDraft) -> list[Rule]:
    sentence = Sentence(words)
    for word in sorted(sentence.connectives):
        if (key := "conjunction" if word == "AND" else "disjunction") not in block.operators:
            raise RuleFileError.at(sentence.place.find(word), f"this rule's block names no {key}")
    if sentence.has_bare_variable:
        raise RuleFileError.at(sentence.place, "expected 'is' and a term after each variable")
    _finish(words)
    return sentence.rules


def _activation(words: Words, place: Place) -> Call | None:
    method = words.expect(*_ACTIVATIONS, "NONE").lower() if words.next else "none"
    if method == "threshold":
        method = COMPARISONS[words.expect(*COMPARISONS)]
    usual = {"first": [1.0, 0.0], "last": [1.0, 0.0], "highest": [1.0], "lowest": [1.0]}
    numbers = words.numbers() or usual.get(method, [])
    if method in ("general", "none"):
        return None
    return Call(method, tuple(map(Number, numbers)), place)


def _boolean(words: Words) -> bool:
    return words.expect("TRUE", "FALSE") == "TRUE"


def _finish(words: Words, wanted: str = "nothing more") -> None:
    if words.next:
        raise words.unexpected(wanted)
