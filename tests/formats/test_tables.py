from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fuzzyctl import FuzzyctlError
from fuzzyctl.formats.tables import format_table, read_table, write_table

CLEAN = "x,y\n0.5,1200.25\n-1.125,3\n2,4.5\n"


@pytest.fixture
def read(tmp_path):
    def read(text, *expected, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, expected, **options)

    return read


@pytest.mark.parametrize("expected", [(), ("x", "y")])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        "Tank test, run 3, by Ann\nRate,100\n\n" + CLEAN.upper(),
        "Tank test,\n,\n" + CLEAN.replace("\n", "\n\n  \n"),
        "# " + CLEAN + "# the end\n",
        CLEAN.replace("y\n", "y\n[m],[kg]\n"),
        CLEAN.replace("y\n", "y\ns,-\n"),
        "# " + CLEAN.replace(",", " "),
        "#\t" + CLEAN.replace(",", "\t"),
        "# " + CLEAN.replace(",", " ").replace("\n", " \n"),
        "% " + CLEAN.replace(",", " "),
        CLEAN.replace(",", " ").replace("x y", "x (m) y [kg]"),
        CLEAN + "\x1a",
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("3\n", "3\nx,y\n"),
        'note,x,y,\n"a, b;\nc",0.5,"1,200.25",\n,−1.125,3\nok,2,4.5,\n',
        "x;y\n0,5;1.200,25\n-1,125;3\n2;4,5",
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_numbers(read, text, expected):
    table = read(text, *expected)
    assert table.numbers("x").tolist() == [0.5, -1.125, 2]
    assert table.numbers("y").tolist() == [1200.25, 3, 4.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nx,y\n1,2\n3,\n4,5\n", "row 5, column 'y': the cell is empty"),
        ("x,y\n1,2\n3\n4,5\n", "row 3, column 'y': the cell is empty"),
        ('y\n1\n""\n4\n', "row 3, column 'y': the cell is empty"),
        ("x,y\nn/a,n/a\n1,2\n3,4\n", "row 2, column 'y': 'n/a' is not a number"),
        ("x,y\n1,2\n3,NaN\n4,5\n", "'NaN' is not a number"),
        ("x,y\n1,1_000\n", "'1_000' is not a number"),
        ('x,y\n1,"1,234"\n2,5\n', "'1,234' may be 1234 or 1.234"),
        ("x;y\n1;1.234\n2;5\n", "'1.234' may be 1234 or 1.234"),
        ("x;y\n1;1,5\n2;2.5\n", "'2.5' is not a number with ',' as its decimal mark"),
        ("x,y\n1,2\n1,5,2\n3,4\n", "row 3 has 3 cells"),
        ("x,y\na,2\nb,3\nTotal,5\n", "row 4 is a total"),
        ("flow rate y z\n1 2 3\n", "more names than a row has cells"),
        ("Flow, l/s,y,z\n1,2,3\n", "more names than a row has cells"),
        ("x y z\n1 2 3\n4   6\n7 8 9\n", "row 3 lacks a cell"),
        ("x,y,y\n1,2,3\n", "two columns called 'y'"),
        ("x,yy\n1,2\n", "did you mean 'yy'"),
        ("1,2\n3,4\n", "a row that names the columns"),
        ("", "a row that names the columns"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_place(read, text, message):
    with pytest.raises(FuzzyctlError, match=message):
        read(text, "y").numbers("y")


def test_another_column_or_an_option_settles_the_decimal_mark(read):
    assert read("x;y\n0,5;1.234\n").numbers("y").tolist() == [1234]
    assert read("x;y\n1;1,234\n", decimal=",").numbers("y").tolist() == [1.234]


@pytest.mark.parametrize(
    ("name", "cells", "dt"),
    [
        ("time", ["0", "0.25", "0.5"], 0.25),
        ("Time (ms)", ["0", "21", "40"], 0.02),
        ("at", ["2030-01-31T23:59:59.9Z", "2030-02-01T00:00:00Z", "2030-02-01T00:00:00.1Z"], 0.1),
        ("at", ["23:59:50", "00:00:00", "00:00:10"], 10),
        ("at", ["01/02/2030 23:00", "02/02/2030 00:00", "02/02/2030 01:00"], 3600),
        ("at", ["02/01/2030 23:00", "02/02/2030 00:00", "02/02/2030 01:00"], 3600),
        ("date,time", ["30.01.2030,23:59", "31.01.2030,00:00", "31.01.2030,00:01"], 60),
    ],
)
def test_the_sample_time_comes_from_the_timestamps(read, name, cells, dt):
    table = read(f"{name},y\n" + "".join(f"{cell},1\n" for cell in cells))
    assert table.sample_time(table.clock(["y"])) == dt


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["0", "1", "2", "4", "5"], "row 5, column 'timestamp': there is a gap: 2 s"),
        (["0", "1", "1", "2"], "row 4, .* no later"),
        (["01/01/2030", "01/02/2030", "01/03/2030"], "the day or the month first"),
        (["45000.25", "45000.5", "45000.75"], "may not be seconds"),
    ],
)
def test_uneven_or_unclear_times_are_refused(read, cells, message):
    with pytest.raises(FuzzyctlError, match=message):
        read("timestamp,y\n" + "".join(f"{cell},1\n" for cell in cells)).sample_time(["timestamp"])


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_written_numbers_come_back_exactly(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("tables") / "table.csv"
    write_table(path, [("x", np.array(values)), ("y", -np.array(values))])
    assert read_table(path).numbers("x").tolist() == values


def test_whole_numbers_are_written_whole_and_missing_ones_as_nan():
    columns = [("n", np.array([1, 2])), ("x", np.array([1.0, 0.1]))]
    assert format_table(columns) == "n,x\n1,1.0\n2,0.1\n"
    assert format_table([*columns, ("y", np.array([np.nan, 1]))]).endswith("nan\n2,0.1,1.0\n")


def test_text_stays_text_in_a_spreadsheet():
    assert format_table([("=A1", np.array(["@x", "-1", "-x"]))]) == "'=A1\n'@x\n-1\n'-x\n"


def test_a_spreadsheets_own_encoding_is_read(read):
    assert read("Débit;T (°C)\n1,5;20\n".encode("cp1252")).names == ["Débit", "T (°C)"]


def test_names_and_labels_match_however_they_are_typed(read):
    table = read("x,e\u0301tat\n1,GELÉ\n2,gelé\n3,gele\u0301\n4,gelé\n5,a\n6,A\n")
    assert table.text("état").tolist() == ["gelé"] * 4 + ["a", "A"]


@pytest.mark.parametrize("labels", [["AaBb", "aaBb", "aabb", "AABB"], ["mPa", "MPa"]])
def test_labels_whose_case_has_a_meaning_stay_apart(read, labels):
    assert read("x,y\n" + "".join(f"1,{x}\n" for x in labels)).text("y").tolist() == labels


def test_labels_are_spelt_as_the_classes_of_a_model(read):
    table = read("x,y\n1,COLD\n2,COLD\n3,cold.\n4,low\n5,LOW\n")
    assert table.text("y", ["cold", "low", "LOW"]).tolist() == ["cold"] * 3 + ["low", "LOW"]


NUMBERS = ["1", "-2.5", "1.234", "1,234", "0,5", "1e3", " 7 ", "-0", ".5", "9" * 400]
CELLS = st.sampled_from([*NUMBERS, "", "nan", "true", '"3"', "a", "Total", "12:30:00"])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(",;\t "), st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=3))
@example("\t", [("1.234", ""), ("1.234", "0,5")])
@example(",", [("1", "-0")])
@example(" ", [("1", "1")] * 400 + [("1\t1", "")])
def test_the_quick_readers_agree_with_the_careful_one(tmp_path_factory, separator, rows):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_text("".join(f"{a}{separator}{b}\n" for a, b in [("x", "y"), *rows]))

    def outcome(name):
        try:
            table = read_table(path, ["x", "y"])
            return repr((table.numbers if table.is_numeric(name) else table.text)(name).tolist())
        except FuzzyctlError as error:
            return str(error)

    quick = [outcome("x"), outcome("y")]
    with mock.patch("fuzzyctl.formats.table_columns._LARGE", 0):
        assert quick == [outcome("x"), outcome("y")]
    with mock.patch("fuzzyctl.formats.tables.tidy_columns", return_value=None):
        assert quick == [outcome("x"), outcome("y")]


def test_an_unused_name_may_repeat(read):
    assert read("note,y,note\n1,2,3\n\n# end\n").numbers("y").tolist() == [2]


def test_a_column_answers_to_its_name_without_the_unit(read):
    table = read("Head (m),Temp [°C],Flow (l/s),Flow (gpm)\n1,2,3,4\n")
    assert [table.numbers(name)[0] for name in ("head", "temp", "flow_gpm")] == [1, 2, 4]
    assert not table.has("flow")


def test_a_large_table_comes_back_exactly(tmp_path):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, 30_000)) * 10.0 ** random.integers(-300, 300, (2, 30_000))
    write_table(tmp_path / "large.csv", [("x", x), ("y", y)])
    table = read_table(tmp_path / "large.csv")
    np.testing.assert_array_equal([table.numbers("x"), table.numbers("y")], [x, y])
