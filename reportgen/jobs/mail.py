"""The `mail` job."""

from contextlib import nullcontext
from pathlib import Path

from reportgen.errors import InputError
from reportgen.jobs.options.delivery import MailOptions
from reportgen.mailing.addresses import parse_addresses
from reportgen.mailing.ledger import default_ledger, locked, read_ledger
from reportgen.mailing.outbox import Outbox
from reportgen.mailing.recipients import gather_recipients
from reportgen.mailing.results import Delivery, Mailing
from reportgen.mailing.sending import send_all
from reportgen.mailing.smtp import parse_server
from reportgen.progress import Progress
from reportgen.store.finished import read_finished, require_outside


def mail(options: MailOptions, progress: Progress) -> Mailing:
    run, record = options.run, read_finished(options.run)
    sender, *others = parse_addresses(options.sender)
    if others:
        raise InputError("--from takes one address.")
    people = gather_recipients(options.to, options.recipients, options.lang, record)
    scopes = tuple(dict.fromkeys((person.address.addr_spec, person.engines) for person in people))
    server = None if options.smtp is None else parse_server(options.smtp, options.smtp_ca, options.allow_clear_text)
    copies, ledger = options.out or Path(f"{run.resolve()}-mail"), options.ledger or default_ledger()
    require_outside(run, copies, "--out")
    require_outside(run, ledger, "--ledger")
    key = None
    if options.sign is not None:
        if "pdf" not in record.settings.formats:
            raise InputError("Only PDFs can be signed, and this run made none.")
        from reportgen.signing.keys import load_key

        key = load_key(options.sign, options.timestamp_url)
    with locked(ledger, progress) if server else nullcontext():
        outbox = Outbox(run, record, read_ledger(ledger), sender, options.subject, key, int(options.max_size * 10**6))
        drafts = [draft for person in people for draft in outbox.drafts(person)]
        if server is None:
            return Mailing(copies, None, tuple(outbox.keep(draft, copies) for draft in drafts), 0, scopes)
        messages = [outbox.write(draft, copies) for draft in outbox.outstanding(drafts)]
        replies = send_all(messages, server, ledger, progress)
    sent = tuple(Delivery(m.recipient, m.id, m.path, replies[m.id].fate, replies[m.id].text) for m in messages)
    return Mailing(copies, ledger, sent, len(drafts) - len(messages), scopes)
