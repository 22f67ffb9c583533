"""The entry point: runs one command and turns what happens into a message and an exit status."""

import atexit
import gc
import io
import os
import shutil
import signal
import sys
import tempfile
import textwrap
import traceback
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from reportgen.cli.console import Console, logging_to
from reportgen.cli.parser import parse
from reportgen.errors import InputError
from reportgen.parallel import worker
from reportgen.streams import fill_closed_streams

_OWN_FAULT, _INTERRUPTED, _OUTPUT_CLOSED = 70, 130, 141  # EX_SOFTWARE, and as a shell reports SIGINT and SIGPIPE


def main(arguments: Sequence[str]) -> int:
    debug = "--debug" in arguments  # reading the options can fail too
    try:
        args = parse(arguments)
        debug = args.debug
        with closing(Console()) as console, logging_to(console, debug):
            status: int = args.handler(args, console)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # whoever read the output has stopped, as `head` does
        return _OUTPUT_CLOSED
    except (Exception, KeyboardInterrupt) as error:
        message, status = _verdict(error, debug)
        with suppress(OSError):  # the log may be on the disk that is full
            if debug:
                traceback.print_exception(error)
            print(f"reportgen: {message}", file=sys.stderr)
        return status


def _verdict(error: BaseException, debug: bool) -> tuple[str, int]:
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted. Nothing that was finished is lost.", _INTERRUPTED
    if isinstance(error, InputError):
        return str(error), 2
    if isinstance(error, OSError):
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror or str(error), 2
    if isinstance(error, MemoryError):
        return "There is not enough memory for this job.", 2
    cause = textwrap.shorten(f"{type(error).__name__}: {error}", 300).rstrip(":")
    advice = "" if debug else " Run it again with --debug to see where."
    return f"Stopped by an unexpected error ({cause}).{advice}", _OWN_FAULT


def _find_room_for_caches() -> None:
    """Without a home to write to, as in many containers, Numba fails and every worker compiles for itself."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    nearest = next(path for path in (cache, *cache.parents) if os.path.exists(path))  # noqa: PTH110
    if cache.is_absolute() and nearest.is_dir() and os.access(nearest, os.W_OK):
        return
    os.environ["XDG_CACHE_HOME"] = folder = tempfile.mkdtemp(prefix="reportgen-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for variable in ("KERAS_HOME", "MPLCONFIGDIR"):
        os.environ.setdefault(variable, folder)


def launch() -> None:
    fill_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an engine's id may be outside the terminal's encoding
    with suppress(OSError):
        _find_room_for_caches()
    worker.is_command = True
    worker.tune_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = main(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try again on its way out, and change the exit status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()  # spares the interpreter a walk through every library's objects on its way out: 0.2 s
    sys.exit(status)
