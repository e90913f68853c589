"""`fuzzyctl new`: a starter rule file or plant."""

import os
import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fuzzyctl import api
from fuzzyctl.cli.output import note, working
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.files import write_whole


def command(
    path: Annotated[
        Path, Argument(metavar="FILE", help="NAME.rules for a rule file, or NAME.py for a plant.")
    ],
    plant: Annotated[
        str | None, Option("--plant", metavar="PLANT", help="The plant that the rules control.")
    ] = None,
) -> None:
    """Start a rule file for a plant, or a new plant.

    For example: fuzzyctl new mine.rules --plant cartpole
    """
    if os.path.lexists(path):
        raise FuzzyctlError(f"{path} already exists; choose another name")
    suffix = path.suffix.lower()
    if suffix == ".rules" and plant:
        from fuzzyctl.cli.starter_rules import starter_rules, trial_reference

        with working(f"Drafting rules for {plant}"):
            loaded = api.load_plant(plant)
            text, following = starter_rules(loaded), ["simulate", plant, str(path)]
        following += [f"--reference={h}={x:g}" for h, x in trial_reference(loaded).items()]
    elif suffix == ".py" and not plant:
        text = files("fuzzyctl.cli").joinpath("starter_plant.py").read_text(encoding="utf-8")
        following = ["new", str(path.with_suffix(".rules")), "--plant", str(path)]
    else:
        raise FuzzyctlError(
            f"cannot start {path}: write `new NAME.rules --plant PLANT` for a rule file, "
            "or `new NAME.py` for a plant"
        )
    write_whole(path, text)
    note(f"wrote {path}; next, try: fuzzyctl {shlex.join(following)}")
