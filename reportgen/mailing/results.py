"""What `mail` tells its caller."""

from dataclasses import dataclass
from pathlib import Path

from reportgen.fleet.history import natural_order
from reportgen.mailing.ledger import Fate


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
    scopes: tuple[tuple[str, frozenset[str] | None], ...]  # each recipient's engines; None for the whole fleet

    @property
    def left_out(self) -> tuple[str, ...]:
        """The recipients who may not have everything."""
        return tuple(dict.fromkeys(m.recipient for m in self.messages if m.fate not in (None, Fate.ACCEPTED)))

    def __str__(self) -> str:
        lines = ["Recipients:"]
        for recipient, engines in self.scopes:
            scope = "the whole fleet" if engines is None else f"only {', '.join(sorted(engines, key=natural_order))}"
            lines.append(f"  {recipient}: {scope}")
        if self.ledger is None:
            # By name, since the folder may also hold messages of earlier runs, or from before a limit was set.
            lines += [f"Messages written to {self.folder}:", *(f"  {message.path.name}" for message in self.messages)]
            return "\n".join([*lines, "Nothing was sent; --smtp sends them."])
        accepted = sum(message.fate is Fate.ACCEPTED for message in self.messages)
        lines += [f"{message.recipient}: {message.fate}: {message.reply}" for message in self.messages]
        lines.append(f"Messages accepted: {accepted} of {len(self.messages)}. Already accepted before: {self.skipped}.")
        if self.left_out:
            lines.append(f"Left out: {', '.join(self.left_out)}. The same command sends only what was not accepted.")
        return "\n".join([*lines, f"Copies: {self.folder}", f"Ledger: {self.ledger}"])
