"""What .fis, .fcl and .fll files mean, and what a user is told about a broken one."""

import math
import re

import numpy as np
import pytest

import fuzzyctl as fz
from fuzzyctl.errors import RuleFileError

FIS = """% a comment
[System]
Name='demo'
Type='sugeno'
NumInputs=1
NumOutputs=1
NumRules=3
AndMethod='prod'
OrMethod='probor'
ImpMethod='min'
AggMethod='max'
DefuzzMethod='wtaver'

[Input1]
Name = 'x'
Range=[0 pi/pi]
NumMFs=2
MF1='t':'trimf',[-1 0 1 0]
MF2='t':'trimf',[0 1 2]

[Output1]
Name='y'
Range=[0 4]
NumMFs=2
MF1='a':'constant',[2]
MF2='b':'linear',[4 9]

[Rules]
1, 1 (1) : 1
1, 1 (0.5) : 1
2, 2 (1) : 1
"""
FCL = """FUNCTION_BLOCK demo (* a comment *)
VAR_INPUT x : REAL; w : REAL; END_VAR
VAR_OUTPUT y : REAL; END_VAR
FUZZIFY x
  TERM low := (0, 1), (1, 0);
  TERM high := (0, 0) (1, 1);
END_FUZZIFY
DEFUZZIFY y
  TERM a := 2;
  TERM b := 10;
  METHOD : COGS;
  DEFAULT := 7;
END_DEFUZZIFY
RULEBLOCK rules
  AND : MIN;
  RULE 1 : IF x IS low THEN y IS a;
  RULE 2 : IF x IS low THEN y IS a WITH 0.5;
  RULE 3 : IF x IS high THEN y IS b;
END_RULEBLOCK
END_FUNCTION_BLOCK
"""
FLL = """Engine: demo
InputVariable: x
  range: 0 1
  lock-range: false
  term: low Ramp 1 0
  term: high Ramp 0 1
OutputVariable: y  # a comment
  range: 0 4
  aggregation: none
  defuzzifier: WeightedAverage
  default: nan
  term: a Constant 2
  term: b Linear 4 9
RuleBlock:
  conjunction: Minimum
  activation: General
  rule: if x is low then y is a
  rule: if x is low then y is a with 0.5
  rule: if x is high then y is b
"""
SUFFIXES = {FIS: ".fis", FCL: ".fcl", FLL: ".fll"}
FLL_SETS = (
    *("none", "Maximum", "WeightedAverage", "Centroid", "Constant 2", "Ramp 2 0"),
    *("conjunction: Minimum", "implication: Minimum"),
)
USUAL = (1.125 * 2 + 0.25 * 10) / 1.375  # of each file, at x = 0.25


@pytest.fixture
def load(tmp_path):
    def loaded(original, *changes, encoding="utf-8", **options):
        path, text = tmp_path / f"demo{SUFFIXES[original]}", original
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        path.write_bytes(text.encode(encoding))
        return fz.load(path, **options)

    return loaded


def at(model, x):
    return model(x, 0.5) if len(model.inputs) == 2 else model(x)


@pytest.mark.parametrize("text", SUFFIXES, ids=SUFFIXES.values())
@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig"])
def test_a_file_as_people_save_it(load, text, encoding):
    renamed = re.sub(r"\by\b", "débit", text).replace("\n", "\r\n")
    model = load(text, text, renamed, encoding=encoding)
    assert (model.outputs, at(model, 0.25)) == (("débit",), pytest.approx(USUAL))


@pytest.mark.parametrize(
    ("text", "changes", "x", "expected"),
    [
        (FIS, (), 1.5, 15),  # neither clamped nor clipped
        (FIS, (), 3, 2),  # the middle of the range
        (FIS, ("wtaver", "wtsum"), 0.25, 4.75),
        (FIS, ("2, 2 (", "2, 0 ("), 0.25, 2),
        (FIS, ("2, 2 (", "-1.30, 2.20 ("), 0.5, (1.5 + 11 * 0.875**0.5) / (0.75 + 0.875**0.5)),
        (FIS, ("'trimf',[0 1 2]", "'smf',[0.5 0.1]"), 0.5, (1.5 + 11) / 1.75),
        (FIS, ("'trimf',[0 1 2]", "'trapmf',[0 1 Inf Inf]"), 9, 45),
        (FIS, ("'trimf',[0 1 2]", "'gbellmf',[-1 -1 0]"), 0.5, (1.5 + 2.2) / 0.95),
        (FIS, ("'trimf',[0 1 2]", "'gaussmf',[-1 0.5 0 0]"), 0.5, (1.5 + 11) / 1.75),
        (FIS, ("NumRules=3\n", "", "'a'", "'Bob's'", ": 1\n2, 2 (1) : 1\n", ": 1\n\x1a"), 0.5, 2),
        (FIS, ("'trimf',[0 1 2]", "'binarymf,[0.2 inf]"), 0.5, (1.5 + 11) / 1.75),
        (FCL, ("AND : MIN;", "ACCU : MAX;"), 0.25, 4),
        (FCL, ("AND : MIN;", "ACCUM:MAX;", "x : R", "x R", "y IS b", "(y IS b)"), 0.25, 4),
        (FCL, ("b := 10", "b := (10, 1)", "FUZZIFY x", "FUZZIFY x;", "3 :", "3"), 0.25, USUAL),
        (FCL, ("a comment", "generated with fuzzylite", "10;", "10; TERM b := 0;"), 0.25, USUAL),
        (FCL, ("a comment", "see fuzzylite", "10;", "2;", "AND : MIN", "ACCU : MAX"), 0.25, 2),
        (FCL, ("AND : MIN;", "ACCU : NSUM;"), 0.25, 4.5 / 1.25),
        (FCL, (";\n", "\n", "DEFAULT :=", "default =", "RULE 2", "rule 1"), 0.25, USUAL),
        (FCL, (": MIN", ": NIPMIN", "IS high", "IS high AND w"), 0.25, 2),
        (FCL, (": MIN", ": NIPMIN", "IS high", "IS low OR w"), 0.25, 12.25 / 2.125),
        (FCL, ("WITH 0.5", "WITH w"), 0.25, USUAL),
        (FCL, ("2 : IF x IS low", "2 : IF w"), 0.25, 4.5 / 1.25),
        (FCL, ("y IS b", "y IS b WITH 0.5, y IS a"), 0.5, (2.5 + 2.5) / 1.5),
        (FCL, ("(0, 0) (1, 1)", "(0, 0) (w, 1)"), 0.25, 7.25 / 1.625),
        (FCL, ("(0, 0) (1, 1)", "(0, 0) (0.25, 0) (0.25, 1)"), 0.25, 2),
        (FCL, ("(0, 0) (1, 1)", "0.25"), 0.25, 12.25 / 2.125),
        (FCL, ("(0, 0) (1, 1)", "COSINE 0.5 0"), 0.25, 7.25 / 1.625),
        (FCL, ("(0, 0) (1, 1)", "DSIGM 9 1 9 0"), 0.25, 2),
        (FCL, ("(0, 0) (1, 1)", "GAUSS2 1 1 0 9"), 1, 10),
        (FCL, ("(0, 0) (1, 1)", "TRIAN 0 1 2"), 3, 7),
        (FCL, ("b := 10", "b := FUNCTION 4 * (x + 2.25) * log(10)"), 0.25, USUAL),
        (
            FCL,
            (
                "VAR_OUTPUT",
                "OPTIONS any END_OPTIONS VAR k : REAL := 0.5; END_VAR VAR_OUTPUT",
                "H 0.5",
                "H k",
            ),
            0.25,
            USUAL,
        ),
        (FLL, ("lock-range: false", "lock-range: true"), 2, 13),
        (FLL, ("default: nan", "lock-range: true"), 1, 4),
        (FLL, ("default: nan", "lock-range: true", "0 4", "-inf 3"), 1, 3),
        (FLL, ("lock-range: false", "lock-range: true", "e: 0 1", "e: 0.25 inf"), 0, USUAL),
        (FLL, (*FLL_SETS, "Linear 4 9", "Function x / 4"), 1, 8 / 3),  # its own x, not the input
        (FLL, ("none", "Maximum", "Linear 4 9", "Constant 2", "Average", "Sum"), 0.25, 2),
        (FLL, ("x is high", "x is any"), 0.25, 12.25 / 2.125),
        (FLL, ("x is high", "x is very not low"), 0.5, (1.5 + 2.75) / 1),
        (FLL, ("y is b", "y is not b with 0.5"), 0.5, (1.5 + 8.25) / 1.5),
        (FLL, ("Ramp 0 1", "Ramp 0 1 0.5"), 0.5, (1.5 + 2.75) / 1),
        (FLL, ("term: high", "term: high Ramp 5 6\nterm: high"), 0.25, USUAL),
        (FLL, ("range: 0 1", "range: -inf inf"), 0.25, USUAL),
        (FLL, ("General", "Threshold > 0.3"), 0.25, 2),
        (FLL, ("lock-range: false", "enabled: false"), 0.25, math.nan),
        (FLL, ("activation: General", "enabled: false"), 0.25, math.nan),
    ],
    ids=lambda value: SUFFIXES.get(value, str(value)[:40]),
)
def test_a_file_means_what_its_tool_does_and_converts_whole(
    load, text, changes, x, expected, tmp_path
):
    model = load(text, *changes)
    model.save(tmp_path / "converted.rules")
    for each in (model, fz.load(tmp_path / "converted.rules")):
        assert at(each, x) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("shape", "end"), [("GAUSS2 6 1 5 1", 10), ("DSIGM 1 4 3 5", 13)])
def test_a_missing_range_holds_every_kind_of_shape(load, shape, end):
    model = load(FCL, "COGS", "COG", "a := 2", "a := TRIAN 1 2 3", "b := 10", f"b := {shape}")
    assert model.ranges["y"][1] == end


@pytest.mark.parametrize(("norm", "aggregate"), [("Maximum", np.maximum), ("UnboundedSum", np.add)])
def test_each_block_has_its_own_implication(load, norm, aggregate, tmp_path):
    second = "RuleBlock:\n implication: AlgebraicProduct\n rule: if x is low then y is a with"
    changes = ["rule: if x is low then y is a with", second, "Linear 4 9", "Ramp 1 4"]
    load(FLL, *FLL_SETS, "Maximum", norm, *changes).save(tmp_path / "blocks.rules")
    y = (np.arange(40_000) + 0.5) / 10_000
    a, b = np.interp(y, [0, 2], [1, 0]), np.interp(y, [1, 4], [0, 1])
    union = aggregate(aggregate(np.minimum(a, 0.25), 0.125 * a), 0.75 * b)
    assert fz.load(tmp_path / "blocks.rules")(0.75) == pytest.approx(y @ union / union.sum())


def test_an_fcl_output_with_no_default_holds(load):
    model = load(FCL, "DEFAULT := 7;", "", "(0, 0) (1, 1)", "TRIAN 0 1 2")
    np.testing.assert_equal(model.predict([[3, 0], [1, 0], [3, 0]]), [math.nan, 10, 10])


def test_one_of_several_function_blocks_is_chosen(load):
    both = (FCL, FCL, FCL + FCL.replace("demo", "other").replace("a := 2", "a := 3"))
    assert at(load(*both, block="other"), 0) == 3
    with pytest.warns(fz.FuzzyctlWarning, match="demo, other; the first"):
        assert at(load(*both), 0) == 2


@pytest.mark.parametrize(
    ("text", "changes", "words"),
    [
        (FCL, ("3 : IF x IS high", "3 : IF x IS high OR x IS low AND w"), "add parentheses"),
        (FCL, ("AND : MIN;", "AND : PROD; OR : MAX;"), "the last sets both: minimum, maximum"),
        (FIS, ("MF2='t'", "MF1='t'"), "key is repeated"),
        (FCL, ("10;", "10; TERM b := 0;"), "rules mean the last"),
    ],
    ids=["precedence", "pair", "key", "term"],
)
def test_what_tools_read_differently_gets_a_warning(load, text, changes, words):
    with pytest.warns(fz.FuzzyctlWarning, match=words):
        load(text, *changes)


@pytest.mark.parametrize(
    ("text", "old", "new", "line", "cause"),
    [
        (FIS, "NumRules", "TypeReductionMethod='karnikmendel'\nNumRules", 7, "type-2"),
        (FIS, "[0 1 2]", "[0 1 2],[1],[0.1 0.1]", 19, "type-2"),
        (FIS, "'trimf',[0", "'trimff',[0", 19, "did you mean 'trimf'"),
        (FIS, "[0 1 2]", "[0 3 2]", 19, "in order"),
        (FIS, "[0 1 2]", "[0 1]", 19, "takes 3 numbers"),
        (FIS, "'x'", "'x\"", 15, "quotation marks"),
        (FIS, "2, 2 (1) : 1\n", "", 7, "has 2 rules"),
        (FIS, "2, 2 (", "3, 2 (", 31, "'x' has 2 terms"),
        (FIS, "2, 2 (", "0, 2 (", 31, "tests no input"),
        (FIS, "'prod'", "'prd'", 8, "did you mean 'prod'"),
        (FCL, "IS high", "IS hihg", 18, "did you mean 'high'"),
        (FCL, "IS high", "IS high ASUM x IS low", 18, "expected AND, OR or THEN"),
        (FCL, "IF x IS high", "IF " + "(" * 999, 18, "nested deeper"),
        (FCL, "FUZZIFY x", "FUZZIFY z", 4, "in no VAR_INPUT"),
        (FCL, "(1, 1)", "(w, 1e999)", 6, "between 0 and 1"),
        (FCL, "END_DEFUZZIFY", "", 14, "END_DEFUZZIFY"),
        (FCL, "2;\n  TERM b := 10", "GAUSS 2 1; TERM b := GAUSS 9 1", 3, "one for singletons"),
        (FLL, "none", "NilpotentMaximum", 9, "serves only as"),
        (FLL, "Ramp 0 1", "Ramp 0 l", 6, "expected a number"),
        (FLL, "default", "defualt", 11, "did you mean 'default'"),
        (FLL, "x is high", "x is high or x is low", 19, "no disjunction"),
        (FLL, "is b\n", "is\n", 19, "the text ends here"),
    ],
    ids=lambda value: SUFFIXES.get(value, str(value)[:30]),
)
def test_a_mistake_gets_its_line_and_cause(load, text, old, new, line, cause):
    with pytest.raises(RuleFileError, match=cause) as caught:
        load(text, old, new)
    assert caught.value.problems[0].place.line == line


@pytest.mark.filterwarnings("ignore::fuzzyctl.FuzzyctlWarning")
@pytest.mark.parametrize("text", SUFFIXES, ids=SUFFIXES.values())
def test_a_cut_or_mangled_file_loads_or_gets_a_located_error(load, text):
    rng = np.random.default_rng(0)
    for position in range(0, len(text) - 1, 7):
        cut = text[:position]
        for damaged in (cut, cut + rng.choice(list("0-.( '\nx")) + text[position + 1 :]):
            try:
                load(text, text, damaged)
            except RuleFileError as error:
                assert all(problem.place for problem in error.problems), damaged
            else:
                assert damaged != cut or text is FLL  # which has no mark at its end


@pytest.mark.parametrize(
    ("formula", "expected"),  # as pyfuzzylite 8 gives them, at x = 1
    [
        ("~7 % 3", 2),
        ("7 % (x - 4)", -2),
        ("2 * 7 % 4 * 3", 6),
        ("~2^2 + 2^~2", 4.25),
        ("!0 + !2 + !!x", 2),
        ("x and 0 or 3", 1),
        ("1 + x and 0", 0),
    ],
)
def test_fuzzylites_operators(load, formula, expected):
    assert load(FLL, "Linear 4 9", f"Function {formula}")(1.0) == pytest.approx(expected)


@pytest.mark.parametrize("text", SUFFIXES, ids=SUFFIXES.values())
@pytest.mark.parametrize(
    "retype",
    [
        str.upper,
        str.lower,
        lambda text: text.replace("\n", " \r"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: re.sub(r"\bx\b", "de\u0301bit", text).replace("low", "धीमा"),
    ],
)
def test_a_file_as_people_type_it(load, text, retype):
    assert at(load(text, text, retype(text)), 0.25) == pytest.approx(USUAL)


@pytest.mark.parametrize("text", SUFFIXES, ids=SUFFIXES.values())
def test_rules_are_counted_against_the_limit(load, text, monkeypatch):
    monkeypatch.setattr("fuzzyctl.formats.foreign.importing.MOST_RULES", 3)
    assert len(load(text).rules) == 3
    monkeypatch.setattr("fuzzyctl.formats.foreign.importing.MOST_RULES", 2)
    with pytest.raises(fz.FuzzyctlError, match="more rules than the limit"):
        load(text)
