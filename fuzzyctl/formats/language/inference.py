"""The `inference`, `using` and `block` lines, and the operators' other names."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from fuzzyctl.errors import Problems
from fuzzyctl.formats.language.lexer import Token
from fuzzyctl.formats.language.parser import Setting
from fuzzyctl.fuzzy.operators import T_CONORMS, T_NORMS
from fuzzyctl.fuzzy.rulebase import INFERENCES, Block, Call, Inference, Name, Number
from fuzzyctl.fuzzy.validation import OPERATORS, samples_mistake

KINDS = {**INFERENCES, "tsukamoto": Inference("minimum", "maximum", "inverse", "sum")}

#: The field of `Inference` that each setting chooses.
_CONNECTIVES = {"and": "conjunction", "or": "disjunction"}
OUTPUT_SETTINGS = {
    name: name for name in ("implication", "aggregate", "defuzzify", "samples", "hedges", "merge")
}
SETTINGS = _CONNECTIVES | OUTPUT_SETTINGS
_BLOCK_SETTINGS = _CONNECTIVES | {name: name for name in ("implication", "activation")}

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


def read_inference(kind: Token, settings: list[Setting], problems: Problems) -> Inference:
    if kind.value.lower() not in KINDS:
        problems.unknown(kind.place, "inference", kind.value, KINDS)
    chosen = read_settings(settings, SETTINGS, problems)
    return replace(KINDS.get(kind.value.lower(), Inference()), **chosen)


def read_block(name: Token, settings: list[Setting], problems: Problems) -> Block | None:
    """None for a block that sets nothing, whose rules are like any others."""
    chosen = read_settings(settings, _BLOCK_SETTINGS, problems)
    activation = chosen.pop("activation", None)
    return Block(name.value, tuple(chosen.items()), activation) if settings else None


def read_settings(
    settings: list[Setting], fields: Mapping[str, str], problems: Problems
) -> dict[str, Any]:
    chosen: dict[str, Any] = {}
    for setting, formula in settings:
        field = fields.get(setting.value.lower())
        choice = _choice(field or "", formula)
        if field is None:
            problems.unknown(setting.place, "setting", setting.value, fields)
        elif field in OPERATORS and choice not in OPERATORS[field]:
            problems.unknown(formula.place, f"'{setting.value}' method", choice, OPERATORS[field])
        elif field == "samples" and (mistake := samples_mistake(choice)):
            problems.add(formula.place, mistake)
        elif field in chosen:
            problems.add(setting.place, f"'{setting.value}' is set twice")
        else:
            chosen[field] = choice
    return chosen


def _choice(field: str, formula: Any) -> Any:
    word = (formula.name if isinstance(formula, Name) else formula.place.text).lower()
    if field == "activation":
        return formula if isinstance(formula, Call) else Call(word, (), formula.place)
    if field == "samples" and isinstance(formula, Number) and formula.value.is_integer():
        return int(formula.value)
    return _ALIASES.get(field, {}).get(word, word)


def format_settings(settings: Iterable[tuple[str, Any]]) -> list[str]:
    words = {field: word for word, field in SETTINGS.items()}
    return [f"{words[field]}={choice}" for field, choice in settings]
