"""Fuzzes the reader of one format: anything but a `FuzzyctlError`, or a hang, is a fault.

    pip install atheris
    python benchmarks/fuzz_readers.py .fcl FOLDER_OF_SAMPLES -max_total_time=300 -timeout=10

New inputs are added to the folder. What loads must also convert to `.rules`, and load again.
"""

import sys
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["fuzzyctl.formats"]):
    import fuzzyctl as fz
    from fuzzyctl.formats.foreign import fcl_reader, fis_reader, fll_reader  # noqa: F401
    from fuzzyctl.formats.rules_writer import format_rules


def read(data: bytes) -> None:
    path.write_bytes(data)
    model = None
    with suppress(fz.FuzzyctlError):
        model = fz.load(path)
    if model is not None:
        fz.parse(format_rules(model.base))


with TemporaryDirectory() as folder, warnings.catch_warnings():
    warnings.simplefilter("ignore", fz.FuzzyctlWarning)
    path = Path(folder) / f"fuzzed{sys.argv.pop(1)}"
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
