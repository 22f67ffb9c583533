"""The `package`, `verify` and `mail` commands."""

from __future__ import annotations

import argparse
from pathlib import Path

from reportgen.progress import Progress

_SIGN_HELP = "sign with this PKCS#12 key; its passphrase, if any, comes from REPORTGEN_KEY_PASSPHRASE or a prompt"


def add_commands(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    about = "pack a finished run and its dossier into one checkable zip"
    package = commands.add_parser("package", help=about, description=about)
    package.add_argument("run", type=Path, metavar="RUN", help="the run's folder")
    package.add_argument("--out", type=Path, required=True, metavar="FILE.zip", help="the package to write")
    package.add_argument("--sign", type=Path, metavar="KEY.p12", help=_SIGN_HELP)
    package.add_argument("--replace", action="store_true", help="overwrite FILE.zip if it exists")
    package.set_defaults(handler=_package)

    about = "check a package's files, its signature and, on request, its numbers"
    verify = commands.add_parser("verify", help=about, description=about)
    verify.add_argument("package", type=Path, metavar="FILE.zip")
    verify.add_argument("--trust", type=Path, metavar="CA.pem", help="fail unless these certificates vouch for it")
    verify.add_argument("--replay", action="store_true", help="recompute scores, statuses and explanations")
    verify.set_defaults(handler=_verify)

    about = "write a run's reports as .eml files and, with --smtp, send them"
    mail = commands.add_parser("mail", help=about, description=about)
    mail.add_argument("run", type=Path, metavar="RUN", help="the run's folder")
    mail.add_argument("--from", dest="sender", required=True, metavar="ADDRESS")
    mail.add_argument("--to", action="append", default=[], metavar="ADDRESS", help="repeat it, or use commas")
    mail.add_argument("--recipients", type=Path, metavar="FILE", help="a table of email, name, language and engines")
    mail.add_argument("--lang", help="for recipients who have none (default: the run's first)")
    mail.add_argument("--subject", help="replaces the subject, which otherwise says how many engines need attention")
    mail.add_argument("--sign", type=Path, metavar="KEY.p12", help=_SIGN_HELP)
    mail.add_argument("--max-size", type=float, default=10, metavar="MB", help="of one message as sent (default: 10)")
    mail.add_argument("--out", type=Path, metavar="DIR", help="for the .eml files (default: RUN-mail, beside the run)")
    mail.add_argument(
        "--smtp",
        metavar="smtp[s]://HOST:PORT",
        help="send through this server; a login comes from REPORTGEN_SMTP_USER and REPORTGEN_SMTP_PASSWORD",
    )
    mail.add_argument("--smtp-ca", type=Path, metavar="CA.pem", help="trust these certificates for the server")
    mail.add_argument("--allow-clear-text", action="store_true", help="send, without a login, if there is no STARTTLS")
    mail.add_argument("--ledger", type=Path, metavar="FILE", help="the delivery record (default: in your state folder)")
    mail.set_defaults(handler=_mail)


def _package(args: argparse.Namespace, progress: Progress) -> int:
    from reportgen.jobs.package import package

    print(package(args.run, args.out, sign=args.sign, replace=args.replace, progress=progress))
    return 0


def _verify(args: argparse.Namespace, progress: Progress) -> int:
    from reportgen.jobs.verify import verify

    verification = verify(args.package, trust=args.trust, replay=args.replay, progress=progress)
    print(verification)
    return 0 if verification.passed else 1


def _mail(args: argparse.Namespace, progress: Progress) -> int:
    from reportgen.jobs.mail import mail

    mailing = mail(
        args.run,
        sender=args.sender,
        to=args.to,
        recipients=args.recipients,
        lang=args.lang,
        subject=args.subject,
        sign=args.sign,
        max_size=args.max_size,
        out=args.out,
        smtp=args.smtp,
        smtp_ca=args.smtp_ca,
        allow_clear_text=args.allow_clear_text,
        ledger=args.ledger,
        progress=progress,
    )
    print(mailing)
    return 1 if mailing.left_out else 0
