"""The grammar of the rule language, by recursive descent. Names are left as they were typed.

A `Parser` reads what follows a statement's keyword, or one cell of a table. Each method's
docstring shows what it takes: [ ] is optional, and { } repeats.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from fuzzyctl.errors import Place, RuleFileError
from fuzzyctl.formats.language.lexer import MOST_NESTING, RESERVED, Token, tokens, too_deep
from fuzzyctl.fuzzy.rulebase import (
    And,
    Call,
    Conclusion,
    Expression,
    Is,
    Name,
    Not,
    Number,
    Or,
    Premise,
)

T = TypeVar("T")
Setting = tuple[Token, Expression]
Range = tuple[Expression, Expression]
ClauseReader = Callable[[Place], Is | Not]
Labels = list[list[Token]]

#: The function of the call that stands for `(x, degree)`, until `points` takes it apart.
PAIR = ","
_RANGE = "write a range as [low, high]"
_CLAUSE = "a clause such as 'speed IS high'"


def parse(
    read: Callable[["Parser"], T], place: Place, read_clause: ClauseReader | None = None
) -> T:
    """What a method of `Parser` makes of all the text in a place."""
    return Parser(place, read_clause).whole(read)


def call(function: str, *arguments: Any) -> Call:
    return Call(function, arguments, arguments[0].place.through(arguments[-1].place))


class Parser:
    """In a rule, AND, OR, NOT, THEN and WITH are no names, and `read_clause` makes the clauses."""

    def __init__(self, place: Place, read_clause: ClauseReader | None = None) -> None:
        self._place, self._read_clause = place, read_clause
        self._tokens = tokens(place, in_rule=read_clause is not None)
        self.next = next(self._tokens)
        self._taken = 0

    def whole(self, read: Callable[[Any], T]) -> T:
        try:
            result = read(self)
        except RecursionError:
            raise too_deep(self.next.place) from None
        self._expect("END", "nothing more")
        if self._taken > MOST_NESTING and _nesting(result) > MOST_NESTING:
            raise too_deep(self._place)
        return result

    def variable(self) -> tuple[Token, Range | None, Token | None, list[Token]]:
        """NAME ["[" [range] "]" [UNIT]] [":" [NAME {"," NAME} [","]]]"""
        name, span, unit, terms = self._name(), None, None, []
        if self.accept("["):
            span = None if self.accept("]") else self._range()
            unit = self.accept("UNIT")
        elif self.next.type not in (":", "END"):
            raise self._unexpected("'[' or ':'", _RANGE)
        separator = ":"
        while self.accept(separator) and self.next.type != "END":
            terms.append(self._name())
            separator = ","
        return name, span, unit, terms

    def parameter(self) -> tuple[Token, Expression, Range | None]:
        """setting ["[" range "]"]"""
        return *self.setting(), self._range() if self.accept("[") else None

    def _range(self) -> Range:
        low = self.formula()
        self._expect(",", advice=_RANGE)
        high = self.formula()
        self._expect("]", advice=_RANGE)
        return low, high

    def named_settings(self) -> tuple[Token, list[Setting]]:
        """NAME ["(" settings ")"]"""
        name, settings = self._name(), []
        if self.accept("("):
            settings = self.settings()
            self._expect(")", "',' or ')'")
        return name, settings

    def settings(self) -> list[Setting]:
        return self._several(self.setting, ",")

    def setting(self) -> Setting:
        """NAME "=" formula"""
        name = self._name()
        self._expect("=")
        return name, self.formula()

    def rule(self) -> tuple[Premise, list[Conclusion], Expression | None]:
        """premise THEN consequent"""
        premise = self._premise()
        self._expect("then", "AND, OR or THEN")
        return premise, *self.consequent()

    def consequent(self) -> tuple[list[Conclusion], Expression | None]:
        """conclusion {(AND | ",") conclusion} [WITH formula]"""
        return self._several(self._conclusion, "and", ","), self._weight()

    def _premise(self) -> Premise:
        """operand {(AND | OR) operand}"""
        runs = self._several(lambda: self._several(self._operand, "and"), "or")
        return either_of(runs)

    def _operand(self) -> Premise:
        """CLAUSE | NOT operand | "(" premise ")"."""
        if self.accept("not"):
            return Not(self._operand())
        if not self.accept("("):
            return self._clause()
        premise = self._premise()
        self._expect(")", "AND, OR or ')'")
        return premise

    def _clause(self) -> Is | Not:
        assert self._read_clause
        return self._read_clause(self._expect("CLAUSE", _CLAUSE).place)

    def _conclusion(self) -> Conclusion:
        """CLAUSE | setting | "(" conclusion ")"."""
        if self.accept("("):
            conclusion = self._conclusion()
            self._expect(")")
            return conclusion
        if self.next.type == "NAME":
            name, formula = self.setting()
            return Conclusion(name.value, formula)
        place = self.next.place
        match self._clause():
            case Is(variable, term, hedges, concluded=False):
                return Conclusion(variable, term, hedges)
            case Not(Is(variable, term, hedges, concluded=False)):
                return Conclusion(variable, term, ("not", *hedges))
        raise RuleFileError.at(place, "'concluded' belongs in a premise")

    def _weight(self) -> Expression | None:
        return self.formula() if self.accept("with") else None

    def table(self) -> Token:
        """NAME [":"]"""
        name = self._name()
        self.accept(":")
        return name

    def heading(self) -> tuple[Labels, Labels]:
        r"""[labels] ["\" labels]"""
        down = self._several(self._label, ",") if self.next.type == "NAME" else []
        return down, self._several(self._label, ",") if self.accept("\\") else []

    def _label(self) -> list[Token]:
        words = [self._name()]
        while word := self.accept("NAME"):
            words.append(word)
        return words

    def cell(self) -> tuple[Expression, Expression | None]:
        """formula [WITH formula]"""
        return self.formula(), self._weight()

    def formula(self) -> Expression:
        """product {("+" | "-") product}"""
        first, rest = self.product(), []
        while sign := self.accept("+", "-"):
            rest.append((sign.type, self.product()))
        if len(rest) < 2:
            return call(rest[0][0], first, rest[0][1]) if rest else first
        return call("+", first, *[x if sign == "+" else call("negative", x) for sign, x in rest])

    def product(self) -> Expression:
        """signed {("*" | "/") signed}"""
        return self.factors(self.signed())

    def factors(self, result: Expression) -> Expression:
        while (operator := self.next.type) in ("*", "/"):
            self.accept(operator)
            result = call(operator, result, *self._several(self.signed, operator))
        return result

    def signed(self) -> Expression:
        """("+" | "-") signed | atom ["^" signed]"""
        if not (sign := self.accept("+", "-")):
            base = self.atom()
            return call("^", base, self.signed()) if self.accept("^") else base
        is_enclosed = self.next.type == "("
        operand = self.signed()
        assert operand.place
        place = sign.place.through(operand.place)
        if sign.type == "+":
            return replace(operand, place=place)
        if isinstance(operand, Number) and not is_enclosed:
            return Number(-operand.value, place)
        return Call("negative", (operand,), place)

    def atom(self) -> Expression:
        """NUMBER | NAME | NAME "(" [formulas] ")" | "(" formula ["," formula] ")"."""
        if not (first := self.accept("NUMBER", "NAME", "(")):
            raise self._unexpected("a number or a formula")
        if first.type == "NUMBER":
            return Number(first.value, first.place)
        if first.type == "(":
            inner = self.formula()
            pair = Call(PAIR, (inner, self.formula())) if self.accept(",") else None
            return replace(pair or inner, place=first.place.through(self._expect(")").place))
        if not self.accept("("):
            return Name(first.value, first.place)
        arguments = []
        while self.next.type != ")":
            arguments.append(self.formula())
            if not self.accept(","):
                break
        last = self._expect(")", "',' or ')'")
        return Call(first.value.lower(), tuple(arguments), first.place.through(last.place))

    def accept(self, *types: str) -> Token | None:
        token = self.next
        if token.type not in types:
            return None
        self.next = next(self._tokens, token)
        self._taken += 1
        return token

    def _expect(self, kind: str, wanted: str = "", advice: str = "") -> Token:
        if token := self.accept(kind):
            return token
        raise self._unexpected(wanted or f"'{kind}'", advice)

    def _name(self) -> Token:
        return self._expect("NAME", "a name")

    def _several(self, read: Callable[[], T], *separators: str) -> list[T]:
        items = [read()]
        while self.accept(*separators):
            items.append(read())
        return items

    def _unexpected(self, wanted: str, advice: str = "") -> RuleFileError:
        kind, _, place = self.next
        if kind in ('"', "“"):
            return RuleFileError.at(place, "this quotation mark is never closed")
        if kind in RESERVED and wanted.startswith("a "):
            advice = f'as a name, write "{place.text}" in quotes'
        found = " here" if kind == "END" else f", not {place.text[:40]!r}"
        return RuleFileError.at(place, f"expected {wanted}{found}" + (advice and f"; {advice}"))


def either_of(runs: list[list[Premise]]) -> Premise:
    """The OR of runs, each of which is joined by AND."""
    operands = [And(tuple(run)) if len(run) > 1 else run[0] for run in runs]
    return Or(tuple(operands)) if len(operands) > 1 else operands[0]


def _nesting(tree: Any) -> int:
    """How many operators lie one within another, below the outermost. It does not recurse."""
    deepest, pending = 0, [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        match node:
            case And(inner) | Or(inner) | Call(_, inner):
                deepest = max(deepest, depth)
                pending += [(child, depth + 1) for child in inner]
            case Not(operand):
                deepest = max(deepest, depth + 1)
                pending.append((operand, depth + 1))
            case Conclusion(_, value):
                pending.append((value, depth))
            case list() | tuple() if not isinstance(node, Token):
                pending += [(child, depth) for child in node]
    return deepest
