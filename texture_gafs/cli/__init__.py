"""Arguments in, text out. Heavy libraries load only once a command runs, so that --help is quick."""

import os
import sys
from collections.abc import Sequence

from texture_gafs.cli.commands import app
from texture_gafs.cli.terminal import say, warnings_as_notes
from texture_gafs.errors import InputError


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        with warnings_as_notes():
            app(arguments, prog_name="texture-gafs")
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except MemoryError:
        say("Error: out of memory. Try fewer patches, features or jobs.")
        sys.exit(1)
    except SystemExit as stop:
        if stop.code == 130:  # Ctrl-C: an ordinary exit would wait for the searches still under way
            sys.stdout.flush()
            os._exit(130)
        raise
