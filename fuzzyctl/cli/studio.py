"""`fuzzyctl studio`: edit a rule file in the browser while its plant responds."""

import secrets
import webbrowser
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated
from urllib.parse import urljoin

from typer import Argument, Option

from fuzzyctl import api
from fuzzyctl.cli import options
from fuzzyctl.cli.loading import with_params
from fuzzyctl.cli.options import Pairs
from fuzzyctl.cli.output import note
from fuzzyctl.cli.scenario import scenario_flags
from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.values import assignments, number
from fuzzyctl.simulation.scenario import Scenario


@scenario_flags
def command(
    path: Annotated[Path, Argument(metavar="FILE", help="The .rules file to edit.")],
    *,
    plant_name: Annotated[
        str | None, Option("--plant", metavar="PLANT", help="A .py file, or a bundled name.")
    ] = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 0,
    browse: Annotated[bool, Option("--open", help="Open the page in your browser.")] = False,
    budget: Annotated[float | None, Option(metavar="STEPS", help="The most for a tuning.")] = None,
    scenario: Scenario,
    param: Annotated[Pairs, options.pairs("--param", "Change a parameter of the plant.")] = None,
    wire: options.Wire = None,
    seed: options.Seed = 0,
) -> None:
    """Edit a rule file in the browser while its plant responds.

    For example: fuzzyctl studio mine.rules --plant cartpole
    """
    _check_usable(path)
    from fuzzyctl.studio.document import Document
    from fuzzyctl.studio.loop import Loop
    from fuzzyctl.studio.server import listen
    from fuzzyctl.studio.session import Session

    if not plant_name and (param or wire or any(x != {} for x in scenario.given.values())):
        raise FuzzyctlError("--param, --wire and a scenario describe a closed loop; add --plant")
    loop = None
    if plant_name:
        plant = with_params(api.load_plant(plant_name), assignments(param, "--param", number))
        loop = Loop(plant, scenario, assignments(wire, "--wire", str), seed, budget)
    document = Document(path)
    document.read()  # a file that cannot be read is reported here, and not in the page
    # Other users can read a browser's command line, so the token stays out of it.
    ticket = secrets.token_urlsafe() if browse else ""
    server, address = listen(Session(document, loop), port, ticket)
    print(address, flush=True)
    note(f"open that address to edit {path}; Ctrl-C stops the studio")
    if browse:
        webbrowser.open(urljoin(address, f"/{ticket}"))
    server.serve_forever()


def _check_usable(path: Path) -> None:
    if path.suffix.lower() != ".rules":
        raise FuzzyctlError(
            f"the studio edits a .rules file of your own; `fuzzyctl convert {path} mine.rules` "
            "makes one from a bundled name or another format"
        )
    if find_spec("flask") is None:
        raise FuzzyctlError("the studio needs the package flask: pip install 'fuzzyctl[studio]'")
