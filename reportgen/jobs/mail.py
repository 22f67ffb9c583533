"""The `mail` job."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date
from email.headerregistry import Address
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.fleet.snapshot import fleet_from_files
from reportgen.mailing.addresses import parse_addresses
from reportgen.mailing.body import MailCase
from reportgen.mailing.ledger import Fate, default_ledger, locked, read_ledger
from reportgen.mailing.lineage import Lineage
from reportgen.mailing.outbox import Outbox
from reportgen.mailing.recipients import Recipient, gather_recipients
from reportgen.mailing.sending import send_all
from reportgen.mailing.smtp import parse_server
from reportgen.progress import SILENT, Progress
from reportgen.store.finished import read_finished, require_outside

if TYPE_CHECKING:
    from reportgen.arguments import PathLike


@dataclass(frozen=True)
class Delivery:
    recipient: str
    message_id: str
    path: Path
    fate: Fate | None  # None when the message was only written
    reply: str = ""


@dataclass(frozen=True)
class Mailing:
    folder: Path
    ledger: Path | None  # None when nothing was to be sent
    messages: tuple[Delivery, ...]
    skipped: int  # messages whose documents the ledger shows as accepted already

    @property
    def left_out(self) -> tuple[str, ...]:
        """The recipients who may not have everything."""
        return tuple(dict.fromkeys(m.recipient for m in self.messages if m.fate not in (None, Fate.ACCEPTED)))

    def __str__(self) -> str:
        if self.ledger is None:
            # By name, since the folder may also hold messages of earlier runs, or from before a limit was set.
            names = [f"  {message.path.name}" for message in self.messages]
            return "\n".join([f"Messages written to {self.folder}:", *names, "Nothing was sent; --smtp sends them."])
        accepted = sum(message.fate is Fate.ACCEPTED for message in self.messages)
        lines = [f"{message.recipient}: {message.fate}: {message.reply}" for message in self.messages]
        lines.append(f"Messages accepted: {accepted} of {len(self.messages)}. Already accepted before: {self.skipped}.")
        if self.left_out:
            lines.append(f"Left out: {', '.join(self.left_out)}. The same command sends only what was not accepted.")
        return "\n".join([*lines, f"Copies: {self.folder}", f"Ledger: {self.ledger}"])


def mail(
    run: PathLike,
    *,
    sender: str,
    to: str | Sequence[str] = (),
    recipients: PathLike | None = None,
    lang: str | None = None,
    subject: str | None = None,
    sign: PathLike | None = None,
    max_size: float = 10,
    out: PathLike | None = None,
    smtp: str | None = None,
    smtp_ca: PathLike | None = None,
    allow_clear_text: bool = False,
    ledger: PathLike | None = None,
    progress: Progress = SILENT,
) -> Mailing:
    """Write a run's reports as .eml files of at most `max_size` MB and, with `smtp`, send what is not yet accepted."""
    folder = Path(run)
    record = read_finished(folder)
    origin = _one_address(sender)
    people = gather_recipients([to] if isinstance(to, str) else to, _path(recipients), lang, record)
    server = None if smtp is None else parse_server(smtp, _path(smtp_ca), allow_clear_text)
    copies, book = _path(out) or Path(f"{folder.resolve()}-mail"), _path(ledger) or default_ledger()
    require_outside(folder, copies, "--out")
    require_outside(folder, book, "--ledger")
    if not 0 < max_size < math.inf:
        raise InputError("--max-size must be a number of megabytes above zero.")
    key = None
    if sign is not None:
        if "pdf" not in record.settings.formats:
            raise InputError("Only PDFs can be signed, and this run made none.")
        from reportgen.signing.keys import load_key

        key = load_key(Path(sign))
    fleet = fleet_from_files(folder / "inputs")
    dates = _last_dates(fleet)

    def case_for(person: Recipient) -> MailCase:
        signer = key.name if key else None
        return MailCase(record, fleet.catalogue, person.language, person.engines, dates, subject, signer)

    with locked(book, progress) if server else nullcontext():
        entries = read_ledger(book)
        outbox = Outbox(folder, record, origin, case_for, Lineage(record, fleet, entries), key, int(max_size * 10**6))
        drafts = [draft for person in people for draft in outbox.drafts(person)]
        if server is None:
            tried = {entry.message_id for entry in entries}
            written = []
            for draft in drafts:
                path, identifier = outbox.path(draft, copies), outbox.message_id(draft)
                if not (identifier in tried and path.exists()):  # the copy of what was sent stays as it is
                    outbox.write(draft, copies)
                written.append(Delivery(draft.recipient.address.addr_spec, identifier, path, None))
            return Mailing(copies, None, tuple(written), 0)
        messages = [outbox.write(draft, copies) for draft in outbox.outstanding(drafts, entries)]
        replies = send_all(messages, server, book, progress)
    sent = tuple(Delivery(m.recipient, m.id, m.path, replies[m.id].fate, replies[m.id].text) for m in messages)
    return Mailing(copies, book, sent, len(drafts) - len(messages))


def _path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given)


def _one_address(text: str) -> Address:
    first, *others = parse_addresses(text)
    if others:
        raise InputError("--from takes one address.")
    return first


def _last_dates(fleet: Fleet) -> dict[str, date]:
    known = {h.engine: h.dates[~np.isnat(h.dates)] for h in fleet.histories if h.dates is not None}
    return {engine: dates.max().item() for engine, dates in known.items() if len(dates)}
