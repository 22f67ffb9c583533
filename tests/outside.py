"""Data and programs that tests take from outside the project. A user's run skips what is missing; CI fails."""

import os
import shutil
from pathlib import Path

import pytest


def missing(what):
    if os.environ.get("REPORTGEN_SKIP_NOTHING"):
        pytest.fail(f"{what}, and REPORTGEN_SKIP_NOTHING is set")
    pytest.skip(what)


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")


def public_data():
    folder = os.environ.get("REPORTGEN_TEST_DATA")
    return Path(folder).resolve() if folder else missing("REPORTGEN_TEST_DATA is not set")


def without_privileges():
    """A command prefix under which file permissions bind, as they do not for root."""
    return [program("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
