"""Reads the rule language into a `RuleBase`."""

import os
import re
from dataclasses import replace

from fuzzyctl.errors import MOST_PROBLEMS, FuzzyctlError, Place, Problems, RuleFileError, Source
from fuzzyctl.formats.files import check_size, read_text
from fuzzyctl.formats.language.declarations import Declarations
from fuzzyctl.formats.language.inference import read_block
from fuzzyctl.formats.language.lexer import Statement, statements
from fuzzyctl.formats.language.names import Names
from fuzzyctl.formats.language.parser import Parser, parse
from fuzzyctl.formats.language.tables import TableReader, count_rules
from fuzzyctl.fuzzy.rulebase import And, Block, Conclusion, Inference, Premise, Rule, RuleBase
from fuzzyctl.fuzzy.validation import validate

MOST_RULES = 250_000

_AND = re.compile(r"\sand\s", re.IGNORECASE | re.ASCII)
_THEN = re.compile(r"\sthen\s", re.IGNORECASE | re.ASCII)


def read_rules(path: str | os.PathLike[str]) -> RuleBase:
    return parse_rules(read_text(path), str(path))


def parse_rules(text: str, name: str = "<text>") -> RuleBase:
    """The rule base that a text describes. `name` is what messages call the text."""
    if not isinstance(text, str):
        raise FuzzyctlError(f"expected the text of a rule file, not {type(text).__name__}")
    check_size(name, len(text))
    source, problems = Source(name, text), Problems()
    declaring, ruling = _sorted_statements(source)
    declared = Declarations(declaring, problems)
    variables = {variable.name: variable for variable in declared.variables}
    rules: list[Rule] = []
    block, sentences = None, _SentenceReader(declared.names)
    for statement in ruling:
        try:
            if statement.kind == "block":
                title, settings = parse(Parser.named_settings, statement.body)
                block = read_block(title, settings, problems)
            elif statement.kind == "table":
                cells = TableReader(statement, variables, declared.names, problems).rules()
                rules += (replace(rule, block=block) for rule in cells) if block else cells
            else:
                rules.append(sentences.rule(statement, block))
        except RuleFileError as error:
            problems.include(error)
    inference = declared.inference or Inference()
    base = RuleBase(declared.variables, tuple(rules), tuple(declared.parameters), inference, source)
    validate(base, problems)
    return base


def _sorted_statements(source: Source) -> tuple[list[Statement], list[Statement]]:
    """The declarations, and the rules and tables, which are counted before any is parsed."""
    declaring: list[Statement] = []
    ruling: list[Statement] = []
    unknown = 0
    for statement in statements(source):
        (ruling if statement.kind in ("if", "table", "block") else declaring).append(statement)
        if len(ruling) > MOST_RULES:
            raise too_many_rules(statement.place)
        unknown += statement.kind == "unknown"
        if unknown > MOST_PROBLEMS:
            break  # enough to end the reading of what is probably another kind of file
    total = 0
    for statement in ruling:
        for count in count_rules(statement) if statement.kind == "table" else [1]:
            total += count
            if total > MOST_RULES:
                raise too_many_rules(statement.place)
    return declaring, ruling


def too_many_rules(place: Place) -> RuleFileError:
    return RuleFileError.at(place, f"there are more rules than the limit of {MOST_RULES:,}")


class _SentenceReader:
    """Most rules of a large file only join phrases that came before, and so need no parsing."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self._conclusions: dict[str, tuple[Conclusion, ...]] = {}

    def rule(self, statement: Statement, block: Block | None) -> Rule:
        names, body, place = self.names, statement.body, statement.place
        halves = _THEN.split(body.text, maxsplit=1)
        known = [
            names.clauses_read.get(part) or names.plain_clause(part)
            for part in map(str.strip, _AND.split(halves[0]))
        ]
        clauses = tuple(filter(None, known))
        premise: Premise
        if len(halves) == 2 and len(clauses) == len(known):
            premise = And(clauses) if len(clauses) > 1 else clauses[0]
            if halves[1] not in self._conclusions and (plain := names.plain_clause(halves[1])):
                self._conclusions[halves[1]] = (Conclusion(plain.variable, plain.term),)
            if conclusions := self._conclusions.get(halves[1]):
                return Rule(premise, conclusions, None, place, block)
            rest = Place(body.source, body.end - len(halves[1]), body.end)
            stated, weight = parse(Parser.consequent, rest, names.read_clause)
            conclusions = tuple(names.conclusion(each, place) for each in stated)
            # A formula is never shared, since tuning patches each at its own place.
            if weight is None and all(isinstance(each.value, str) for each in conclusions):
                self._conclusions[halves[1]] = conclusions
        else:
            premise, stated, weight = parse(Parser.rule, body, names.read_clause)
            conclusions = tuple(names.conclusion(each, place) for each in stated)
        return Rule(premise, conclusions, weight and names.formula(weight), place, block)
