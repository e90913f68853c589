"""Turns names as they were typed into names as they were declared."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from fuzzyctl.errors import Place, RuleFileError, hint
from fuzzyctl.formats.language.lexer import NUMBER, RESERVED, WORD, names_in
from fuzzyctl.formats.language.parser import PAIR
from fuzzyctl.fuzzy.formulas import CONSTANTS
from fuzzyctl.fuzzy.operators import HEDGES
from fuzzyctl.fuzzy.rulebase import Call, Conclusion, Expression, Is, Name, Not, Variable

_POWER = re.compile(rf"\^({NUMBER})\Z")
_PLAIN_CLAUSE = re.compile(rf"({WORD}) (?:IS|is) ({WORD})")


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class Spellings:
    """Declared names. Letter case counts only between those that differ in nothing else."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._by_folded: dict[str, dict[str, None]] = {}
        for name in names:
            self.add(name)

    def add(self, name: str) -> None:
        self._by_folded.setdefault(fold(name), {})[name] = None

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._by_folded

    def declared(self, name: str, place: Place | None) -> str:
        """The declared spelling. An unknown name comes back as it is, for validation to report."""
        spellings = self._by_folded.get(fold(name), {})
        if name in spellings or len(spellings) < 2:
            return name if name in spellings else next(iter(spellings), name)
        choices = " or ".join(f"'{spelling}'" for spelling in spellings)
        raise RuleFileError.at(place, f"'{name}' could be {choices}; match the letter case")


class Names:
    """The names of one file: its variables and parameters, and the terms of each variable."""

    def __init__(self, variables: Sequence[Variable], parameters: Iterable[str]) -> None:
        self.variables = Spellings(variable.name for variable in variables)
        self.terms = {v.name: Spellings(term.name for term in v.terms) for v in variables}
        self.values = Spellings([*self.terms, *parameters])
        self.clauses_read: dict[str, Is | Not] = {}
        self._declared = {(v.name, term.name) for v in variables for term in v.terms}

    def formula(self, expression: Expression, *, declares_inputs: bool = False) -> Expression:
        if isinstance(expression, Name):
            name = expression.name
            if name not in self.values and name.lower() in CONSTANTS:
                name = name.lower()
            elif name not in self.values and declares_inputs:
                self.values.add(name)
            return Name(self.values.declared(name, expression.place), expression.place)
        if isinstance(expression, Call):
            if expression.function == PAIR:
                message = "a pair belongs only in points(...); a decimal is written with a point"
                raise RuleFileError.at(expression.place, message)
            inner = [self.formula(x, declares_inputs=declares_inputs) for x in expression.arguments]
            return Call(expression.function, tuple(inner), expression.place)
        return expression

    def conclusion(self, stated: Conclusion, place: Place) -> Conclusion:
        """`y = low` means `y IS low`, if `low` is a term of `y` and nothing else."""
        if isinstance(stated.value, str):
            return stated
        variable, value = (
            self.variables.declared(stated.variable, place),
            self.formula(stated.value),
        )
        terms = self.terms.get(variable, Spellings())
        if isinstance(value, Name) and value.name in terms and not self.is_value(value.name):
            return Conclusion(variable, terms.declared(value.name, value.place))
        return Conclusion(variable, value)

    def is_value(self, name: str) -> bool:
        return name in self.values or name.lower() in CONSTANTS

    def plain_clause(self, text: str) -> Is | None:
        """The clause, if it is `variable IS term` as they were declared, which needs no parser."""
        if not (match := _PLAIN_CLAUSE.fullmatch(text)):
            return None
        variable, term = names = match.groups()
        if names not in self._declared or variable.lower() in RESERVED or term.lower() in RESERVED:
            return None
        clause = self.clauses_read[text] = Is(variable, term)
        return clause

    def read_clause(self, place: Place) -> Is | Not:
        """The clause in a place. Rules share their clauses, which is quicker and smaller."""
        text = place.text
        if (clause := self.clauses_read.get(text)) is None:
            named, *power = _POWER.split(text)[:2]
            variable, _, *words = names_in(named)
            powers = [float(number.replace("−", "-")) for number in power]
            clause = self.clauses_read[text] = self.clause(variable, words, place, powers)
        return clause

    def clause(
        self, variable: str, words: Sequence[str], place: Place, powers: Sequence[float] = ()
    ) -> Is | Not:
        """`variable IS words`: perhaps NOT, any hedges, perhaps `concluded`, then a term."""
        if not words:
            message = f"expected the name of a term after '{place.text}'"
            raise RuleFileError.at(place, f"{message}; to conclude a number, use '=' for IS")
        negated = len(words) > 1 and words[0].lower() == "not"
        *hedges, term = words[negated:]
        concluded = bool(hedges) and hedges[-1].lower() == "concluded"
        hedges = hedges[:-1] if concluded else hedges
        for hedge in hedges:
            if hedge.lower() not in HEDGES:
                raise RuleFileError.at(place.find(hedge), _not_a_hedge(hedge, words))
        variable = self.variables.declared(variable, place)
        if variable in self.terms:
            term = self.terms[variable].declared(term, place)
        clause = Is(variable, term, (*map(str.lower, hedges), *powers), concluded)
        return Not(clause) if negated else clause


def _not_a_hedge(word: str, words: Sequence[str]) -> str:
    if "is" in map(str.lower, words):
        return f"expected AND, OR or THEN after '{word}'"
    return f"unknown hedge '{word}' (a name with spaces goes in quotes); {hint(word, HEDGES)}"
