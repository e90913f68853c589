from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from strategies import rule_bases

from fuzzyctl.formats.language.reader import parse_rules
from fuzzyctl.formats.language.writer import format_rules

TIDY = """\
inference mamdani(and=product)

param gain = 0.1 [0, 2]

input angle [-0.5, 0.5] rad
  low    = ramp(0, -0.5)
  medium = points((-0.5, 0), (gain, 1), (0.5, 0))

input "air quality" [0, 1]: poor, fair, good
  from gain*smoke - 1
  unbounded

output force [-20, 20] N: pull, push
  default previous

table force
| angle \\ "air quality" | poor | fair | good          |
|-----------------------|------|------|---------------|
| low                   | pull | -    | -0.25         |
| medium                | push | pull | push WITH 0.5 |

IF angle IS NOT very low OR "air quality" IS poor THEN force = 30*angle - 2*gain + 1 WITH gain
"""
COMMENTED = (
    "\ufeffPARAM a = (1+1)*pi  # kept\r\nparam b=−1[-2,2]\r\n"
    "input x [0,1]: lo, hi\r\noutput y\r\nif x is lo then y = a*b"
)


def with_values(base, **values):
    changed = [replace(p, value=values.get(p.name, p.value)) for p in base.parameters]
    return replace(base, parameters=tuple(changed))


@pytest.mark.parametrize("wild", [False, True])
def test_a_written_rule_base_reads_back_the_same(wild):
    @settings(
        max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
    )
    @given(rule_bases(wild=wild))
    def round_trip(base):
        assert parse_rules(format_rules(base)) == base

    round_trip()


def test_a_new_file_has_tables_shorthand_and_aligned_terms():
    assert format_rules(replace(parse_rules(TIDY), source=None)) == TIDY


def test_a_rule_prints_as_one_line():
    assert str(parse_rules(TIDY).rules[-1]) == TIDY.splitlines()[-1]


def test_a_loaded_file_keeps_its_text():
    assert format_rules(parse_rules(COMMENTED)) == COMMENTED


def test_only_changed_parameters_are_patched():
    base = parse_rules(COMMENTED)
    assert format_rules(with_values(base, b=0.25)) == COMMENTED.replace("−1", "0.25")
    assert format_rules(with_values(base, a=-3)) == COMMENTED.replace("(1+1)*pi", "-3")


@pytest.mark.parametrize("keep_source", [True, False])
def test_bounds_widen_to_hold_a_value_so_that_the_file_loads(keep_source):
    base = with_values(parse_rules(COMMENTED), b=5)
    text = format_rules(base if keep_source else replace(base, source=None))
    saved = parse_rules(text).parameters[1]
    assert (saved.value, saved.bounds) == (5, (-2, 5))


def test_a_source_that_no_longer_describes_the_rule_base_is_not_used():
    base = parse_rules(TIDY)
    changed = replace(base, rules=base.rules[::-1])
    assert parse_rules(format_rules(changed)) == changed


def test_a_long_list_of_points_is_wrapped():
    points = ", ".join(f"({k / 7}, {k % 2})" for k in range(30))
    base = parse_rules(f"output y [0, 5]\n a = points({points})")
    text = format_rules(replace(base, source=None))
    assert max(map(len, text.splitlines())) <= 100
    assert parse_rules(text) == base
