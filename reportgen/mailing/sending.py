"""Sends messages, retries those that were deferred, and records every attempt."""

from collections import deque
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

# Seconds after each deferral in a row. Together they outlast the minute over which servers count messages.
RETRY_DELAYS = (1, 3, 9, 27, 45)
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

    queue, delays = deque(messages), deque(RETRY_DELAYS)
    with closing(Session(server)) as session:
        while queue:
            message = queue.popleft()
            leaving = partial(record, message, _LEAVING)
            try:
                reply = session.send(message.sender, message.recipient, message.path.read_bytes(), leaving)
            except NoSessionError as error:
                reply = error.reply
                while queue and not (reply.fate is Fate.DEFERRED and delays):
                    record(queue.pop(), reply)
            record(message, reply)
            if reply.fate is Fate.ACCEPTED:
                delays = deque(RETRY_DELAYS)
            elif reply.fate is Fate.DEFERRED and delays:
                # The reply may be about this recipient or about our pace, so the others go first, but after a wait.
                queue.append(message)
                progress.say(f"Waiting {delays[0]} s, as the server said: {replies[message.id].text}")
                sleep(delays.popleft())
            progress.step("Sending", len(messages) - len(queue), len(messages))
    return replies
