"""The `fuzzyctl` command: finds the subcommand, and turns what goes wrong into an exit status."""

import errno
import gc
import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial, wraps
from importlib import import_module
from typing import Annotated, Any

import typer

from fuzzyctl.errors import FuzzyctlError, FuzzyctlWarning

# Each is a module here with a function `command`. Only the one that is asked for is imported.
COMMANDS = {
    "eval": "evaluate",
    "plot": "plot",
    "simulate": "simulate",
    "fit": "fit",
    "identify": "identify",
    "tune": "tune",
    "distil": "distil",
    "compare": "compare",
    "check": "check",
    "convert": "convert",
    "studio": "studio",
    "list": "bundled",
    "new": "new",
}

FINDING, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141
#: Imports make many objects and little garbage, which the usual 700 would search again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def program() -> int:
    """The command as a process of its own, which may therefore change the interpreter's state."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error does
    status = main()
    gc.freeze()  # or Python searches all that was imported for garbage as it exits
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and give its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", FuzzyctlWarning)
            warnings.showwarning = partial(_show_warning, set(), warnings.showwarning)
            typer.main.get_command(_application(arguments[0])).main(arguments, "fuzzyctl")
    except (FuzzyctlError, OSError) as error:
        return _refuse(error)
    except MemoryError:
        return _refuse("out of memory; ask for less at once")
    except KeyboardInterrupt:
        return INTERRUPTED
    except SystemExit as stop:
        return _refuse(stop.code) if isinstance(stop.code, str) else stop.code or 0
    return 0


def _refuse(reason: object) -> int:
    print(f"error: {reason}", file=sys.stderr)
    return BAD_INPUT


def _application(asked: str) -> typer.Typer:
    application = typer.Typer(
        callback=_root,
        add_completion=False,
        rich_markup_mode=None,  # Rich is slow to load, and would read [brackets] as markup
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in [asked] if asked in COMMANDS else COMMANDS:
        command = import_module(f"fuzzyctl.cli.{COMMANDS[name]}").command
        application.command(name)(_with_output_flushed(command))
    return application


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"fuzzyctl {version('fuzzyctl')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Fuzzy-logic control and simulation. Try: fuzzyctl simulate cartpole --plot run.png"""


def _with_output_flushed(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        try:
            try:
                command(**options)
            finally:
                print(end="", flush=True)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.ENOSPC):
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
            if isinstance(error, BrokenPipeError):
                raise typer.Exit(PIPE_CLOSED) from None
            raise FuzzyctlError("cannot print the results: the disk is full") from None

    return run


def _show_warning(shown: set[str], usual: Any, message: Any, *details: Any, **more: Any) -> None:
    if not isinstance(message, FuzzyctlWarning):
        usual(message, *details, **more)
    elif str(message) not in shown:
        shown.add(str(message))
        print(f"note: {message}", file=sys.stderr)
