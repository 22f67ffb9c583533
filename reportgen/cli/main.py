"""The entry point: runs one command and turns what happens into a message and an exit status."""

import atexit
import gc
import io
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from reportgen.cli.console import Console
from reportgen.cli.parser import parse
from reportgen.errors import InputError
from reportgen.parallel.worker import tune_process, with_stack_room
from reportgen.streams import fill_closed_streams


def main(arguments: Sequence[str]) -> int:
    try:
        args = parse(arguments)
        with closing(Console()) as console:
            status: int = args.handler(args, console)
        sys.stdout.flush()
        return status
    except InputError as error:
        return _fail(str(error), 2)
    except BrokenPipeError:  # whoever read the output has stopped, as `head` does
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _fail(f"{error.strerror}: {error.filename}" if error.filename else error.strerror or str(error), 2)
    except KeyboardInterrupt:
        return _fail("Interrupted. Nothing that was finished is lost.", 128 + signal.SIGINT)


def _fail(message: str, status: int) -> int:
    with suppress(OSError):  # the log may be on the disk that is full
        print(f"reportgen: {message}", file=sys.stderr)
    return status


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


@with_stack_room
def launch() -> None:
    fill_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an engine's id may be outside the terminal's encoding
    with suppress(OSError):
        _find_room_for_caches()
    tune_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = main(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try again on its way out, and change the exit status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()  # spares the interpreter a walk through every library's objects on its way out
    sys.exit(status)
