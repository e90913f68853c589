"""Writes .fis files, with only the shapes and rules that MATLAB reads."""

import math
import re
from collections.abc import Iterator, Sequence

from fuzzyctl.formats.foreign.exported_sets import as_trapezoid, spelt_shape
from fuzzyctl.formats.foreign.exporting import Export, identifiers
from fuzzyctl.formats.language.grids import one_conclusion_each
from fuzzyctl.formats.language.phrases import format_number
from fuzzyctl.fuzzy.model import FuzzyModel
from fuzzyctl.fuzzy.rulebase import And, Is, Number, Or, Rule, RuleBase, Term, Variable
from fuzzyctl.fuzzy.strengths import hedges_strength

_SECONDS_FOR_PROOF = 10
_NOT_IN_MATLAB = ("rampmf", "discretemf", "cosinemf", "spikemf", "concavemf")


def format_fis(base: RuleBase, dialect: str = "fuzzylite") -> str:
    """The usual dialect suits MATLAB too. "matlab" keeps the NOT of a conclusion as it stands."""
    export = Export(base, "fis", dialect)
    variables = [*export.inputs, *export.outputs]
    numbers = {v.name: {term.name: i + 1 for i, term in enumerate(v.terms)} for v in variables}
    rules = [
        _rule(export, index, part, numbers)
        for index, rule in enumerate(export.rules)
        for part in (one_conclusion_each(rule) if _repeats_an_output(rule) else [rule])
    ]
    lines = ["[System]", *_system(export, len(rules))]
    names = _names([variable.name for variable in variables])
    for role, group in (("Input", export.inputs), ("Output", export.outputs)):
        for number, variable in enumerate(group, start=1):
            lines += ["", f"[{role}{number}]", f"Name='{names[variable.name]}'"]
            lines += _variable(export, variable)
    return export.finished([*lines, "", "[Rules]", *rules])


def _repeats_an_output(rule: Rule) -> bool:
    """A row has room for one conclusion about each output."""
    return len({conclusion.variable for conclusion in rule.conclusions}) < len(rule.conclusions)


def _names(names: Sequence[str]) -> dict[str, str]:
    """As they are, unless quotes would break, or fuzzylite would take two for the same."""
    plain = identifiers(names)
    stripped = [re.sub(r"[^\w.]", "", name, flags=re.ASCII) for name in names]
    is_safe = len(set(stripped)) == len(names) and all(stripped)
    if is_safe and all(identifiers([s])[s] in (s, f"_{s}") for s in stripped):
        return {name: plain[name] if set(name) & set("'\"#%:,=[]") else name for name in names}
    return plain


def _system(export: Export, rules: int) -> Iterator[str]:
    blocks = {rule.block for rule in export.rules} or {None}
    inferences = {export.base.inference_of(block) for block in blocks}
    for block in filter(None, dict.fromkeys(rule.block for rule in export.rules)):
        if len(inferences) > 1 or block.activation or "implication" in dict(block.settings):
            export.refuse(f"block '{block.name}'", "all rules fire, and with the same operators")
    first, *others = [_methods(export, output) for output in export.outputs]
    for output, methods in zip(export.outputs[1:], others, strict=True):
        if methods != first:
            export.refuse(f"output '{output.name}'", "all outputs must have the same methods")
    inference = inferences.pop()
    yield from ("Name='controller'", first[0], "Version=2.0")
    yield from (f"NumInputs={len(export.inputs)}", f"NumOutputs={len(export.outputs)}")
    yield f"NumRules={rules}"
    yield f"AndMethod='{export.word('conjunction', inference.conjunction)}'"
    yield f"OrMethod='{export.word('disjunction', inference.disjunction)}'"
    yield from first[1:]


def _methods(export: Export, output: Variable) -> list[str]:
    inference, method = export.base.inference_of(output), export.method(output)
    what, (low, high) = f"output '{output.name}'", output.range or (0, 1)
    if inference.implication == "inverse":
        export.refuse(what, "MATLAB has no Tsukamoto method")
    if export.merges(output):
        export.refuse(what, "rules that share a singleton always add up there")
    if export.needs_clip(output):
        advice = "if it needs no clip, save it as .rules and put 'unbounded' under the output"
        export.refuse(what, f"MATLAB would not clip it to its range; {advice}")
    default = output.default
    if default == "previous" or not (
        default is None or math.isnan(default) or default == (low + high) / 2
    ):
        _require_no_gap(export, output)
    if low >= 0:  # MATLAB goes by absolute value
        method = method.replace("first", "smallest").replace("last", "largest")
    weighted = export.is_weighted(output)
    return [
        f"Type='{'sugeno' if weighted else 'mamdani'}'",
        f"ImpMethod='{'prod' if weighted else export.word('implication', inference.implication)}'",
        f"AggMethod='{'sum' if weighted else export.word('aggregate', inference.aggregate)}'",
        f"DefuzzMethod='{export.word('defuzzify', method)}'",
    ]


def _require_no_gap(export: Export, output: Variable) -> None:
    """A default that is never taken is no loss."""
    from fuzzyctl.checking import gaps, supports, surface

    what, reason = f"the default of '{output.name}'", "it is always the middle of the range"
    if not export.inputs:
        export.refuse(what, f"{reason}, and with no input no rule fires")
    model = surface.without_memory(FuzzyModel(export.base))
    space = surface.Surface(model, {}, _SECONDS_FOR_PROOF)
    coverage = gaps.Coverage(space, model, supports.Supports(model, space), output.name)
    for finding in coverage.findings():
        if finding.verdict != "proved":
            export.refuse(what, f"{reason}, and {finding.message}")


def _variable(export: Export, variable: Variable) -> Iterator[str]:
    yield f"Range={_list(variable.range or ())}"
    yield f"NumMFs={len(variable.terms)}"
    names = _names([term.name for term in variable.terms])
    # MATLAB wants the terms of an output to be all constant, or all linear.
    constant = all(isinstance(term.arguments[0], Number) for term in variable.terms)
    for number, term in enumerate(variable.terms, start=1):
        shape, numbers = _shape(export, variable, term)
        if constant and shape == "linear":
            shape, numbers = "constant", numbers[-1:]
        yield f"MF{number}='{names[term.name]}':'{shape}',{_list(numbers)}"


def _shape(export: Export, variable: Variable, term: Term) -> tuple[str, Sequence[float]]:
    if term.shape is None:
        row = export.linear(term)
        if row is None:
            export.refuse_term(variable, term, "a formula must be linear in the inputs")
        return "linear", row.tolist()
    spelt = spelt_shape(as_trapezoid(term, variable.range or (0, 1)) or term, "fis")
    if spelt is None or spelt[0] in _NOT_IN_MATLAB or term.height != 1:
        lack = f"such {term.shape} shape" if term.height == 1 else "heights"
        export.refuse_term(variable, term, f"MATLAB has no {lack}")
    return spelt


def _list(numbers: Sequence[float]) -> str:
    return f"[{' '.join(map(format_number, numbers))}]"


def _rule(export: Export, index: int, rule: Rule, numbers: dict[str, dict[str, int]]) -> str:
    premise = rule.premise
    operands = premise.operands if isinstance(premise, And | Or) else [premise]
    concluded = [Is(c.variable, str(c.value), c.hedges) for c in rule.conclusions]
    found: dict[str, int] = {}
    for clause in [*operands, *concluded]:
        if not isinstance(clause, Is):
            export.refuse_rule(index, "a premise has either AND or OR")
        if clause.concluded or clause.variable in found:
            export.refuse_rule(index, "a rule names each variable once, and tests only inputs")
        if clause.hedges not in ((), ("not",)):
            export.refuse_rule(index, "MATLAB has no hedges")
        number = numbers[clause.variable][clause.term]
        found[clause.variable] = -number if clause.hedges else number
    if any(hedges_strength(export.base, conclusion) for conclusion in rule.conclusions):
        export.refuse_rule(index, "NOT there would change the set, not the strength")
    weight = rule.weight.value if isinstance(rule.weight, Number) else 1
    if weight > 1:
        export.refuse_rule(index, "a weight is at most 1")
    inputs, outputs = (
        " ".join(str(found.get(variable.name, 0)) for variable in group)
        for group in (export.inputs, export.outputs)
    )
    return f"{inputs}, {outputs} ({format_number(weight)}) : {2 if isinstance(premise, Or) else 1}"
