"""A file that was read."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Source:
    name: str  # without folders, so that no local path reaches a document
    sha256: str
    content: bytes = field(default=b"", repr=False, compare=False)  # empty where no copy is kept
    is_log: bool = False
