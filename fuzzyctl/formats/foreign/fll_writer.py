"""Writes fuzzylite's language, FLL."""

from collections.abc import Iterator

from fuzzyctl.formats.foreign.exported_formulas import decimal
from fuzzyctl.formats.foreign.exported_text import Printer
from fuzzyctl.formats.foreign.exporting import Export
from fuzzyctl.formats.foreign.vocabulary import COMPARISONS
from fuzzyctl.fuzzy.rulebase import Call, Number, RuleBase, Variable

_RESOLUTION = 10_000  # fuzzylite samples; this many brings it near to the exact value


def format_fll(base: RuleBase) -> str:
    export = Export(base, "fll")
    printer, lines = Printer(export), ["Engine: controller"]
    for variable in [*export.inputs, *export.outputs]:
        lines.append(f"{variable.role.title()}Variable: {printer.names[variable.name]}")
        lines += [f"  {line}" for line in _variable(printer, variable)]
    for number, block in enumerate(printer.blocks(list(enumerate(export.rules))), start=1):
        keys = ("conjunction", "disjunction", "implication")
        lines += [f"RuleBlock: block{number}", "  enabled: true"]
        lines += [f"  {key}: {word}" for key, word in zip(keys, block.operators, strict=True)]
        lines.append(f"  activation: {_activation(block.activation)}")
        lines += [f"  rule: {rule}" for rule in block.rules]
    return export.finished(lines + ([] if export.rules else ["RuleBlock: empty"]))


def _variable(printer: Printer, variable: Variable) -> Iterator[str]:
    export, is_input = printer.export, variable.role == "input"
    locked = not variable.unbounded if is_input else export.locks(variable)
    yield "enabled: true"
    yield f"range: {' '.join(map(decimal, variable.range or ()))}"
    yield f"lock-range: {str(locked).lower()}"
    if not is_input:
        weighted = export.is_weighted(variable)
        aggregate = export.base.inference_of(variable).aggregate
        method = export.word("defuzzify", export.method(variable))
        adds = weighted and aggregate == "sum"
        yield f"aggregation: {'none' if adds else export.word('aggregate', aggregate)}"
        yield f"defuzzifier: {method} {'Automatic' if weighted else _RESOLUTION}"
        yield f"default: {decimal(export.default(variable))}"
        yield f"lock-previous: {str(variable.default == 'previous').lower()}"
    for term in variable.terms:
        yield f"term: {printer.terms[variable.name][term.name]} {printer.term(variable, term)}"


def _activation(call: Call | None) -> str:
    if call is None:
        return "General"
    signs = {ours: f"Threshold {sign}" for sign, ours in COMPARISONS.items()}
    numbers = [decimal(x.value) for x in call.arguments if isinstance(x, Number)]
    return " ".join([signs.get(call.function, call.function.title()), *numbers])
