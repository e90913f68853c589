"""Proofs of coverage. No peer proves it, so each is set against the time that it is allowed."""

from itertools import product

from harness import Row, best_time

import fuzzyctl as fz

ALLOWED = 2.0  # seconds
TERMS = "abcdefg"


def grid(last_input, missing=None):
    inputs = "".join(f"input {name} [0, 1]: {', '.join(TERMS)}\n" for name in "wxy") + last_input
    rules = [
        "IF w IS {} AND x IS {} AND y IS {} AND z IS {} THEN u = {}\n".format(*terms, number % 11)
        for number, terms in enumerate(product(TERMS, repeat=4))
        if number != missing
    ]
    return f"{inputs}\noutput u [0, 10]\n{''.join(rules)}"


def rows(rng):
    even, edge = f"input z [0, 1]: {', '.join(TERMS)}", rng.uniform(0.2, 0.8)
    apart = f"input z [0, 1]\na = ramp({edge}, 0)\n"
    apart += "\n".join(f"{term} = ramp({edge + 1e-6}, 1)" for term in TERMS[1:])
    for job, text, gaps in [
        ("Prove 2,401 rules complete", grid(even), 0),
        ("Find the one rule of 2,401 that is missing", grid(even, rng.integers(2401)), 1),
        ("Find a gap a millionth wide among 2,401 rules", grid(apart), 1),
    ]:
        assert [found.kind for found in fz.check(fz.parse(text))] == ["gap"] * gaps
        seconds = best_time(lambda text=text: fz.check(fz.parse(text)))
        yield Row(job, "check", seconds, "the time allowed", ALLOWED, 1, "with parsing")
