"""The `inference` line: its words, and the other names by which the operators are known."""

from dataclasses import replace

from fuzzyctl.errors import Problems
from fuzzyctl.formats.rules_lexer import Token
from fuzzyctl.fuzzy.operators import T_CONORMS, T_NORMS
from fuzzyctl.fuzzy.rulebase import INFERENCES, Inference
from fuzzyctl.fuzzy.validation import OPERATORS

#: The field of `Inference` that each setting chooses.
SETTINGS = {
    "and": "conjunction",
    "or": "disjunction",
    "implication": "implication",
    "aggregate": "aggregate",
    "defuzzify": "defuzzify",
}

_FAMILIES = [name for name in T_NORMS if name in T_CONORMS]
_T_NORM_ALIASES = {
    "min": "minimum",
    "prod": "product",
    "algebraic_product": "product",
    "łukasiewicz": "lukasiewicz",
    "bounded_difference": "lukasiewicz",
    **{f"{family}_product": family for family in _FAMILIES},
}
_T_CONORM_ALIASES = {
    "max": "maximum",
    "probor": "probabilistic_sum",
    "algebraic_sum": "probabilistic_sum",
    "łukasiewicz": "lukasiewicz",
    "bounded_sum": "lukasiewicz",
    **{f"{family}_sum": family for family in _FAMILIES},
}
_ALIASES = {
    "conjunction": _T_NORM_ALIASES,
    "disjunction": _T_CONORM_ALIASES,
    "implication": _T_NORM_ALIASES,
    "aggregate": _T_CONORM_ALIASES,
    "defuzzify": {"cog": "centroid", "mom": "mean_of_maxima"},
}


def read_inference(kind: Token, settings: list[list[Token]], problems: Problems) -> Inference:
    if kind.value.lower() not in INFERENCES:
        problems.unknown(kind.place, "inference", kind.value, INFERENCES)
    chosen: dict[str, str] = {}
    for setting, choice in settings:
        field = SETTINGS.get(setting.value.lower())
        if field is None:
            problems.unknown(setting.place, "setting", setting.value, SETTINGS)
            continue
        method = _ALIASES[field].get(choice.value.lower(), choice.value.lower())
        if method not in OPERATORS[field]:
            problems.unknown(choice.place, f"'{setting.value}' method", method, OPERATORS[field])
        elif field in chosen:
            problems.add(setting.place, f"'{setting.value}' is set twice")
        else:
            chosen[field] = method
    return replace(INFERENCES.get(kind.value.lower(), Inference()), **chosen)
