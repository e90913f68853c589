"""Names for learnt terms, which run from low to high."""

from dataclasses import replace

from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.rulebase import And, Is, RuleBase, clauses

_NAMES = {
    1: ["any"],
    2: ["low", "high"],
    3: ["low", "medium", "high"],
    4: ["very_low", "low", "high", "very_high"],
    5: ["very_low", "low", "medium", "high", "very_high"],
}


def term_names(count: int) -> list[str]:
    return _NAMES.get(count) or [f"level{index + 1}" for index in range(count)]


def with_terms_in_order(base: RuleBase) -> RuleBase:
    """Deals out the names of scattered terms afresh, from the lowest centre to the highest."""
    renamed: dict[Is, Is] = {}
    variables = []
    for variable in base.variables:
        ranked = sorted(variable.terms, key=lambda term: evaluate(term.arguments[0], {}))
        pairs = list(zip(ranked, [term.name for term in variable.terms], strict=True))
        renamed |= {Is(variable.name, term.name): Is(variable.name, name) for term, name in pairs}
        variables.append(replace(variable, terms=tuple(replace(t, name=n) for t, n in pairs)))
    premises = [all_of([renamed[each] for each in clauses(rule.premise)]) for rule in base.rules]
    rules = tuple(replace(r, premise=p) for r, p in zip(base.rules, premises, strict=True))
    return replace(base, variables=tuple(variables), rules=rules)


def all_of(tests: list[Is]) -> Is | And:
    return And(tuple(tests)) if len(tests) > 1 else tests[0]
