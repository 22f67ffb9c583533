"""The time that documents and records are stamped with."""

import os
from datetime import UTC, datetime

from reportgen.errors import InputError


def now() -> datetime:
    """The present second in UTC, or SOURCE_DATE_EPOCH when reproducible output is wanted."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    if not epoch:
        return datetime.now(UTC).replace(microsecond=0)
    try:
        return datetime.fromtimestamp(int(epoch), UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(f"SOURCE_DATE_EPOCH must be whole seconds since 1970, not {epoch!r}.") from None
