"""Stands between a Python caller and the jobs: keywords in, and messages that speak of keywords out."""

import functools
import importlib
import inspect
import logging
import os
import random
import re
import sys
from annotationlib import Format
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import MISSING
from inspect import Parameter
from typing import Any

from reportgen.arguments import PATH_OR_OBJECT, SWITCH, Option, options_of
from reportgen.errors import InputError
from reportgen.jobs.options import JOBS
from reportgen.progress import SILENT, Progress

_BY_FLAG = {option.flag: option for model in JOBS.values() for option in options_of(model).values()}
# A quotation is the user's text, and a whole command line is right as it stands.
_LEFT_ALONE = r"""(?<!\w)'[^'\n]*'(?!\w)|"[^"\n]*"|`reportgen [^`]*`"""
_FLAG = r"""(?<![^\s`(])(?P<flag>--[a-z]+(?:-[a-z]+)*)(?![\w/\\=-]|\.\w)"""


def job_named(name: str) -> Callable[[Any, Progress], Any]:
    job: Callable[..., Any] = getattr(importlib.import_module(f"reportgen.jobs.{name}"), name)
    return job


def public_job(name: str) -> Callable[..., Any]:
    """`reportgen.NAME`, whose signature and docstring come from the job's options."""
    model = JOBS[name]
    options = sorted(options_of(model).values(), key=lambda option: not option.by_position)
    progress = Parameter("progress", Parameter.KEYWORD_ONLY, default=None)
    signature = inspect.Signature([*map(_parameter, options), progress])

    def call(*arguments: Any, **keywords: Any) -> Any:
        given = signature.bind(*arguments, **keywords).arguments
        listener = given.pop("progress", None) or SILENT
        if not isinstance(listener, Progress):
            raise TypeError(f"`progress` must be a reportgen.progress.Progress, not {listener!r}.")
        with _called_from_python(given.values()) as reword:
            return job_named(name)(model.of(**given), _Reworded(listener, reword))

    lines = [f"{option.name}: {as_keywords(option.description)}" for option in options]
    call.__doc__ = "\n".join([f"{model.__doc__}\n", *lines, "progress: a reportgen.progress.Progress, to follow it"])
    call.__signature__ = signature  # type: ignore[attr-defined]
    call.__module__, call.__name__, call.__qualname__ = "reportgen", name, name  # where pickle finds it
    return call


def _parameter(option: Option) -> Parameter:
    kind = Parameter.POSITIONAL_OR_KEYWORD if option.by_position else Parameter.KEYWORD_ONLY
    return Parameter(option.name, kind, default=Parameter.empty if option.default is MISSING else option.default)


def public_function(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that is no command. A keyword that `run` has too is taken as `run` takes it."""
    # As text, since annotations may name libraries that are imported for type checkers only.
    signature, options = inspect.signature(function, annotation_format=Format.STRING), options_of(JOBS["run"])

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        bound = signature.bind(*arguments, **keywords)
        for name, value in bound.arguments.items():
            if value is not None and (name in options or name == "path"):
                bound.arguments[name] = (options[name].accept if name in options else PATH_OR_OBJECT.from_python)(value)
        with _called_from_python(bound.arguments.values()):
            return function(*bound.args, **bound.kwargs)

    call.__signature__ = signature  # type: ignore[attr-defined]
    call.__module__ = "reportgen"
    return call


def as_keywords(message: str, own: Iterable[str] = ()) -> str:
    """Any package's message, which names options as flags, with `out=` for `--out`. The caller's `own` texts stay."""
    kept = "".join(f"{re.escape(text)}|" for text in sorted(own, key=len, reverse=True) if "--" in text)
    values = "|".join({choice for option in _BY_FLAG.values() for choice in option.choices})
    value = rf"""(?: (?:(?P<quoted>"[^"\n]*=[^"\n]*")|(?P<choice>{values}|\w+(?:,\w+)+)\b))?"""

    def keyword(match: re.Match[str]) -> str:
        option = _BY_FLAG.get(match["flag"])
        if option is None:
            return match[0]
        if match["quoted"]:
            return f"{option.name}={dict(pair.partition('=')[::2] for pair in match['quoted'][1:-1].split(','))}"
        if match["choice"] and (option.choices or option.kind.repeats):
            return f"{option.name}={match['choice']!r}"
        return f"{option.name}={'True' * (option.kind is SWITCH)}{match[0].removeprefix(option.flag)}"

    return re.sub(f"{kept}{_LEFT_ALONE}|{_FLAG}{value}", keyword, message)


def _texts(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str | os.PathLike):
            yield os.fspath(value)
        elif isinstance(value, list | tuple | dict):
            yield from _texts(value)


class _Reworded(Progress):
    def __init__(self, listener: Progress, reword: Callable[[str], str]) -> None:
        self._listener, self._reword = listener, reword

    def say(self, message: str) -> None:
        self._listener.say(self._reword(message))

    def step(self, stage: str, done: int, total: int) -> None:
        self._listener.step(stage, done, total)


@contextmanager
def _called_from_python(given: Iterable[Any]) -> Iterator[Callable[[str], str]]:
    reword = functools.partial(as_keywords, own=list(_texts(given)))
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())  # Keras draws from it
        if not logging.root.handlers:  # TensorFlow then adds one, after which `logging.basicConfig` does nothing
            restore.callback(logging.root.handlers.clear)
        if keras := sys.modules.get("keras"):  # a notebook's mixed or double precision must not reach our networks
            restore.callback(keras.config.set_dtype_policy, keras.config.dtype_policy())
            restore.callback(keras.config.set_floatx, keras.config.floatx())
            keras.config.set_dtype_policy("float32")
            keras.config.set_floatx("float32")
        try:
            yield reword
        except InputError as error:
            error.args = (reword(str(error)),)
            raise
