"""Options as text gives them: on the command line, or in the TOML file that can stand in for it."""

import tomllib
from pathlib import Path
from typing import Any

from reportgen.arguments import SWITCH, TEXTS, Help, Option, options_of
from reportgen.errors import InputError
from reportgen.jobs.options import JOBS
from reportgen.jobs.options.reporting import TrainingFirst

_DEBUG = Option("debug", Help(""), SWITCH, (), default=False, by_position=False)


def from_texts(option: Option, texts: list[str] | bool) -> Any:
    """The value for Python, from the text of each use of the option."""
    if isinstance(texts, bool):
        return texts
    if option.kind is TEXTS or (option.help.positional and len(texts) > 1):
        return texts
    text = ",".join(filter(None, texts)) if option.kind.repeats else texts[-1]
    try:
        return option.kind.from_text(text)
    except ValueError:
        raise InputError(f"{option.flag} must be {option.kind.words}, not {text!r}.") from None


def read_options_file(path: Path, job: str, given: dict[str, Any]) -> dict[str, Any]:
    """Top-level keys serve every command that has the option, and a table named after a command serves that one."""
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    entries = {_key(name): value for name, value in table.items()}
    sections = {name: entries.pop(_key(name)) for name in JOBS if isinstance(entries.get(_key(name)), dict)}
    own = {_key(name): value for name, value in sections.get(job, {}).items()}
    known = _by_key(job)
    if unknown := (entries.keys() - {key for name in JOBS for key in _by_key(name)}) | (own.keys() - known.keys()):
        raise InputError(f"{path}: {min(unknown)} is not an option. See `reportgen {_key(job)} --help`.")
    values = {
        known[key].name: _value(path, known[key], value) for key, value in (entries | own).items() if key in known
    }
    # A detector is either named or trained, and one file often serves `train` and `run` alike.
    if given.keys() & {"train", "train_until"}:
        values = {name: value for name, value in values.items() if name not in ("model", "train", "train_until")}
    if "model" in given | values:
        values = {name: value for name, value in values.items() if name not in options_of(TrainingFirst)}
    return values | given


def _key(name: str) -> str:
    return name.lower().replace("_", "-")


def _by_key(job: str) -> dict[str, Option]:
    return {each.flag[2:]: each for each in (*options_of(JOBS[job]).values(), _DEBUG) if not each.help.positional}


def _value(path: Path, option: Option, value: Any) -> Any:
    if (option.kind is SWITCH) != isinstance(value, bool):
        raise InputError(f"{path}: {option.flag[2:]} {'must' if option.kind is SWITCH else 'cannot'} be true or false.")
    if isinstance(value, bool):
        return value
    if isinstance(value, dict):
        texts = [f"{header}={meaning}" for header, meaning in value.items()]
    else:
        texts = [str(item) for item in value] if isinstance(value, list) else [str(value)]
    if len(texts) != 1 and not option.kind.repeats:
        raise InputError(f"{path}: {option.flag[2:]} takes one value.")
    if option.kind.is_path:
        return path.parent / Path(texts[0]).expanduser()
    try:
        return from_texts(option, texts)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
