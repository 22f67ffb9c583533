"""The largest input that is read. Each limit is checked before the memory it guards is taken."""

from reportgen.errors import InputError

ROWS = 30_000_000
READINGS = 500_000_000  # rows times sensors and settings; eight bytes each
RECORDS = 1_048_576  # of a log or another list; as many as a sheet has
ENGINES = 100_000
COLUMNS = 2_000
BYTES = 8_000_000_000  # of a file once unpacked
WORKBOOK_BYTES = 2_000_000_000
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
