"""The Jinja environment: sandboxed, escaping by default, with the user's templates in front of ours."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, FileSystemLoader, FunctionLoader, PrefixLoader, StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from reportgen.errors import InputError
from reportgen.render.language import UserFiles, load_language
from reportgen.resources import TEMPLATES

_USERS = "user template "  # starts the file name that Jinja puts in tracebacks


class Sandbox(ImmutableSandboxedEnvironment):
    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        # Arrays can write files (`tofile`, `dump`).
        package = type(obj).__module__.partition(".")[0]
        if package == "reportgen":  # the usual case, and Jinja's general test is a third of a template's time
            return not attr.startswith("_")
        return package != "numpy" and super().is_safe_attribute(obj, attr, value)


@cache
def environment(code: str, user_files: UserFiles = ()) -> Sandbox:
    """A shipped template is `engine.html` unless the user has one of that name, and always `default/engine.html`."""
    language = load_language(code, user_files)
    sources = {name: (content.decode("utf-8-sig"), _USERS + name, None) for name, content in user_files}
    shipped = FileSystemLoader(TEMPLATES)
    sandbox = Sandbox(
        loader=ChoiceLoader([PrefixLoader({"default": shipped}), FunctionLoader(sources.get), shipped]),
        autoescape=lambda name: not (name or "").endswith(".txt"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        extensions=["jinja2.ext.i18n"],
    )
    sandbox.policies["ext.i18n.trimmed"] = True
    install = vars(sandbox)["install_gettext_callables"]  # the extension adds it
    install(language.translate, language.translate_plural, newstyle=True)
    sandbox.filters.update(
        number=language.number,
        significant=language.significant,
        percent=language.percent,
        estimate=language.estimate,
        date=language.date,
        moment=language.moment,
        listed=language.join,
    )
    return sandbox


@contextmanager
def blaming_user_templates() -> Iterator[None]:
    """Turns an error in one of the user's templates into an InputError that names its file and line."""
    try:
        yield
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(_USERS)]
        if not frames:
            raise
        name = frames[-1].filename.removeprefix(_USERS)
        cause = error.message if isinstance(error, TemplateSyntaxError) else f"{type(error).__name__}: {error}"
        raise InputError(f"Template {name}, line {frames[-1].lineno}: {str(cause).rstrip('.')}.") from None
