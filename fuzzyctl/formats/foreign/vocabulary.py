"""What other tools call our shapes and operators. Readers and writers share these tables."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeVar

T = TypeVar("T")

#: fuzzylite's own language, MATLAB's, and FCL as jFuzzyLogic extends it.
Dialect = Literal["fll", "fis", "fcl"]
_DIALECTS: tuple[Dialect, ...] = ("fll", "fis", "fcl")

# Ours, then each dialect's. A letter stands for the same argument all along its row.
_SHAPES = """
triangle a b c             | Triangle a b c            | trimf a b c      | TRIAN a b c
trapezoid a b c d          | Trapezoid a b c d         | trapmf a b c d   | TRAPE a b c d
trapezoid a a b b          | Rectangle a b             | rectmf a b       |
ramp a b                   | Ramp a b                  | rampmf a b       |
ramp a b                   |                           | linsmf a b       |
ramp b a                   |                           | linzmf a b       |
gaussian c s               | Gaussian c s              | gaussmf s c      | GAUSS c s
gaussian_product c s d t   | GaussianProduct c s d t   | gauss2mf s c t d | GAUSS2 c s d t
bell c w k                 | Bell c w k                | gbellmf w k c    | GBELL w k c
sigmoid c k                | Sigmoid c k               | sigmf k c        | SIGM k c
sigmoid_difference c k d m | SigmoidDifference c k m d | dsigmf k c m d   | DSIGM k c m d
sigmoid_product c k d m    | SigmoidProduct c k m d    | psigmf k c m d   |
s_curve a b                | SShape a b                | smf a b          |
s_curve b a                | ZShape a b                | zmf a b          |
pi_curve a b c d           | PiShape a b c d           | pimf a b c d     |
cosine c w                 | Cosine c w                | cosinemf c w     | COSINE w c
spike c w                  | Spike c w                 | spikemf c w      |
concave a b                | Concave a b               | concavemf a b    |
arc a b                    | Arc a b                   |                  |
semi_ellipse a b           | SemiEllipse a b           |                  |
binary a d                 | Binary a d                | binarymf a d     |
constant k                 | Constant k                | constant k       | SINGLETON k
points                     | Discrete                  | discretemf       |
linear                     | Linear                    | linear           |
"""

# Ours, then each dialect's names, of which the first is the one to write.
_T_NORMS = """
minimum     | Minimum           | min                    | MIN
product     | AlgebraicProduct  | prod algebraic_product | PROD
lukasiewicz | BoundedDifference | bounded_difference     | BDIF
einstein    | EinsteinProduct   | einstein_product       | EPROD
hamacher    | HamacherProduct   | hamacher_product       | HPROD HAMACHER
drastic     | DrasticProduct    | drastic_product        | DPROD DMIN
"""
_T_CONORMS = """
maximum           | Maximum                  | max                        | MAX
probabilistic_sum | AlgebraicSum             | probor algebraic_sum       | ASUM PROBOR
lukasiewicz       | BoundedSum NormalizedSum | bounded_sum normalized_sum | BSUM NSUM
einstein          | EinsteinSum              | einstein_sum               | ESUM EINSTEIN
hamacher          | HamacherSum              | hamacher_sum               | HSUM
drastic           | DrasticSum               | drastic_sum                | DSUM DMAX
"""
_NILPOTENT_AND = "nilpotent | NilpotentMinimum | nilpotent_minimum | NMIN NIPMIN"
_NILPOTENT_OR = "nilpotent | NilpotentMaximum | nilpotent_maximum | NMAX NIPMAX"
_SUM = "sum | UnboundedSum | sum | UnboundedSum SUM"
# `weighted_average` is our centroid, of an output whose conclusions are points.
_DEFUZZIFIERS = """
centroid           | Centroid          | centroid centroid_integral | COG
bisector           | Bisector          | bisector                   | COA
first_of_maxima    | SmallestOfMaximum |                            | LM
mean_of_maxima     | MeanOfMaximum     | mom                        | MM MOM
last_of_maxima     | LargestOfMaximum  |                            | RM
smallest_of_maxima |                   | som                        |
largest_of_maxima  |                   | lom                        |
weighted_average   | WeightedAverage   | wtaver                     | COGS COGF
weighted_sum       | WeightedSum       | wtsum                      | COGSS
"""


def _column(table: str, dialect: Dialect) -> list[tuple[list[str], list[str]]]:
    """Our words and a dialect's, for each row in which it has some."""
    rows = [[cell.split() for cell in line.split("|")] for line in table.strip().splitlines()]
    return [(row[0], cell) for row in rows if (cell := row[1 + _DIALECTS.index(dialect)])]


class Shape(NamedTuple):
    ours: str
    our_letters: Sequence[str]
    theirs: str
    their_letters: Sequence[str]

    def read(self, numbers: Sequence[T]) -> list[T]:
        return [numbers[self.their_letters.index(letter)] for letter in self.our_letters]

    def write(self, numbers: Sequence[T]) -> list[T]:
        return [numbers[self.our_letters.index(letter)] for letter in self.their_letters]


SHAPES = {
    dialect: [Shape(a[0], a[1:], b[0], b[1:]) for a, b in _column(_SHAPES, dialect)]
    for dialect in _DIALECTS
}

_TABLES = {
    "conjunction": _T_NORMS + _NILPOTENT_AND,
    "disjunction": _T_CONORMS + _NILPOTENT_OR,
    "implication": _T_NORMS,
    "aggregate": _T_CONORMS + _SUM,
    "defuzzify": _DEFUZZIFIERS,
}

#: For a dialect and a field of `Inference`, our name for each of its words.
OPERATORS = {
    (dialect, field): {word: ours for (ours,), words in _column(table, dialect) for word in words}
    for dialect in _DIALECTS
    for field, table in _TABLES.items()
}

#: The functions of formulas that fuzzylite or jFuzzyLogic name otherwise.
FUNCTIONS = {"fll": {"neq": "ne", "fabs": "abs"}, "fcl": {"ln": "log", "log": "log10"}}
#: The signs of FLL's `Threshold` activation.
COMPARISONS = {"<": "lt", "<=": "le", "==": "eq", "!=": "ne", ">=": "ge", ">": "gt"}
