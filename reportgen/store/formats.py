"""The one test of a stored file's format version, for runs, detectors, fleets, packages and ledgers."""

from pathlib import Path

from reportgen.errors import InputError


def require_format(what: Path | str, found: object, newest: int) -> int:
    """The version found, if it is one of those from 1 to `newest`, all of which this release reads."""
    if type(found) is not int or found < 1:
        raise InputError(f"{what} has no format version, so reportgen did not write it.")
    if found > newest:
        raise InputError(
            f"{what} has format version {found}; this release reads up to {newest}. Use a later release of reportgen."
        )
    return found
