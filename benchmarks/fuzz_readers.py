"""Fuzzes the reader of one format: anything but a `FuzzyctlError`, or a hang, is a fault.

    pip install atheris
    python benchmarks/fuzz_readers.py .fcl FOLDER_OF_SAMPLES -max_total_time=300 -timeout=10

The formats are .rules, .fis, .fcl, .fll, .json (models and plants) and .csv. New inputs are added
to the folder. Rules that load must also be written afresh, and load again.
"""

import sys
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["fuzzyctl.formats"]):
    import fuzzyctl as fz
    from fuzzyctl.formats import saved_models, saved_plants  # noqa: F401
    from fuzzyctl.formats.foreign import fcl_reader, fis_reader, fll_reader  # noqa: F401
    from fuzzyctl.formats.foreign.fcl_writer import format_fcl
    from fuzzyctl.formats.foreign.fll_writer import format_fll
    from fuzzyctl.formats.language.writer import format_rules
    from fuzzyctl.formats.tables import read_table


def attempt(function, *arguments):
    with suppress(fz.FuzzyctlError):
        return function(*arguments)
    return None


def rules(path: Path) -> None:
    if model := attempt(fz.load, path):
        fz.parse(format_rules(replace(model.base, source=None)))
        attempt(format_fll, model.base)
        attempt(format_fcl, model.base)


def saved(path: Path) -> None:
    attempt(fz.load, path)
    attempt(fz.load_plant, path)


def table(path: Path) -> None:
    if read := attempt(read_table, path):
        for name in read.names:
            attempt(read.numbers, name)
            attempt(read.text, name)
        if clock := attempt(read.clock, []):
            attempt(read.sample_time, clock)


def check(data: bytes) -> None:
    path.write_bytes(data)
    {".json": saved, ".csv": table}.get(path.suffix, rules)(path)


with TemporaryDirectory() as folder, warnings.catch_warnings():
    warnings.simplefilter("ignore", fz.FuzzyctlWarning)
    path = Path(folder) / f"fuzzed{sys.argv.pop(1)}"
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
