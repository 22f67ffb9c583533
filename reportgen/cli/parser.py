"""The command line's grammar, and the options file that can stand in for any of its options."""

import argparse
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

import reportgen
from reportgen.cli import delivery, jobs
from reportgen.errors import InputError

_CONFIG_HELP = "a TOML file of options; those on the command line win"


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
    jobs.add_commands(commands)
    delivery.add_commands(commands)
    for command in commands.choices.values():
        command.add_argument("--config", type=Path, metavar="FILE.toml", help=_CONFIG_HELP)
    return parser, commands.choices


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser, commands = build_parser()
    finder = _Parser(prog="reportgen", add_help=False)
    finder.add_argument("--config", type=Path)
    config = finder.parse_known_args(arguments)[0].config
    if config and arguments[0] in commands:
        given = {argument.partition("=")[0] for argument in arguments}
        arguments = [arguments[0], *_from_file(config, arguments[0], commands, given), *arguments[1:]]
    return parser.parse_args(arguments)


def _from_file(path: Path, name: str, commands: dict[str, argparse.ArgumentParser], given: set[str]) -> Iterator[str]:
    """Top-level keys serve every command that has the option, and a table named after a command serves that one."""
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    is_section = {key: key in commands and isinstance(value, dict) for key, value in table.items()}
    common = {_flag(key): value for key, value in table.items() if not is_section[key]}
    own = {_flag(key): value for key, value in table[name].items()} if is_section.get(name) else {}
    actions = commands[name]._option_string_actions
    anywhere = {flag for command in commands.values() for flag in command._option_string_actions}
    if unknown := (common.keys() - anywhere) | (own.keys() - actions.keys()):
        raise InputError(f"{path}: {min(unknown)[2:]} is not an option. See `reportgen {name} --help`.")
    options = common | own
    # A detector is either named or trained, and one file often serves `train` and `run` alike.
    if "--train" in given:
        options.pop("--model", None)
    if "--model" in given | options.keys() and "--model" in actions:
        options = {flag: value for flag, value in options.items() if flag not in jobs.training_flags()}
    for flag, value in options.items():
        if flag in actions and given.isdisjoint(actions[flag].option_strings):
            yield from _as_arguments(path, flag, actions[flag], value)


def _flag(key: str) -> str:
    return "--" + key.lower().replace("_", "-")


def _as_arguments(path: Path, flag: str, action: argparse.Action, value: Any) -> list[str]:
    if (action.nargs == 0) != isinstance(value, bool):
        raise InputError(f"{path}: {flag[2:]} {'must' if action.nargs == 0 else 'cannot'} be true or false.")
    if isinstance(value, bool):
        return [flag] if value else [other for other in action.option_strings if other != flag]
    if isinstance(value, dict):
        return [f"{flag}={key}={item}" for key, item in value.items()]
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return [f"{flag}={path.parent / Path(text).expanduser() if action.type is Path else text}"]
