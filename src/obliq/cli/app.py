"""The `obliq` command."""

import io
import os
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

import obliq
from obliq.cli.options import with_flag_groups
from obliq.cli.output import say
from obliq.errors import NO_ROOM, ObliqError
from obliq.kernels import before_first_compile
from obliq.show.layout import SPELT_OUT
from obliq.show.progress_bar import progress_bar

# Each command, and its module in this folder.
_COMMANDS = {name: name for name in ("fit", "plot", "explore", "agree", "plan", "groups", "calibrate", "table")}
_COMMANDS["app"] = "serve"


def application(names: Iterable[str] = _COMMANDS) -> typer.Typer:
    """With only these commands, since importing and declaring all of them would take a sixth of a short run."""
    modules = {name: import_module(f"obliq.cli.{_COMMANDS[name]}") for name in names}
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        epilog=_examples([line for module in modules.values() for line in module.EXAMPLES[:1]]),
    )
    for name, module in modules.items():
        declare = app.command(name, epilog=_examples(module.EXAMPLES), no_args_is_help=name != "app")
        declare(with_flag_groups(module.command))
    return app


def _examples(lines: list[str]) -> str:
    return "\n\n".join(["Examples:", *lines])


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"obliq {obliq.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
) -> None:
    """Fit a straight line when both variables carry error."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=SPELT_OUT)  # A symbol or a column's name may not fit the terminal's encoding.
    before_first_compile(lambda: say("obliq: compiling for this machine. It takes a few seconds, once."))
    app = application(_COMMANDS.keys() & sys.argv[1:2] or _COMMANDS)
    try:
        with progress_bar():
            try:
                app(prog_name="obliq", windows_expand_args=False)  # A quoted pattern is for obliq to expand.
            finally:
                sys.stdout.flush()
    except ObliqError as error:
        say(f"obliq: {error}")
        sys.exit(2)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        say(f"obliq: Cannot write the output: {error.strerror}. Make room on that disk, or send it elsewhere.")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python would try the write again at exit.
        sys.exit(2)
    except MemoryError:
        say("obliq: the data do not fit in this machine's memory. Use fewer rows, or a larger machine.")
        sys.exit(2)
