from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("time,wanted,other\n0,0.5,9\n1,0.7,9\n4,0.4,9\n", "level=log.csv:wanted"),
        ("My log\n\nTime (ms);Wanted\r\n0;0,5\r\n1000;0,7\r\n4000;0,4\r\n", "log.csv"),
        (
            "time,wanted\n" + "".join(f"10:00:0{t},0.{y}\n" for t, y in enumerate("57654")),
            "log.csv:WANTED",
        ),
    ],
)
def test_a_reference_follows_a_column_for_as_long_as_it_lasts(cli, text, flag):
    Path("log.csv").write_text(text)
    assert cli(f"simulate tank --reference {flag} -o run.csv").status == 0
    run = np.genfromtxt("run.csv", delimiter=",", names=True)
    assert run["time"][-1] == 4
    expected = np.interp(run["time"], [0, 1, 4], [0.5, 0.7, 0.4])
    assert run["level_reference"] == pytest.approx(expected)


def test_a_column_with_no_times_goes_by_sample(cli):
    Path("log.csv").write_text("wanted\n0.5\n0.6\n0.8\n")
    cli("simulate tank --reference log.csv -o run.csv")
    run = np.genfromtxt("run.csv", delimiter=",", names=True)
    assert run["level_reference"].tolist() == [0.5, 0.6, 0.8]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("log.csv", "choose from time, wanted, other"),
        ("log.csv:wantd", "did you mean 'wanted'"),
        ("log.csv:wanted", "row 3, column 'time': the time is no later"),
        ("none.csv", "cannot read none.csv"),
    ],
)
def test_a_bad_table_is_named(cli, flag, message):
    Path("log.csv").write_text("time,wanted,other\n1,0.5,9\n1,0.7,9\n")
    result = cli(f"simulate tank --reference {flag}")
    assert result.status == 2
    assert message in result.err
