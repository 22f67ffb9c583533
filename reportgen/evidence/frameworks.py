"""The dossier's index of frameworks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from reportgen.resources import DATA


@dataclass(frozen=True)
class Row:
    ids: str
    topic: str
    coverage: Literal["supports", "partly", "applicant"]
    sections: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    needs: str | None = None
    is_lowered: bool = False


@dataclass(frozen=True)
class Framework:
    name: str
    edition: str
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class _Index:
    format_version: Literal[1]
    frameworks: tuple[Framework, ...]


def read_frameworks() -> tuple[Framework, ...]:
    return msgspec.toml.decode((DATA / "frameworks.toml").read_bytes(), type=_Index).frameworks


def framework_index(has: Mapping[str, bool], run_files: Sequence[str]) -> list[Framework]:
    """The index for one run: it claims no evidence that the run lacks, and points at no file that is not there."""

    def for_this_run(row: Row) -> Row:
        if row.needs and not has[row.needs]:
            return replace(row, coverage="applicant", files=(), is_lowered=True)
        return replace(row, files=tuple(name for name in row.files if any(f.startswith(name) for f in run_files)))

    return [replace(framework, rows=tuple(map(for_this_run, framework.rows))) for framework in read_frameworks()]
