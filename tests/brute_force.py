"""Defuzzification the slow and obvious way, sharing no formula with the package."""

import numpy as np

from fuzzyctl.fuzzy.shapes import Bell, Gaussian, Polyline, Sigmoid, SigmoidDifference


def _ratio(above, below, otherwise):
    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)


T_NORMS = {
    "minimum": np.minimum,
    "product": np.multiply,
    "lukasiewicz": lambda a, b: np.maximum(0, a + (b - 1)),
    "einstein": lambda a, b: a * b / (2 - (a + b - a * b)),
    "hamacher": lambda a, b: _ratio(a * b, a + b - a * b, 0),
    "drastic": lambda a, b: np.where(a == 1, b, np.where(b == 1, a, 0)),
}
T_CONORMS = {
    "maximum": np.maximum,
    "probabilistic_sum": lambda a, b: a + b - a * b,
    "lukasiewicz": lambda a, b: np.minimum(1, a + b),
    "einstein": lambda a, b: (a + b) / (1 + a * b),
    "hamacher": lambda a, b: np.where(
        np.maximum(a, b) < 1, _ratio(a + b - 2 * a * b, 1 - a * b, 1), 1
    ),
    "drastic": lambda a, b: np.where(a == 0, b, np.where(b == 0, a, 1)),
}
AGGREGATES = {"sum": np.add, **T_CONORMS}


@np.errstate(all="ignore")
def degree(shape, x):
    """A set's degrees. On a vertical edge it gives either side's."""
    match shape:
        case Polyline(corners):
            return np.interp(x, *np.transpose(corners))
        case Gaussian(center, sigma):
            return np.exp(-((x - center) ** 2) / (2 * sigma**2))
        case Bell(center, width, slope):
            return 1 / (1 + np.abs((x - center) / width) ** (2 * slope))
        case Sigmoid(center, slope):
            return 1 / (1 + np.exp(-slope * (x - center)))
        case SigmoidDifference(center, slope, other_center, other_slope):
            a, b = slope * (x - center), other_slope * (x - other_center)
            flip = np.where(a + b > 0, -1, 1)  # take the difference where both are small
            return np.abs(1 / (1 + np.exp(-flip * a)) - 1 / (1 + np.exp(-flip * b)))
    raise NotImplementedError(shape)


def aggregate(fired, inference, x):
    """The aggregate of (set, height) pairs at some places."""
    total = np.zeros_like(x)
    for shape, height in fired:
        if inference.implication not in ("minimum", "product"):
            height = min(height, 1)
        implied = T_NORMS[inference.implication](height, degree(shape, x))
        if inference.aggregate not in ("sum", "maximum"):
            implied = np.minimum(implied, 1)
        total = AGGREGATES[inference.aggregate](total, implied)
    return total


def _first_cuts(fired, span, count):
    cuts = [np.linspace(*span, count)]
    for shape, _ in fired:
        if isinstance(shape, Polyline):
            cuts.append([x for x, _ in shape.corners])
        else:
            distances = (span[1] - span[0]) * np.append(0, np.geomspace(1e-9, 1, 200))
            cuts += [shape.center - distances, shape.center + distances]
    return np.unique(np.clip(np.concatenate(cuts), *span))


def slices(fired, span, inference):
    """The left, right, area and moment of thin slices, each halved until it is nearly straight."""
    cuts = _first_cuts(fired, span, 2001)
    left, right, done, scale = cuts[:-1], cuts[1:], [], None
    straightness = 1e-15 if is_linear([shape for shape, _ in fired], inference) else 1e-10
    while len(left):
        width, middle = right - left, (left + right) / 2
        inside = np.nextafter(left, right), middle, np.nextafter(right, left)
        a, m, b = (aggregate(fired, inference, x) for x in inside)
        area = width * (a + 4 * m + b) / 6
        scale = scale or area.sum()
        bent = width * abs(a - 2 * m + b) > scale * straightness
        is_jump = bent & (width <= 8 * np.spacing(max(map(abs, span))))
        area, bent = np.where(is_jump, 0, area), bent & ~is_jump
        done.append(
            np.array([left, right, area, area * middle + width**2 * (b - a) / 12])[:, ~bent]
        )
        left, right = np.append(left[bent], middle[bent]), np.append(middle[bent], right[bent])
    found = np.concatenate(done, axis=1)
    return found[:, np.argsort(found[0])]


def is_linear(sets, inference):
    curved = {"einstein", "hamacher", "probabilistic_sum"}
    straight = all(isinstance(shape, Polyline) for shape in sets)
    return straight and not curved & {inference.implication, inference.aggregate}


def moments(fired, span, inference):
    _, _, areas, parts = slices(fired, span, inference)
    return areas.sum(), parts.sum()


def quantile(fired, span, inference, shares):
    """The places that have these shares of the area on their left."""
    left, right, areas, _ = slices(fired, span, inference)
    after = np.cumsum(areas)
    targets = np.multiply(shares, after[-1])
    i = np.searchsorted(after, targets)
    return right[i] - (right - left)[i] * (after[i] - targets) / areas[i]


def maxima(fired, span, inference, tie=1e-12):
    """The first, mean and last of the maxima. A smooth peak that is level in floats has length."""
    left, right, _, _ = slices(fired, span, inference)
    cuts = np.union1d(np.append(left, right[-1]), np.linspace(*span, 100_001))
    before, after = (aggregate(fired, inference, np.nextafter(cuts, end)) for end in span)
    inside = aggregate(fired, inference, (cuts[:-1] + cuts[1:]) / 2)
    at_cuts = np.maximum(before, after)
    if inference.implication == "drastic":  # only then is a peak above its two sides
        at_cuts = np.maximum(at_cuts, aggregate(fired, inference, cuts))
    top = max(at_cuts.max(), inside.max()) * (1 - tie)
    if not top:
        return np.full(3, np.nan)
    lengths = np.diff(cuts) * (inside >= top)
    points = np.concatenate([cuts[at_cuts >= top], cuts[:-1][lengths > 0], cuts[1:][lengths > 0]])
    if lengths.sum() > 1e-9 * (span[1] - span[0]):
        mean = np.average((cuts[:-1] + cuts[1:]) / 2, weights=lengths)
    else:
        mean = np.unique(np.round(points / (span[1] - span[0]), 7)).mean() * (span[1] - span[0])
    return np.array([points.min(), mean, points.max()])


def defuzzify(fired, span, inference):
    """The crisp value of (set, height) pairs, or NaN if they leave nothing within the span."""
    if inference.defuzzify.endswith("maxima"):
        position = ("first", "mean", "last").index(inference.defuzzify.split("_")[0])
        return maxima(fired, span, inference)[position]
    area, moment = moments(fired, span, inference)
    if not area:
        return np.nan
    if inference.defuzzify == "centroid":
        return moment / area
    return quantile(fired, span, inference, [0.5 - 1e-10, 0.5 + 1e-10]).mean()
