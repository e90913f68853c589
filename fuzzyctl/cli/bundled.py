"""`fuzzyctl list`: the plants and rule files that come with the package."""

from pathlib import Path
from typing import Any

from fuzzyctl import api
from fuzzyctl.cli import options
from fuzzyctl.cli.output import print_json, print_table
from fuzzyctl.formats.files import read_text


def command(as_json: options.Json = False) -> None:
    """List the bundled plants and rule files.

    Their names work wherever a path does.
    """
    groups = {
        "plants": {name: _plant(name, path) for name, path in api.bundled_plants().items()},
        "rules": {name: _rules(name, path) for name, path in api.bundled_rules().items()},
    }
    if as_json:
        print_json(groups)
        return
    rows = []
    for heading, group in groups.items():
        rows += [["", ""], [heading.capitalize(), ""]]
        for name, facts in group.items():
            signals = f"{', '.join(facts['inputs'])} -> {', '.join(facts['outputs'])}"
            rows += [[f"  {name}", facts["description"]], ["", f"  {signals}"]]
    print_table(rows[1:])


def _plant(name: str, path: Path) -> dict[str, Any]:
    plant = api.load_plant(name)
    facts = ("description", "inputs", "outputs", "states", "tracks", "dt", "params", "units")
    return {fact: getattr(plant, fact) for fact in facts} | {"path": str(path)}


def _rules(name: str, path: Path) -> dict[str, Any]:
    """The description is the first sentence of the file's opening comment."""
    model = api.load(name)
    description = read_text(path).partition("\n")[0].lstrip("# ").partition(". ")[0].rstrip(".")
    signals = {"inputs": model.inputs, "outputs": model.outputs}
    return {"description": description, **signals, "path": str(path)}
