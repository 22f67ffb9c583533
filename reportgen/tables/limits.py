"""The largest input that is read. Each limit is checked before the memory it guards is taken."""

from reportgen.errors import InputError

ROWS = 10_000_000
ENGINES = 100_000
COLUMNS = 2_000
BYTES = 2_000_000_000  # of a file once unpacked, and of its readings at eight bytes each
LINE_BYTES = 1_000_000
SHEET_CELLS = 8_000_000  # a workbook is loaded whole, at up to 110 bytes a cell
INNER_ZIP_BYTES = 200_000_000
KEPT_BYTES = 250_000_000  # of the users' files that a run keeps a copy of
LABELS = 60_000  # different phases, tails and positions
PHASES = 50
CYCLE = 1_000_000_000


def require_within(count: int, limit: int, what: str, name: str, advice: str = "") -> None:
    if count > limit:
        raise InputError(f"{name} passes the limit of {limit:,} {what}. {advice}".rstrip())
