"""The evenly spaced terms that `: a, b, c` stands for."""

from collections.abc import Sequence
from fractions import Fraction

from fuzzyctl.errors import Place
from fuzzyctl.fuzzy.rulebase import Number, Term


def even_terms(
    role: str, span: tuple[float, float], names: Sequence[tuple[str, Place | None]]
) -> tuple[Term, ...]:
    """Singletons, or on an input, triangles between two ramps: these sum to 1 everywhere."""
    # Dividing the range as it is written puts a peak at 0.1, and not at 0.09999999999999998.
    low, high = (Fraction(str(end)) for end in span)
    last = len(names) - 1
    peaks = [Number(float(low + (high - low) * i / last)) for i in range(last + 1)]
    shapes: list[tuple[str | None, tuple[Number, ...]]] = [(None, (peak,)) for peak in peaks]
    if role == "input":
        triangles = [("triangle", tuple(peaks[i - 1 : i + 2])) for i in range(1, last)]
        shapes = [("ramp", (peaks[1], peaks[0])), *triangles, ("ramp", (peaks[-2], peaks[-1]))]
    return tuple(
        Term(name, shape, arguments, place)
        for (name, place), (shape, arguments) in zip(names, shapes, strict=True)
    )
