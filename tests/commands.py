"""The command line as users run it: in a process of its own."""

import hashlib
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

EPOCH = "1767225600"


def start(*arguments, prefix=(), **options):
    return subprocess.Popen(
        [*prefix, sys.executable, "-m", "reportgen", *map(str, arguments)],
        env=os.environ | {"SOURCE_DATE_EPOCH": EPOCH},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # Tests that a shell runs in the background ignore Ctrl-C, and the command would inherit that.
        **{"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)} | options,
    )


def finish(process):
    out, err = process.communicate(timeout=900)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def workers(process):
    """Those that have started; a child that is still being forked has no command line yet."""
    found = []
    for child in psutil.Process(process.pid).children():
        with suppress(psutil.Error):
            command = " ".join(child.cmdline())
            found += child.children() if "forkserver" in command else [child] * ("LokyProcess" in command)
    return found


def reportgen(*arguments, **options):
    return finish(start(*arguments, **options))


def digests(folder):
    """Every file under a folder, with a hash of its content."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".reportgen-lock")
    return {path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
