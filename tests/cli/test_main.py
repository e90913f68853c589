import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from fuzzyctl.cli import COMMANDS

PROGRAM = [sys.executable, "-m", "fuzzyctl"]


def test_version(cli):
    assert cli("--version") == (0, f"fuzzyctl {version('fuzzyctl')}\n", "")


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_listed_and_has_help(cli, name):
    assert f"\n  {name} " in cli("").out
    assert cli(f"{name} --help").out.startswith(f"Usage: fuzzyctl {name}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simulat", "simulate"),
        ("eval brakin", "did you mean 'braking'?"),
        ("eval missing.rules", "cannot read missing.rules"),
        ("eval braking sped=1 distance=2", "did you mean 'speed'?"),
        ("eval braking speed=1", "no value is given for input 'distance'"),
        ("eval braking speed=nan distance=1", "input speed: expected a finite number"),
        ("eval braking speed=49,5 distance=1", "not '49,5'"),
        ("eval braking speed=1 speed=2", "'speed' is given twice"),
        ("eval braking 1 2", "expected NAME=VALUE, not '1'"),
        ("eval braking '[red]x[/red]=1'", "'[red]x[/red]'"),
        ("plot braking --kind surfce", "did you mean 'surface'?"),
        ("plot braking --kind curve -o a.doc", "its extension names no format"),
        ("simulate cartpole --param pole_mas=1", "did you mean 'pole_mass'?"),
        ("simulate cartpole --initial angel=1", "did you mean 'angle'?"),
        ("simulate cartpole --initial angle=0.1 rate=1", "needs its own flag"),
        ("simulate cartpole braking", "'speed'"),
        ("simulate cartpole --dropout 2", "probability"),
        ("simulate cartpole --plot nowhere/a.png", "there is no folder nowhere"),
        ("simulate cartpole --animate a.png", ".gif"),
        ("simulate a.rules cartpole", "name the plant first"),
        ("simulate cartpole -o a.doc", "its extension names no format"),
        (f"simulate cartpole {'x' * 300}=1", "too long"),
        ("new a.rules", "--plant"),
    ],
)
def test_bad_input_is_named(cli, line, message):
    result = cli(line)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "line", ["eval braking --data a.csv -o b.csv", "tune tank --budget 1e5 -o a.rules"]
)
def test_a_plain_command_leaves_slow_libraries_alone(line, tmp_path):
    (tmp_path / "a.csv").write_text("speed,distance\n1,2\n")
    words = [sys.executable, "-X", "importtime", *PROGRAM[1:], *line.split()]
    imports = subprocess.run(words, capture_output=True, check=True, cwd=tmp_path).stderr
    assert b"matplotlib" not in imports
    assert b"scipy.stats." not in imports


def test_eval_loads_nothing_heavy():
    line = [sys.executable, "-X", "importtime", *PROGRAM[1:], "eval", "braking", "--explain"]
    done = subprocess.run([*line, "speed=1", "distance=2"], capture_output=True, check=True)
    loaded = {row.split("|")[-1].strip() for row in done.stderr.decode().splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"llvmlite", "rich", "matplotlib", "scipy", "fuzzyctl.simulation"}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")
class TestProcess:
    def test_a_closed_pipe_is_quiet(self):
        reader, writer = os.pipe()
        os.close(reader)
        line = [*PROGRAM, "eval", "braking", "speed=1", "distance=2"]
        done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE)
        os.close(writer)
        assert (done.returncode, done.stderr) == (141, b"")

    @pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
    def test_a_full_disk_is_named(self):
        with Path("/dev/full").open("w") as full:
            done = subprocess.run([*PROGRAM, "list"], stdout=full, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr.endswith(b"the disk is full\n")) == (2, True)

    def test_an_interrupt_is_quiet(self, tmp_path):
        plant = tmp_path / "slow.py"
        plant.write_text("import time\nprint('ready', flush=True)\ntime.sleep(60)\n")
        with subprocess.Popen(
            [*PROGRAM, "simulate", plant],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            assert process.stderr.readline() == b"ready\n"
            process.send_signal(signal.SIGINT)
            assert (process.stderr.read().strip(), process.wait()) == (b"", 130)
