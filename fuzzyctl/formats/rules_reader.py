"""Reads the rule language into a `RuleBase`."""

import os

from fuzzyctl.errors import FuzzyctlError, Problems, RuleFileError, Source
from fuzzyctl.formats.files import check_size, read_text
from fuzzyctl.formats.rules_declarations import Declarations
from fuzzyctl.formats.rules_lexer import Statement, statements
from fuzzyctl.formats.rules_names import Names
from fuzzyctl.formats.rules_parser import parse
from fuzzyctl.formats.rules_tables import TableReader, count_rules
from fuzzyctl.fuzzy.rulebase import Conclusion, Inference, Rule, RuleBase
from fuzzyctl.fuzzy.validation import validate

MOST_RULES = 250_000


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
    for statement in ruling:
        try:
            if statement.kind == "table":
                rules += TableReader(statement, variables, declared.names, problems).rules()
            else:
                rules.append(_rule(statement, declared.names))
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
    for statement in statements(source):
        (ruling if statement.kind in ("if", "table") else declaring).append(statement)
        if len(ruling) > MOST_RULES:
            raise _too_many(statement)
    total = 0
    for statement in ruling:
        for count in count_rules(statement) if statement.kind == "table" else [1]:
            total += count
            if total > MOST_RULES:
                raise _too_many(statement)
    return declaring, ruling


def _too_many(statement: Statement) -> RuleFileError:
    return RuleFileError.at(
        statement.place, f"there are more rules than the limit of {MOST_RULES:,}"
    )


def _rule(statement: Statement, names: Names) -> Rule:
    premise, conclusions, weight = parse("rule", statement.body, names.read_clause)
    resolved = [
        conclusion
        if isinstance(conclusion.value, str)
        else Conclusion(
            names.variables.declared(conclusion.variable, statement.place),
            names.formula(conclusion.value),
        )
        for conclusion in conclusions
    ]
    return Rule(premise, tuple(resolved), weight and names.formula(weight), statement.place)
