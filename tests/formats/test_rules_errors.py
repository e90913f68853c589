import pickle
import random
import re
from dataclasses import replace

import pytest

from fuzzyctl.errors import FuzzyctlError, RuleFileError
from fuzzyctl.formats.language.reader import parse_rules
from fuzzyctl.formats.language.writer import format_rules
from fuzzyctl.fuzzy.rulebase import Conclusion, Is, Parameter, Rule
from fuzzyctl.fuzzy.validation import validate

HEAD = """\
param gain = 1
input angle [-1, 1]: low, high
input rate [-1, 1]: low, high
output force [-1, 1]: pull, push
"""
TABLE = "table force\n| angle \\ rate | low | high |\n"

# Each text has one mistake, at the ¦.
MISTAKES = [
    ("IF ¦angel IS low THEN force IS pull", "did you mean 'angle'"),
    ("IF angle IS low AND rate IS ¦lwo THEN force IS pull", "did you mean 'low'"),
    ("IF angle IS low THEN force IS ¦pusch", "did you mean 'push'"),
    ("IF angle IS low THEN ¦forse = 1", "did you mean 'force'"),
    ("IF angle IS low THEN force = 2*¦gian", "did you mean 'gain'"),
    ("IF angle IS low THEN force = ¦sine(rate)", "did you mean 'sin'"),
    ("IF angle IS low THEN force = ¦sin(rate, 1)", "takes 1 argument, not 2"),
    ("IF angle IS low THEN force = ¦1/0", "must be finite"),
    ("IF angle IS low THEN force = ¦(1,5)", "a decimal is written with a point"),
    ("IF angle IS ¦vry low THEN force IS pull", "did you mean 'very'"),
    ("IF angle IS ¦low rate IS low THEN force IS pull", "expected AND, OR or THEN"),
    ("IF ¦angle IS THEN force IS pull", "expected the name of a term"),
    ("IF ¦angle = low THEN force IS pull", "expected .*a clause"),
    ("IF angle IS low¦", "expected .*THEN"),
    ("IF (angle IS low ¦THEN force IS pull", r"expected .*'\)'"),
    ("IF angle IS low THEN ¦rate IS low", "is an input"),
    ("IF angle IS low THEN ¦force IS concluded pull", "belongs in a premise"),
    ("IF angle IS low THEN force IS pull WITH ¦-1", "must not be negative"),
    ("IF angle IS low THEN force IS pull WITH rate * ¦previous(rate)", "cannot use previous"),
    ("output z\nIF force IS ¦pull THEN z = 1", "is a number or formula"),
    ("¦AND angle IS low", "continues a rule"),
    ("¦inptu x [0, 1]\n pull = ramp(0, 1)\nIF x IS pull THEN force = 1", "did you mean 'input'"),
    ("input x [0 ¦1]\n a = ramp(0, 1)\nIF x IS a THEN force = x", "expected ','"),
    ("input x ¦(0, 1)", r"write a range as \[low, high\]"),
    ("input x [0, 1]\n a = ¦gaussmf(0.3, 1)", r"write gaussian\(1, 0.3\)"),
    ("input x [0, 1]\n a = ¦trimf [-1 0 1]", r"write triangle\(-1, 0, 1\)"),
    ("IF angle IS low THEN force = ¦and", 'write "and" in quotes'),
    ("input ¦x", "needs a range"),
    ("input ¦x [1, 1]", "from low to high"),
    ("input x [0, ¦gain]", "cannot depend on 'gain'"),
    ("input x [0, ¦1e999]", "must be finite"),
    ("input x [0, 1] ¦from 2*z", "a line of their own"),
    ("input x [0, 1]: ¦alone", "two names or more"),
    ('input ¦"x [0, 1]', "never closed"),
    ("input ¦angle [0, 1]\nIF angle IS low THEN force = 1", "defined twice, first on line 2"),
    ("param ¦rate = 1", "defined twice"),
    ("param k = ¦5 [0, 1]", "outside its bounds"),
    ("¦pull = 3", "defined twice"),
    ("input x [0, 1]\n ¦a = triangle(4, 2, 0)", "must be in order"),
    ("input x [0, 1]\n ¦a = gaussian(0, gain - 1)", "sigma must be positive"),
    ("input x [0, 1]\n ¦a = triangle(0, 1)", r"triangle\(a, b, c\) takes 3"),
    ("input x [0, 1]\n a = ¦points(0, 1)", "takes pairs"),
    ("input x [0, 1]\n a = ¦triangel(0, 1, 2)\nIF x IS a THEN force = 1", "mean 'triangle'"),
    ("input x [0, 1]\n ¦a = 3", "needs a shape"),
    ("input ¦x [0, 1]\n default 0", "cannot have a default"),
    ("default 0\n¦default 1", "already"),
    ("default 0 ¦[1]", "expected nothing more"),
    ("output z [0, 1]\n a = ramp(0, 1)\n ¦b = 1", "cannot mix"),
    ("output z [0, 1]\n a = ramp(0, 1)\nIF rate IS low THEN z = ¦1", "cannot mix"),
    ("output ¦z\n a = ramp(0, 1)", "needs a range"),
    ("signal ¦s\n from integral(t)\nsignal t\n from s", "cycle s -> t -> s"),
    ("param k = 1\nparam Kp = 1\nparam kP = 2\nsignal s\n from ¦KP", "could be 'Kp' or 'kP'"),
    ("inference ¦mamdami", "did you mean 'mamdani'"),
    ("inference mamdani(defuzzify=¦centriod)", "did you mean 'centroid'"),
    ("table ¦forse\n| angle | force |\n| low | pull |", "did you mean 'force'"),
    ("table force\n| angle \\ ¦rat | low |\n| low | pull |", "did you mean 'rate'"),
    ("table force\n| angle \\ rate | ¦lwo |\n| low | pull |\n| high | 1 |", "mean 'low'"),
    (TABLE + "| low | pull | ¦pusch |", "did you mean 'push'"),
    (TABLE + "¦| low | pull |", "has 2 cells, but the header has 3"),
    (TABLE + "| low | 1 | 1 |\n| ¦low | 1 | 1 |", "twice"),
    (TABLE + "| low | 1¦,5 | 1 |", "expected"),
    ("¦" + TABLE, "needs a header and a row"),
]


def problems(text):
    with pytest.raises(RuleFileError) as caught:
        parse_rules(text)
    return caught.value.problems


@pytest.mark.parametrize(("text", "message"), MISTAKES)
def test_one_mistake_gets_one_message_at_its_place(text, message):
    (problem,) = problems(HEAD + text.replace("¦", ""))
    assert re.search(message, problem.message)
    assert problem.place.start == (HEAD + text).index("¦")


def test_independent_mistakes_come_together_in_file_order():
    with pytest.raises(RuleFileError) as caught:
        parse_rules(HEAD + "IF angle IS lwo THEN force = 1\r\n\tparam 温度 = ]", "a.rules")
    assert str(pickle.loads(pickle.dumps(caught.value))) == (
        "a.rules:5:13: 'angle' has no term 'lwo'; did you mean 'low'?\n"
        "    IF angle IS lwo THEN force = 1\n"
        "                ^^^\n"
        "a.rules:6:13: expected a number or a formula, not ']'\n"
        "     param 温度 = ]\n"
        "                  ^"
    )


def test_validation_needs_no_places():
    base = parse_rules(HEAD)
    rule = Rule(Is("angle", "lwo"), (Conclusion("forse", "pull"),))
    changed = replace(base, rules=(rule,), parameters=(Parameter("gain", float("nan")),))
    with pytest.raises(RuleFileError, match=r"(?s)must be finite.*mean 'low'.*mean 'force'"):
        validate(changed)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lambda: "# nothing", "there is no output"),
        (lambda: "#" * (64 * 2**20 + 1), "limit of 64 MB"),
        (lambda: HEAD + "IF angle IS low THEN force = 1\n" * 250_001, "limit of 250,000"),
        (lambda: HEAD + TABLE + ("| low " + "| 1" * 1000 + "\n") * 251, "limit of 250,000"),
        (lambda: HEAD + "IF " + "(" * 10**6, "limit of 100"),
        (lambda: HEAD + "IF " + "NOT " * 5000 + "rate IS low THEN force = 1", "limit of 100"),
        (lambda: HEAD + "param k = " + "-" * 5000 + "pi", "limit of 100"),
        (lambda: HEAD + "param k = " + "1^" * 5000 + "1", "limit of 100"),
        (lambda: HEAD + "param k = " + "1*2/" * 5000 + "1", "limit of 100"),
        (lambda: "nonsense\n" * 1000, "stopped after 50"),
    ],
)
def test_limits(text, message):
    with pytest.raises(FuzzyctlError, match=message):
        parse_rules(text())


def test_damaged_text_is_refused_or_else_survives_a_round_trip():
    texts = [HEAD + text.replace("¦", "") for text, _ in MISTAKES]
    pieces = [re.findall(r"\w+|.|\n", text) for text in texts]
    vocabulary = sorted({piece for text in pieces for piece in text} | set('"“\r\0\ufeff^#'))
    generator, survivors = random.Random(0), 0
    for _ in range(1000):
        text = list(generator.choice(pieces))
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(len(text) // 2, len(text))
            text[start : start + generator.randint(0, 2)] = [generator.choice(vocabulary)]
        try:
            base = parse_rules("".join(text))
        except FuzzyctlError:
            continue
        survivors += 1
        assert parse_rules(format_rules(replace(base, source=None))) == base
    assert survivors
