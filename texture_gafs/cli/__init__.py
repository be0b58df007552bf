"""Arguments in, text out. Heavy libraries load only once a command runs, so that --help is quick."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

from texture_gafs.cli.commands import app
from texture_gafs.cli.terminal import say, warnings_as_notes
from texture_gafs.errors import InputError


def run(*command: str) -> None:
    """The program. Python would spend half a second seeking cycles in the libraries, as they load and at exit."""
    gc.set_threshold(200_000, 50)
    atexit.register(gc.freeze)
    main([*command, *sys.argv[1:]])


def main(arguments: Sequence[str] | None = None) -> None:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C
    try:
        with warnings_as_notes():
            app(arguments, prog_name="texture-gafs")
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"Error: {error.filename or 'Cannot write the output'}: {error.strerror or error}.")
        os._exit(1)  # what could not be written would fail again on the way out
    except MemoryError:
        say("Error: out of memory. Try fewer patches, features or jobs.")
        sys.exit(1)
    except SystemExit as stop:
        if stop.code == 130:  # Ctrl-C: an ordinary exit would wait for the searches still under way
            sys.stdout.flush()
            os._exit(130)
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
