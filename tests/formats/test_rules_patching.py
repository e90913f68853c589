import pytest

from fuzzyctl.formats.language.patching import patched_text
from fuzzyctl.formats.language.reader import parse_rules

BEFORE = """\
# Mine.
INPUT a [0, 1] m: lo, hi   # evenly
input b [-pi, pi]: lo,
   hi
input c [0, 4]
  near = triangle( -pi/4, 1,2 )  # odd spacing
output y

table y
| a \\ b | lo | hi |
|:--|--:|---|
| lo | 1 | 2 |  # first
| hi | - | 3 with 0.5 |

table y
| a \\ c | near |
| lo | 5 |

if c is near then y = 1 + 2 * a  # slope
   - 3 * b
"""
AFTER = """\
# Mine.
INPUT a [0, 1] m   # evenly
  lo = ramp(0.9, 0)
  hi = ramp(0, 0.9)
input b [-pi, pi]: lo,
   hi
input c [0, 4]
  near = triangle( -pi/4, 1.25,2 )  # odd spacing
output y

table y
| a \\ b | lo     | hi         |
|:------|-------:|------------|
| lo    | -1.125 | 2 WITH 3   |  # first
| hi    | -      | 3 with 0.7 |

table y
| a \\ c | near |
| lo | 5 |

if c is near then y = 1 - 0.5 * a  # slope
   + 4 * b
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_numbers_change_and_only_changed_tables_are_realigned(newline):
    before, after = (parse_rules(text.replace("\n", newline)) for text in (BEFORE, AFTER))
    assert patched_text(after, before.source) == after.source.text


def test_a_new_conclusion_or_shape_replaces_only_its_own_statement():
    text = BEFORE.replace("triangle( -pi/4, 1,2 )", "gaussian(1, 2)").replace(
        "1 + 2 * a", "1 + a^2"
    )
    assert patched_text(parse_rules(text), parse_rules(BEFORE).source) == text.replace(
        "a^2", "(a^2)"
    )


def test_other_rules_cannot_be_patched_in():
    other = parse_rules(BEFORE + "IF a IS lo THEN y = 1")
    assert patched_text(other, parse_rules(BEFORE).source) is None
