"""Sends messages, retries those that were deferred, and records every attempt."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from time import sleep

from reportgen.mailing.ledger import FORMAT_VERSION, Entry, Fate, MailedDocument, MailedRun, append_entry
from reportgen.mailing.smtp import NoSessionError, Reply, Server, Session
from reportgen.progress import Progress

RETRY_DELAYS = (1, 3, 9)  # seconds before each further attempt
_LEAVING = Reply(Fate.UNKNOWN, "being sent; no reply yet")


@dataclass(frozen=True)
class Message:
    path: Path  # the .eml file
    id: str
    sender: str
    recipient: str
    run: MailedRun
    documents: tuple[MailedDocument, ...]


def send_all(messages: Sequence[Message], server: Server, ledger: Path, progress: Progress) -> dict[str, Reply]:
    """The last reply to each Message-ID. One of unknown fate may have arrived, so only a person asks for it again."""
    replies: dict[str, Reply] = {}

    def record(message: Message, reply: Reply) -> None:
        replies[message.id] = reply = Reply(reply.fate, server.without_secrets(reply.text))
        entry = Entry(
            format_version=FORMAT_VERSION,
            time=datetime.now(UTC),
            fate=reply.fate,
            recipient=message.recipient,
            message_id=message.id,
            server=str(server),
            reply=reply.text,
            sender=message.sender,
            run=message.run,
            documents=message.documents,
        )
        append_entry(ledger, entry)

    def attempt(pending: Sequence[Message]) -> None:
        with closing(Session(server)) as session:
            for index, message in enumerate(pending):
                leaving = partial(record, message, _LEAVING)
                try:
                    reply = session.send(message.sender, message.recipient, message.path.read_bytes(), leaving)
                except NoSessionError as error:
                    for unsent in pending[index:]:
                        record(unsent, error.reply)
                    return
                record(message, reply)
                progress.step("Sending", index + 1, len(pending))

    attempt(messages)
    for delay in RETRY_DELAYS:
        deferred = [message for message in messages if replies[message.id].fate is Fate.DEFERRED]
        if not deferred:
            break
        progress.say(f"Trying again in {delay} s: {replies[deferred[0].id].text}")
        sleep(delay)
        attempt(deferred)
    return replies
