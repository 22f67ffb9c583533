"""Turns a run and its recipients into .eml files."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from email.headerregistry import Address
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from reportgen.fleet.history import Fleet
from reportgen.fleet.snapshot import fleet_from_files
from reportgen.mailing import messages
from reportgen.mailing.addresses import mailbox
from reportgen.mailing.body import Body, Enclosure, Source, render_mail
from reportgen.mailing.digest import digest_of
from reportgen.mailing.ledger import Entry, Fate, MailedDocument
from reportgen.mailing.lineage import Lineage
from reportgen.mailing.recipients import Recipient
from reportgen.mailing.results import Delivery
from reportgen.mailing.sending import Message
from reportgen.render.naming import without_links
from reportgen.store.briefs import BRIEFS, Briefs
from reportgen.store.files import write_atomically
from reportgen.store.finished import read_recorded
from reportgen.store.record import Document, RunRecord

if TYPE_CHECKING:
    from reportgen.signing.keys import SigningKey

# Fixed allowances, so that neither the ledger nor a fresh signature moves a document to another message.
_MESSAGE_ALLOWANCE = 4000
_DOCUMENT_ALLOWANCE = 2000
_ALLOWANCE_PER_CHARACTER = 24  # of an engine's id, escaped and encoded in both bodies


@dataclass(frozen=True)
class Draft:
    recipient: Recipient
    documents: tuple[Document, ...]
    part: int
    parts: int


class Outbox:
    def __init__(
        self,
        run: Path,
        record: RunRecord,
        entries: Sequence[Entry],
        sender: Address,
        subject: str | None,
        key: SigningKey | None,
        limit: int,
    ) -> None:
        """`entries` are the ledger's, and `limit` is the bytes of one message."""
        self.run, self.record, self.entries = run, record, entries
        self.sender, self.key, self.limit = sender, key, limit
        fleet = fleet_from_files(run / "inputs")
        stored = read_recorded(run, record, BRIEFS) if BRIEFS in record.outputs else b"{}"
        briefs = msgspec.json.decode(stored, type=Briefs)
        self._source = Source(record, briefs, fleet.catalogue, _last_dates(fleet), subject, key.name if key else None)
        self._lineage = Lineage(record, fleet, entries)
        self._signed: dict[str, bytes] = {}  # everyone gets the same bytes of a document

    def drafts(self, recipient: Recipient) -> list[Draft]:
        documents = {document.path: document for document in self._documents_for(recipient)}
        growth = self.key.pdf_growth if self.key else 0
        sizes = {
            path: messages.encoded_size((self.run / path).stat().st_size + growth)
            + _DOCUMENT_ALLOWANCE
            + _ALLOWANCE_PER_CHARACTER * len(document.engine or "")
            for path, document in documents.items()
        }
        summary = self._body(recipient, [], 1, 1)
        overhead = len(messages.compose(self.sender, recipient.address, "<size@only>", summary, []))
        parts = messages.split(sizes, overhead + _MESSAGE_ALLOWANCE, self.limit)
        return [
            Draft(recipient, tuple(documents[path] for path in paths), part, len(parts))
            for part, paths in enumerate(parts, 1)
        ]

    def outstanding(self, drafts: Sequence[Draft]) -> list[Draft]:
        """The drafts without what each person's server has accepted. An unsigned copy is no signed one."""
        accepted = [entry for entry in self.entries if entry.fate is Fate.ACCEPTED]
        delivered = {
            (entry.recipient.lower(), document.id, document.run_sha256)
            for entry in accepted
            for document in entry.documents
            if not self.key or document.sha256 != document.run_sha256
        }
        identifiers = {entry.message_id for entry in accepted}
        left = []
        for draft in drafts:
            to = mailbox(draft.recipient.address)
            documents = tuple(d for d in draft.documents if (to, d.id, self.record.outputs[d.path]) not in delivered)
            if documents or not (draft.documents or self.message_id(draft) in identifiers):
                left.append(Draft(draft.recipient, documents, draft.part, draft.parts))
        return left

    def message_id(self, draft: Draft) -> str:
        recipient = draft.recipient
        documents = [(document.id, self.record.outputs[document.path]) for document in draft.documents]
        scope = recipient.engines and sorted(recipient.engines)
        content = (self.record.run_id, recipient.language, scope, documents, self.key and self.key.name)
        return messages.message_id(self.sender, recipient.address, *content)

    def path(self, draft: Draft, folder: Path) -> Path:
        readable = re.sub(r"[^a-z0-9@._-]", "_", mailbox(draft.recipient.address))[:80]
        return folder / f"{self.record.run_id}-{readable}-{draft.part}of{draft.parts}-{self.message_id(draft)[1:9]}.eml"

    def keep(self, draft: Draft, folder: Path) -> Delivery:
        """Writes a message that is not to be sent. The copy of one that was sent stays as it is."""
        path, identifier = self.path(draft, folder), self.message_id(draft)
        if not (path.exists() and any(entry.message_id == identifier for entry in self.entries)):
            self.write(draft, folder)
        return Delivery(draft.recipient.address.addr_spec, identifier, path, None)

    def write(self, draft: Draft, folder: Path) -> Message:
        address, identifier = draft.recipient.address, self.message_id(draft)
        attachments, enclosures, mailed = [], [], []
        for document in draft.documents:
            content = self._content(document)
            digest = hashlib.sha256(content).hexdigest()
            earlier = self._lineage.followed_by(document, mailbox(address), digest)
            attachments.append((f"{document.id}.{document.format}", content))
            enclosures.append(Enclosure(document.id, document.engine, digest, earlier.id if earlier else None))
            original = self.record.outputs[document.path]
            mailed.append(MailedDocument(document.id, document.engine, document.language, digest, original))
        body = self._body(draft.recipient, enclosures, draft.part, draft.parts)
        content = messages.compose(self.sender, address, identifier, body, attachments)
        if len(content) > self.limit:
            raise messages.too_large(f"The mail to {address.addr_spec}", len(content), self.limit)
        path = self.path(draft, folder)
        write_atomically(path, content)
        return Message(path, identifier, self.sender.addr_spec, address.addr_spec, self._lineage.run, tuple(mailed))

    def _body(self, recipient: Recipient, enclosures: list[Enclosure], part: int, parts: int) -> Body:
        digest = digest_of(self.record, recipient.engines)
        return render_mail(self._source, digest, recipient.language, enclosures, part, parts)

    def _documents_for(self, recipient: Recipient) -> list[Document]:
        """The news first, after the fleet report if this person may have it."""
        wanted: list[str | None] = [None] if recipient.engines is None else []
        wanted += [each.engine for each in digest_of(self.record, recipient.engines).reported]
        edition = (recipient.language, "pdf" if "pdf" in self.record.settings.formats else "html")
        available = {d.engine: d for d in self.record.documents if (d.language, d.format) == edition}
        return [available[engine] for engine in wanted if engine in available]

    def _content(self, document: Document) -> bytes:
        if document.format == "html":  # its links would be dead, and they name other engines
            return without_links(read_recorded(self.run, self.record, document.path))
        if not self.key:
            return read_recorded(self.run, self.record, document.path)
        if document.path not in self._signed:
            self._signed[document.path] = self.key.sign_pdf(read_recorded(self.run, self.record, document.path))
        return self._signed[document.path]


def _last_dates(fleet: Fleet) -> dict[str, date]:
    known = {h.engine: h.dates[~np.isnat(h.dates)] for h in fleet.histories if h.dates is not None}
    return {engine: dates.max().astype("datetime64[D]").item() for engine, dates in known.items() if len(dates)}
