"""Random rule bases, each built twice: as a rule file, and for ferrifuzz."""

from itertools import cycle, islice, product
from typing import NamedTuple

import numpy as np

OUTPUT_TERMS = 7


class System(NamedTuple):
    """Variables map each term to its shape and arguments. The last variable is the output."""

    inference: str
    variables: dict[str, dict[str, tuple]]
    rules: list[str]

    @property
    def inputs(self) -> list[str]:
        return list(self.variables)[:-1]

    def _written(self, shape: str, numbers: list[float]) -> str:
        if shape == "plane":
            offset, *slopes = numbers
            pairs = zip(slopes, self.inputs, strict=True)
            return f"{offset}" + "".join(f" {slope:+} * {name}" for slope, name in pairs)
        listed = ", ".join(map(str, numbers))
        return listed if shape == "singleton" else f"{shape}({listed})"

    def text(self) -> str:
        lines = [f"inference {self.inference}"]
        for name, terms in self.variables.items():
            lines.append(f"{'input' if name in self.inputs else 'output'} {name} [0, 1]")
            lines += [f"  {t} = {self._written(shape, xs)}" for t, (shape, *xs) in terms.items()]
        return "\n".join([*lines, *self.rules])

    def for_ferrifuzz(self, **methods: str):
        import ferrifuzz

        system = ferrifuzz.FuzzySystem(**methods)
        for name, terms in self.variables.items():
            variable = ferrifuzz.Variable(name, 0, 1)
            for term, (shape, *numbers) in terms.items():
                if shape == "plane":
                    slopes = dict(zip(self.inputs, numbers[1:], strict=True))
                    system.add_consequent(name, term, slopes, bias=numbers[0])
                else:
                    variable[term] = getattr(ferrifuzz.mf, shape)(*numbers)
            (system.add_input if name in self.inputs else system.add_output)(variable)
        for rule in self.rules:
            system += rule
        return system


def uneven_terms(rng: np.random.Generator, count: int, shape: str) -> dict[str, tuple]:
    """Several shapes, with spaces between them, are taken in turn. `wide` is a wide triangle."""
    gaps = rng.uniform(0.5, 1.5, count - 1)
    peaks = [0.0, *(np.cumsum(gaps) / gaps.sum()).tolist()[:-1], 1.0]
    sides = [-0.1, *peaks, 1.1]
    arguments = {
        "triangle": lambda a, b, c: (a, b, c),
        "singleton": lambda a, b, c: (b,),
        "gaussian": lambda a, b, c: (b, (c - a) / 4),
        "wide": lambda a, b, c: (3 * a - 2 * b, b, 3 * c - 2 * b),
        "sigmoid": lambda a, b, c: (b, (8 if b > 0.5 else -8) / (c - a)),
        "bell": lambda a, b, c: (b, (c - a) / 4, 2.0),
    }
    shapes = islice(cycle(shape.split()), count)
    return {
        f"t{i}": (s.replace("wide", "triangle"), *arguments[s](*sides[i : i + 3]))
        for i, s in enumerate(shapes)
    }


def grid(
    rng: np.random.Generator,
    inference: str,
    inputs: int,
    terms: int,
    shapes: tuple[str, str] = ("triangle", "triangle"),
) -> System:
    """A full grid of rules with random conclusions. `shapes` is for the inputs and the output."""
    variables = {f"x{i}": uneven_terms(rng, terms, shapes[0]) for i in range(inputs)}
    variables["y"] = uneven_terms(rng, OUTPUT_TERMS, shapes[1])
    rules = [
        "IF "
        + " AND ".join(f"x{i} IS t{term}" for i, term in enumerate(cell))
        + f" THEN y IS t{rng.integers(OUTPUT_TERMS)}"
        for cell in product(range(terms), repeat=inputs)
    ]
    return System(inference, variables, rules)


def sugeno(rng: np.random.Generator, inputs: int, terms: int, shape: str) -> System:
    """A full grid in which each rule has a linear formula of its own, within the output's range."""
    system = grid(rng, "additive", inputs, terms, (shape, "singleton"))
    rules = [f"{rule.rpartition(' ')[0]} r{i}" for i, rule in enumerate(system.rules)]
    draws = rng.uniform(0, 1 / (inputs + 1), (len(rules), inputs + 1)).tolist()
    planes = {f"r{i}": ("plane", *numbers) for i, numbers in enumerate(draws)}
    return System("additive", system.variables | {"y": planes}, rules)


def sparse(rng: np.random.Generator, inference: str, output_shape: str) -> System:
    """Sixty rules over six inputs, each with two clauses, joined by AND or OR."""
    system = grid(rng, inference, 1, 5, ("triangle", output_shape))
    variables = {f"x{i}": uneven_terms(rng, 5, "triangle") for i in range(6)}
    rules = system.rules
    while len(rules) < 60:
        (a, b), (s, t) = rng.choice(6, 2, replace=False), rng.integers(5, size=2)
        premise = f"x{a} IS t{s} {rng.choice(['AND', 'OR'])} x{b} IS t{t}"
        rules.append(f"IF {premise} THEN y IS t{rng.integers(OUTPUT_TERMS)}")
    return System(inference, variables | {"y": system.variables["y"]}, rules)
