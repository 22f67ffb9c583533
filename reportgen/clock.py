"""The time that documents and records are stamped with."""

import os
from datetime import UTC, datetime

from reportgen.errors import InputError


def now() -> datetime:
    return fixed_time() or datetime.now(UTC).replace(microsecond=0)


def fixed_time() -> datetime | None:
    """SOURCE_DATE_EPOCH, which users set for reproducible output."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else None
    except ValueError, OverflowError, OSError:
        raise InputError(f"SOURCE_DATE_EPOCH must be whole seconds since 1970, not {epoch!r}.") from None
