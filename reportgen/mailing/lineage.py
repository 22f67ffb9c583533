"""Finds, in the ledger, the report that a new one follows."""

import hashlib
from collections.abc import Iterable

import numpy as np

from reportgen.fleet.history import Fleet
from reportgen.mailing.ledger import Entry, Fate, MailedDocument, MailedRun
from reportgen.store.record import Document, RunRecord

_MARKS_KEPT = 16


class Lineage:
    def __init__(self, record: RunRecord, fleet: Fleet, entries: Iterable[Entry]) -> None:
        self._record = record
        self._marks = {_mark(history.engine, history.values[0]) for history in fleet.histories}
        kept = tuple(sorted(self._marks)[:_MARKS_KEPT])
        self.run = MailedRun(record.run_id, record.created, record.settings.fleet_name, kept)
        self._earlier: dict[str | None, list[tuple[Entry, MailedDocument]]] = {}
        for entry in entries:
            if entry.fate is Fate.ACCEPTED and self._is_earlier_run_of_this_fleet(entry.run):
                for document in entry.documents:
                    self._earlier.setdefault(document.engine, []).append((entry, document))

    def followed_by(self, document: Document, recipient: str, sha256: str) -> MailedDocument | None:
        """The latest report on the same engine that anyone was sent; of its editions, the one this person has."""
        newest_first = reversed(self._earlier.get(document.engine, []))
        candidates = [
            ((entry.run.created, entry.recipient.lower() == recipient, earlier.language == document.language), earlier)
            for entry, earlier in newest_first
            if entry.run.id != self.run.id
            or (earlier.id == document.id and earlier.run_sha256 != self._record.outputs[document.path])
            or (earlier.id == document.id and earlier.sha256 != sha256 and entry.recipient.lower() == recipient)
        ]
        return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None

    def _is_earlier_run_of_this_fleet(self, other: MailedRun) -> bool:
        if other.id == self._record.settings.previous_run_id:
            return True
        if other.created > self.run.created:
            return False
        if other.fleet_name and self.run.fleet_name:
            return other.fleet_name == self.run.fleet_name
        return not self._marks.isdisjoint(other.fleet_marks)


def _mark(engine: str, first_row: Iterable[float]) -> str:
    """Ids repeat between fleets, but an id with the same first readings is the same engine."""
    return hashlib.sha256(engine.encode() + np.asarray(first_row, "<f4").tobytes()).hexdigest()[:16]
