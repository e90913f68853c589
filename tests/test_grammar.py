"""The TextMate grammar, run by the library of regular expressions that editors use."""

import json
from pathlib import Path

import onigurumacffi
import pytest

from fuzzyctl.api import bundled_rules

GRAMMAR = Path(__file__).parents[1] / "editors" / "rules.tmLanguage.json"
PATTERNS = json.loads(GRAMMAR.read_text(encoding="utf-8"))["patterns"]
SCANNER = onigurumacffi.compile_regset(*(pattern["match"] for pattern in PATTERNS))


def scoped(line):
    """Each coloured piece, with its scope. The earliest match wins, and then the first pattern."""
    index, match = SCANNER.search(line, 0)
    while match:
        pattern = PATTERNS[index]
        for group, capture in pattern.get("captures", {0: pattern}).items():
            yield match[int(group)].strip(), capture["name"]
        index, match = SCANNER.search(line, match.end())


@pytest.mark.parametrize(
    ("line", "piece", "scope"),
    [
        ("Input größe [0, 1]", "Input", "storage.type"),
        ("Input größe [0, 1]", "größe", "entity.name.type"),
        ("input rate [-2, 2] rad/s: low, high", "rad/s", "string.unquoted.unit"),
        ("input rate [-2, 2] rad/s: low, high", "high", "variable"),
        ("  table = ramp(0, 1.5e-3)", "table", "entity.name.tag.term"),
        ("  table = ramp(0, 1.5e-3)", "ramp", "support.function"),
        ("  table = ramp(0, 1.5e-3)", "1.5e-3", "constant.numeric"),
        ('if "a # b" is very x2 then y is on', "if", "keyword.control"),
        ('if "a # b" is very x2 then y is on', '"a # b"', "string.quoted"),
        ('if "a # b" is very x2 then y is on', "very", "storage.modifier.hedge"),
        ('if "a # b" is very x2 then y is on', "x2", "variable"),
        ("IF visits IS seldom THEN island IS on  # IF not", "seldom", "variable"),
        ("IF visits IS seldom THEN island IS on  # IF not", "island", "variable"),
        ("IF visits IS seldom THEN island IS on  # IF not", "# IF not", "comment"),
        ("default | low | high", "default", "variable"),
        ("|---|:--:|", "|---|:--:|", "punctuation.separator.ruling"),
    ],
)
def test_a_piece_has_its_scope(line, piece, scope):
    assert dict(scoped(line))[piece].startswith(scope)


@pytest.mark.parametrize("name", bundled_rules())
def test_only_brackets_are_left_plain(name):
    def letters(text):
        return [letter for letter in text if letter not in " ()[]"]

    for line in bundled_rules()[name].read_text(encoding="utf-8").splitlines():
        assert letters("".join(piece for piece, _ in scoped(line))) == letters(line)
