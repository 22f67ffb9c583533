"""The command line's grammar, made from the jobs' options."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import MISSING
from pathlib import Path
from typing import Any, NoReturn

import reportgen
from reportgen.arguments import PATHS_OR_OBJECT, SWITCH, Option, Options, options_of
from reportgen.cli.options_file import from_texts, read_options_file
from reportgen.cli.summary import conclude
from reportgen.errors import InputError
from reportgen.jobs.options import JOBS
from reportgen.progress import Progress

CONFIG_HELP = "a TOML file of options; those on the command line win"
DEBUG_HELP = "log what happens, and show the traceback of any failure"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def build_parser() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser: argparse.ArgumentParser = _Parser(
        prog="reportgen", description="Explained anomaly reports for turbofan fleets. `reportgen run` shows a demo."
    )
    parser.add_argument("--version", action="version", version=f"reportgen {reportgen.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for job, model in JOBS.items():
        command = commands.add_parser(
            job.replace("_", "-"),
            help=model.__doc__,
            description=model.__doc__,
            usage=usage(job),
            argument_default=argparse.SUPPRESS,
        )
        command.set_defaults(job=job)
        for heading, options in groups(model).items():
            add = (command.add_argument_group(heading) if heading else command).add_argument
            for option in options:
                _declare(add, option)
        command.add_argument("--config", type=Path, metavar="FILE.toml", help=CONFIG_HELP)
        command.add_argument("--debug", action="store_true", help=DEBUG_HELP)
    return parser, commands.choices


def groups(model: type[Options]) -> dict[str, list[Option]]:
    """The job's own options under no heading, then each base class's under its docstring."""
    found: dict[str, list[Option]] = {"": []}
    homes = {name: each for each in model.__mro__[:-1] for name in options_of(each)}  # the first to declare it
    for name, option in options_of(model).items():
        home = homes[name]
        found.setdefault("" if issubclass(home, Options) else str(home.__doc__), []).append(option)
    return found


def written(option: Option) -> str:
    """As in `--out DIR`."""
    if option.help.positional:
        return f"[{option.help.metavar}...]" if option.kind is PATHS_OR_OBJECT else option.help.metavar
    if option.kind is SWITCH:
        return option.flag if option.default is False else f"{option.flag}, --no-{option.flag[2:]}"
    return f"{option.flag} {_metavar(option)}"


def _metavar(option: Option) -> str:
    return option.help.metavar or "|".join(option.choices)


def usage(job: str) -> str:
    needed = (each for each in options_of(JOBS[job]).values() if each.help.positional or each.default is MISSING)
    return " ".join(["reportgen", job.replace("_", "-"), *map(written, needed), "[options]"])


def _declare(add: Callable[..., object], option: Option) -> None:
    about = option.description.replace("%", "%%")
    if option.help.positional:
        add(option.name, nargs="*" if option.kind is PATHS_OR_OBJECT else 1, metavar=_metavar(option), help=about)
    elif option.kind is SWITCH:
        action = "store_true" if option.default is False else argparse.BooleanOptionalAction
        add(option.flag, dest=option.name, action=action, help=about)
    else:
        add(option.flag, dest=option.name, action="append", metavar=_metavar(option), help=about)


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """The job's name and `options`, `debug`, and the `handler` that does the job and returns the exit status."""
    parser, commands = build_parser()
    if arguments and arguments[0] in commands:  # on its own, a command takes DATA before and after its options
        args = commands[arguments[0]].parse_intermixed_args(arguments[1:])
    else:
        args = parser.parse_args(arguments)
    options = options_of(JOBS[args.job])
    given = {name: from_texts(options[name], texts) for name, texts in vars(args).items() if name in options}
    debug = "debug" in args
    if "config" in args:
        given = read_options_file(args.config, args.job, given)
        debug |= given.pop("debug", False)
    if missing := [written(each) for each in options.values() if each.default is MISSING and each.name not in given]:
        commands[args.job.replace("_", "-")].error(f"{args.job.replace('_', '-')} needs {' and '.join(missing)}")
    return argparse.Namespace(job=args.job, options=JOBS[args.job].of(**given), debug=debug, handler=_perform)


def _perform(args: argparse.Namespace, progress: Progress) -> int:
    from reportgen.jobs.calls import job_named

    return conclude(args.job, args.options, job_named(args.job)(args.options, progress))
