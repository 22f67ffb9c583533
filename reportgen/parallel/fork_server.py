"""Imported by the process from which the command line's workers are forked, so that they share its imports."""

import os

from reportgen.parallel.worker import import_ahead

import_ahead(os.environ.get("REPORTGEN_PRELOAD", "").split())
