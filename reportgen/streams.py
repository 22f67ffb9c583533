"""Standard streams that a service manager or `2>&-` left closed."""

import os
import sys


def fill_closed_streams() -> None:
    """Opens the null device in their place. loky flushes them, and the next file opened would get their output."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if (stream := getattr(sys, name)) is None or getattr(stream, "closed", False):
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
