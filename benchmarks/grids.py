"""Random rule bases, each built twice: as a rule file, and for ferrifuzz."""

from itertools import product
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

    def text(self) -> str:
        lines = [f"inference {self.inference}"]
        for name, terms in self.variables.items():
            lines.append(f"{'input' if name in self.inputs else 'output'} {name} [0, 1]")
            for term, (shape, *numbers) in terms.items():
                listed = ", ".join(map(str, numbers))
                lines.append(
                    f"  {term} = " + (listed if shape == "singleton" else f"{shape}({listed})")
                )
        return "\n".join([*lines, *self.rules])

    def for_ferrifuzz(self, **methods: str):
        import ferrifuzz

        system = ferrifuzz.FuzzySystem(**methods)
        for name, terms in self.variables.items():
            variable = ferrifuzz.Variable(name, 0, 1)
            for term, (shape, *numbers) in terms.items():
                variable[term] = getattr(ferrifuzz.mf, shape)(*numbers)
            (system.add_input if name in self.inputs else system.add_output)(variable)
        for rule in self.rules:
            system += rule
        return system


def uneven_terms(rng: np.random.Generator, count: int, shape: str) -> dict[str, tuple]:
    gaps = rng.uniform(0.5, 1.5, count - 1)
    peaks = [0.0, *(np.cumsum(gaps) / gaps.sum()).tolist()[:-1], 1.0]
    sides = [-0.1, *peaks, 1.1]
    arguments = {
        "triangle": lambda a, b, c: (a, b, c),
        "singleton": lambda a, b, c: (b,),
        "gaussian": lambda a, b, c: (b, (c - a) / 4),
        "bell": lambda a, b, c: (b, (c - a) / 4, 2.0),
    }[shape]
    return {f"t{i}": (shape, *arguments(*sides[i : i + 3])) for i in range(count)}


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
