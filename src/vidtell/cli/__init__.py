"""The `vidtell` command. Nothing here imports torch until a command has work to do."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from vidtell import __version__
from vidtell.cli import commands
from vidtell.errors import VidtellError
from vidtell.hardware import tune_process
from vidtell.terminal import note


class _Command(TyperCommand):
    """Makes globs work: a list option takes several values, and a file's name may start with -."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [param for param in self.get_params(ctx) if isinstance(param, TyperOption)]
        takes_list = {name: param.multiple for param in options for name in param.opts}
        spelt: list[str] = []
        option = None
        for arg in args:
            if arg.startswith("-") and arg not in takes_list and os.path.lexists(arg):
                arg = f"./{arg}"
            if arg.startswith("-"):
                option = arg if takes_list.get(arg) else None
            elif option and spelt[-1] != option:
                spelt.append(option)
            spelt.append(arg)
        return super().parse_args(ctx, spelt)


app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def _vidtell(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Describe videos in a sentence, train on your own clips, and score captions."""
    if version:
        print(f"vidtell {__version__}")
        raise typer.Exit


for command in commands.COMMANDS:
    app.command(cls=_Command)(command)


def main() -> None:
    """Run the command line. Exit status: 0 all done, 1 some inputs failed, 2 wrong call."""
    # Importing torch makes a million objects, which the collector would visit again and again.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    tune_process()
    for stream in (sys.stdout, sys.stderr):  # Windows redirects in a local code page, adding \r
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")
    try:
        app()
    except VidtellError as error:
        note(f"vidtell: {error}")
        sys.exit(2)
    except OSError as error:  # a full disk, a folder that may not be written
        note(f"vidtell: {error.filename or 'cannot write'}: {error.strerror or error}")
        sys.exit(1)
