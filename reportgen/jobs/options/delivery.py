"""The options of the jobs that hand a run over."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from reportgen.arguments import TEXTS, Help, Options
from reportgen.errors import InputError
from reportgen.jobs.options.reporting import RUN

_SIGN = Help(
    "sign with this PKCS#12 key; its passphrase, if any, comes from REPORTGEN_KEY_PASSPHRASE or a prompt", "KEY.p12"
)
_STAMP = Help("have this RFC 3161 authority stamp each signature", "URL")


@dataclass(frozen=True)
class PackageOptions(Options):
    """Pack a finished run and its dossier into one checkable zip."""

    run: Annotated[Path, RUN]
    out: Annotated[Path, Help("the package to write", "FILE.zip")]
    _: KW_ONLY
    replace: Annotated[bool, Help("overwrite FILE.zip if it exists")] = False
    sign: Annotated[Path | None, _SIGN] = None
    timestamp_url: Annotated[str | None, _STAMP] = None
    with_originals: Annotated[bool, Help("also pack your files as you gave them, with all that is in them")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_key_for_stamps(self)


@dataclass(frozen=True)
class VerifyOptions(Options):
    """Check a package's files, its signature and, on request, its numbers."""

    package: Annotated[Path, Help("the package", "FILE.zip", positional=True)]
    _: KW_ONLY
    trust: Annotated[Path | None, Help("fail unless these certificates vouch for it", "CA.pem")] = None
    replay: Annotated[bool, Help("recompute scores, statuses and explanations")] = False


@dataclass(frozen=True)
class MailOptions(Options):
    """Write a run's reports as .eml files and, given a server, send them."""

    run: Annotated[Path, RUN]
    _: KW_ONLY
    sender: Annotated[str, Help("who the mail is from", "ADDRESS", flag="--from")]
    to: Annotated[tuple[str, ...], Help("a recipient; repeat it, or use commas", "ADDRESS", kind=TEXTS)] = ()
    recipients: Annotated[Path | None, Help("a table of email, name, language and engines", "FILE")] = None
    lang: Annotated[str | None, Help("for recipients who have none (default: the run's first)", "LANG")] = None
    subject: Annotated[str | None, Help("replaces the subject, which otherwise leads with the new alerts", "TEXT")] = (
        None
    )
    sign: Annotated[Path | None, _SIGN] = None
    timestamp_url: Annotated[str | None, _STAMP] = None
    max_size: Annotated[float, Help("megabytes of one message as sent", "MB", above=0)] = 10
    out: Annotated[Path | None, Help("for the .eml files (default: RUN-mail, beside the run)", "DIR")] = None
    smtp: Annotated[
        str | None,
        Help(
            "send through this server; a login comes from REPORTGEN_SMTP_USER, with REPORTGEN_SMTP_PASSWORD or "
            "REPORTGEN_SMTP_TOKEN",
            "smtp[s]://HOST:PORT",
        ),
    ] = None
    smtp_ca: Annotated[Path | None, Help("trust these certificates for the server", "CA.pem")] = None
    allow_clear_text: Annotated[bool, Help("send, without a login, if the server offers no STARTTLS")] = False
    ledger: Annotated[Path | None, Help("the delivery record (default: in your state folder)", "FILE")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_key_for_stamps(self)


def _require_key_for_stamps(options: PackageOptions | MailOptions) -> None:
    if options.timestamp_url is not None and options.sign is None:
        raise InputError("--timestamp-url stamps a signature, so it needs --sign too.")
