"""Writes the reference of options and functions: `python -m reportgen.cli.reference > docs/options.md`."""

import inspect
from collections.abc import Iterator

import reportgen
from reportgen.arguments import Option
from reportgen.cli.parser import CONFIG_HELP, DEBUG_HELP, groups, usage, written
from reportgen.jobs.options import JOBS

_OPENING = f"""# Options and functions

This page is made from the code by `python -m reportgen.cli.reference > docs/options.md`.
[Commands and Python](commands.md) shows how to use what it lists.

An option's key in an options file is its flag without the two leading dashes. Every command also takes these:

| Option | Meaning |
|---|---|
| `--config FILE.toml` | {CONFIG_HELP} |
| `--debug` | {DEBUG_HELP} |"""


def reference() -> str:
    return "\n\n".join([_OPENING, *_commands(), *_functions()]) + "\n"


def _commands() -> Iterator[str]:
    first_listed: dict[tuple[str, ...], str] = {}
    for job, model in JOBS.items():
        command = job.replace("_", "-")
        parameters = inspect.signature(getattr(reportgen, job)).parameters.values()
        leading = ", ".join(each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD)
        yield f"## {command}\n\n{model.__doc__}\n\n    {usage(job)}\n    reportgen.{job}({leading}, ...)"
        repeated = []
        for heading, options in groups(model).items():
            rows = tuple(map(_row, options))
            if (first := first_listed.setdefault(rows, command)) != command:
                repeated.append(f"{heading or 'Its own options'}: as for [{first}](#{first}).")
            else:
                yield "\n".join([f"| {heading or 'Option'} | In Python | Meaning |", "|---|---|---|", *rows])
        if repeated:
            yield " ".join(repeated)


def _row(option: Option) -> str:
    meaning = option.description + (f"; {option.bounds}" if option.bounds else "")
    cells = (f"`{written(option)}`", f"`{option.name}`", meaning)
    return f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in cells)} |"


def _functions() -> Iterator[str]:
    for name in reportgen.__all__:
        if name not in JOBS and inspect.isfunction(function := getattr(reportgen, name)):
            parameters = inspect.signature(function).parameters.values()
            bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
            yield f"## {name}\n\n    reportgen.{name}{bare}\n\n{inspect.getdoc(function) or ''}".strip()


if __name__ == "__main__":
    print(reference(), end="")
