"""The entry point: runs one command and turns what happens into a message and an exit status."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import closing

from reportgen.cli.console import Console
from reportgen.cli.parser import parse
from reportgen.errors import InputError
from reportgen.runner.worker import tune_process


def main(arguments: Sequence[str]) -> int:
    try:
        args = parse(arguments)
        with closing(Console()) as console:
            status: int = args.handler(args, console)
        return status
    except InputError as error:
        return _fail(str(error), 2)
    except BrokenPipeError:  # whoever read the output has stopped, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _fail(f"{error.strerror}: {error.filename}" if error.filename else error.strerror or str(error), 2)
    except KeyboardInterrupt:
        return _fail("Interrupted. Nothing that was finished is lost.", 128 + signal.SIGINT)


def _fail(message: str, status: int) -> int:
    print(f"reportgen: {message}", file=sys.stderr)
    return status


def launch() -> None:
    tune_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = main(sys.argv[1:])
    gc.freeze()  # spares the interpreter a walk through every library's objects on its way out
    sys.exit(status)
