import math
from pathlib import Path

import pytest

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.files import read_text
from fuzzyctl.formats.language.reader import parse_rules, read_rules
from fuzzyctl.fuzzy.dependencies import evaluation_order, model_inputs
from fuzzyctl.fuzzy.formulas import evaluate
from fuzzyctl.fuzzy.rulebase import And, Conclusion, Inference, Is, Not, Number, Or
from fuzzyctl.fuzzy.shapes import SHAPES

HEAD = """\
input a [-1, 1] rad/s: lo, hi
input b [0, 1]: lo, hi
input c [0, 1]: lo, hi
output y [-20, 20] N
  pull = -20
  push = 20
"""
GRID = """\
IF a IS lo AND b IS lo THEN y IS pull
IF a IS hi AND b IS lo THEN y = -10
IF a IS hi AND b IS hi THEN y IS push
"""
TABLE = """\
table y
| a \\ b | lo   | hi   |
|-------|------|------|
| lo    | pull | -    |
| hi    | -10  | push |
"""
A, B, C = (Is(name, "lo") for name in "abc")


def rules(text):
    return parse_rules(HEAD + text).rules


@pytest.mark.parametrize(
    ("text", "premise"),
    [
        ("a IS lo OR b IS lo AND c IS lo", Or((A, And((B, C))))),
        ("(a IS lo OR b IS lo) AND c IS lo", And((Or((A, B)), C))),
        ("NOT a IS lo AND b IS NOT lo", And((Not(A), Not(B)))),
        ("NOT (a IS lo AND b IS lo)", Not(And((A, B)))),
        ("a IS NOT very Somewhat lo", Not(Is("a", "lo", ("very", "somewhat")))),
        ("A is LO  # note\n\n  and B IS lo\n", And((A, B))),
        ("a IS lo AND\n  b IS lo", And((A, B))),
        ("(" * 100 + "a IS lo" + ")" * 100, A),
    ],
)
def test_premises(text, premise):
    assert rules(f"IF {text} THEN y IS pull")[0].premise == premise


@pytest.mark.parametrize("joint", [",", " AND"])
def test_conclusions_and_weight(joint):
    (rule,) = rules(f"output z\nIF a IS lo THEN y IS pull{joint} Z = 3\n WITH 0.8")
    assert rule.conclusions == (Conclusion("y", "pull"), Conclusion("z", Number(3)))
    assert rule.weight == Number(0.8)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-PI/4", -math.pi / 4),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2**-1", 0.5),
        ("1 - 2 - 3 + 4", 0),
        ("8/4/2*3", 3),
        ("−1e−1 × +.5", -0.05),
        ("Max(1, 2, sqrt(9)) - -(1)", 4),
        pytest.param(" + 3 - 2" * 5000, 5000, id="long sum"),
    ],
)
def test_formulas(text, value):
    assert parse_rules(f"param p = {text}\noutput y").parameters[0].value == value


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE.upper(),
        "table y:\na \\ b | lo | hi\nlo | pull |\n\n# note\nhi | -10 | push # note",
        "table y\n|a\\\\b|lo|hi||\n|:-:|--:|--|\n|lo|pull|||\n||||\n|hi|−10|push||",
        "table y\n| a | b | y |\n| lo | lo | pull |\n| hi | lo | -10 |\n| hi | hi | push |",
        "table y\n| a, b | y |\n| lo, lo | pull |\n| hi, lo | -10 |\n| hi, hi | push |",
    ],
)
def test_a_table_means_its_rules(table):
    assert rules(table) == rules(GRID)


@pytest.mark.parametrize(
    "table",
    [
        "| a | lo | hi |\n| y | pull | 2*b WITH 0.5 |",
        "| \\ a | lo | hi |\n| | pull | 2*b WITH 0.5 |",
        "a | y\nlo | pull\nhi | 2*b WITH 0.5",
    ],
)
def test_a_table_of_one_input(table):
    expected = rules("IF a IS lo THEN y IS pull\nIF a IS hi THEN y = 2*b WITH 0.5")
    assert rules(f"table y\n{table}") == expected


def test_a_table_of_three_inputs():
    found = rules("table y\n| a, b \\ c | lo | NOT lo |\n| lo, lo | pull | push |")
    assert [rule.premise for rule in found] == [And((A, B, C)), And((A, B, Not(C)))]


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \t# a | b\n\n  "),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("-", "−"),
        lambda text: text.replace("pull", "“pull”"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, retype):
    text = HEAD + TABLE + GRID
    (tmp_path / "a.rules").write_bytes(retype(text).encode())
    assert read_rules(tmp_path / "a.rules") == parse_rules(text)


@pytest.mark.parametrize(
    "name",
    [
        "error",
        "input1",
        "table_speed",
        "input",
        "table",
        "default",
        "from",
        "very",
        "If",
        "Is",
        "order",
        "notch",
        "गति",
        "温度",
    ],
)
def test_names_that_look_like_keywords(name):
    base = parse_rules(
        f"input {name} [0, 1]\n {name} = ramp(0, 1)\noutput y\n"
        f"IF {name} IS {name} AND {name} IS very {name} THEN y = {name}\n"
        f"table y\n{name} | y\n{name} | 1"
    )
    assert base.rules[0].premise == And((Is(name, name), Is(name, name, ("very",))))
    assert base.rules[1].premise == Is(name, name)


def test_case_counts_only_between_names_that_differ_in_nothing_else():
    base = parse_rules(
        'input t [0, 1]: lo, hi\ninput T [0, 1]: lo, hi\noutput "air # flow"\n'
        'IF t IS LO AND T IS hi THEN "AIR # FLOW" = 1'
    )
    assert str(base.rules[0]) == 'IF t IS lo AND T IS hi THEN "air # flow" = 1'


def test_shorthand_is_even_and_sums_to_one():
    x, y = parse_rules(
        "input x [-0.3, 0.3]: a, b, c, d\noutput y [-0.3, 0.3]: a, b, c, d"
    ).variables
    assert [term.arguments[0].value for term in y.terms] == [-0.3, -0.1, 0.1, 0.3]
    sets = [SHAPES[term.shape](*(a.value for a in term.arguments)) for term in x.terms]
    assert [s.degree(0.15) for s in sets] == pytest.approx([0, 0, 0.75, 0.25])
    assert [s.degree(-0.3) for s in sets] == [1, 0, 0, 0]


def test_inference_settings_and_aliases():
    base = parse_rules("inference Mamdani(AND=prod, or=Łukasiewicz, defuzzify=bisector)\noutput y")
    assert base.inference == Inference("product", "lukasiewicz", "minimum", "maximum", "bisector")


def test_parameters_in_shapes_and_weights():
    base = parse_rules(
        "input x [0, 1]\n a = points((0, 0),\n (2*W, 1))\noutput y\n"
        "IF x IS a THEN y = 1 WITH w\nparam w = 0.25 [0, 1]"
    )
    assert [evaluate(a, {"w": 4}) for a in base.variables[0].terms[0].arguments] == [0, 0, 8, 1]
    assert evaluate(base.rules[0].weight, {"w": 4}) == 4


def test_places_cover_what_a_patch_would_replace():
    base = parse_rules(HEAD + TABLE + "IF a IS lo\n THEN y = 1 WITH 0.5 # note")
    pull = base.variable["y"].terms[0]
    assert (pull.place.text, pull.arguments[0].place.text) == ("pull = -20", "-20")
    texts = [rule.place.text for rule in base.rules]
    assert texts == ["pull", "-10", "push", "IF a IS lo\n THEN y = 1 WITH 0.5"]
    assert repr(base.rules[1].conclusions[0].value.place) == "<text>:11:11"


def test_dependencies_give_the_order_and_the_inputs():
    base = parse_rules(
        "output valve [0, 1]\n from integral(change) + bias\n"
        "signal change [-1, 1]: close, open\n"
        "input e [-1, 1]: lo, hi\n from pi*Error - error + previous(valve)\n"
        "input load [0, 1]\n"
        "IF e IS lo THEN change = load"
    )
    order = [variable.name for variable in evaluation_order(base)]
    assert (set(order[:2]), order[2:]) == ({"e", "load"}, ["change", "valve"])
    assert model_inputs(base) == ("bias", "Error", "load")


def test_the_examples_in_the_reference_load():
    page = read_text(Path(__file__).parents[2] / "docs" / "language.md")
    pole, table, fuzzy_pi = [block.split("```")[0] for block in page.split("```rules")[1:4]]
    assert [len(parse_rules(text).rules) for text in (pole, table)] == [3, 8]
    assert model_inputs(parse_rules(fuzzy_pi)) == ("error",)


def test_a_rule_means_the_same_whatever_rules_come_before_it():
    lines = [
        "IF a IS lo AND b IS NOT lo THEN y IS pull",
        "IF b IS NOT lo and\ta IS lo then y = 2 WITH 0.5",
        "IF NOT a IS lo AND b IS NOT lo THEN y IS pull",
        "IF a IS lo AND b IS NOT lo OR a IS lo THEN y IS pull",
        "IF a IS lo AND a IS lo # then y IS push\n AND c IS lo THEN y IS pull",
    ]
    assert rules("\n".join(lines)) == tuple(rules(line)[0] for line in lines)


def test_endless_negation_is_refused_before_it_is_read_whole():
    with pytest.raises(FuzzyctlError, match="nested deeper"):
        parse_rules(f"input a [0, 1]: lo, hi\noutput y\nIF {'NOT ' * 10**6}a IS lo THEN y = 1")


@pytest.mark.parametrize(
    "rule",
    ["IF x IS a THEN y IS b.", "IF x IS a\nTHEN y = B ;", "If (x is a) then (y is b)"],
)
def test_habits_from_other_languages(rule):
    head = "input x [0, 1]:\n a = ramp(0, 1);\noutput y [0, 1]: b, c\n"
    assert parse_rules(head + rule) == parse_rules(head + "IF x IS a THEN y IS b")


def test_nesting_up_to_the_limit_is_read():
    head = "input x [0, 1]: a, b\noutput y\n"
    premise = "(" * 100 + "x IS a" + ")" * 100
    formula = "-(" * 100 + "x" + ")" * 100
    assert parse_rules(f"{head}IF {premise} THEN y = {formula}").rules


def test_a_table_pasted_from_a_spreadsheet():
    head = "input e [0, 1]: a, b\ninput r [0, 1]: a, b, c\noutput y [0, 1]: lo, hi\ntable y\n"
    table = "e \\ r|a|b|c\na|lo||hi WITH 0.5\nNOT a |-|0.5|lo\n"
    assert parse_rules(head + table.replace("|", "\t")) == parse_rules(head + table)
