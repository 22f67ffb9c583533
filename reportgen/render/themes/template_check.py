"""Finds the faults in a user's templates before there is anything to report."""

from collections.abc import Sequence
from dataclasses import is_dataclass, replace
from datetime import UTC, date, datetime
from enum import Enum
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from jinja2 import Environment, TemplateNotFound, meta, nodes

from reportgen.errors import InputError
from reportgen.render.charts.drawing import Drawing
from reportgen.render.documents import template_for
from reportgen.render.fleet_sections.fleet import FleetView
from reportgen.render.inputs import Context, Look
from reportgen.render.language import UserFiles
from reportgen.render.page import Page
from reportgen.render.report import Report
from reportgen.render.sections.engine import EngineView
from reportgen.render.templating import blaming_user_templates, environment

_READY_MADE = {Drawing: Drawing("", 1, 0, 0), datetime: datetime.fromtimestamp(0, UTC), date: date(2000, 1, 1)}


def try_templates(look: Look, language: str, formats: Sequence[str]) -> None:
    _check_structure(language, look.templates)
    page = Page(replace(_specimen(Context), look=look, languages=(language,)), language, "")
    for view in (_specimen(EngineView), _specimen(FleetView)):
        for format in formats:
            template, values = template_for(page, view, format)
            page.rehearse(template, format == "pdf", **values)


def _specimen(kind: Any) -> Any:
    """A value of the type with every optional part present, so that a trial reaches most of a template's branches."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind is Any:
        return ""
    if kind in _READY_MADE:
        return _READY_MADE[kind]
    if isinstance(kind, type) and issubclass(kind, Report):
        return kind(**{name: _specimen(get_type_hints(view)["return"]) for name, view in kind.views().items()})
    if is_dataclass(kind) and isinstance(kind, type):
        return kind(**{name: _specimen(hint) for name, hint in get_type_hints(kind).items()})
    if origin is tuple:
        return (_specimen(parts[0]),) * 3 if parts[-1] is ... else tuple(map(_specimen, parts))
    if origin is dict:
        return {_specimen(parts[0]): _specimen(parts[1])}
    if origin is Literal:
        return parts[0]
    if origin in (Union, UnionType):
        return _specimen(parts[0])
    return next(iter(kind)) if issubclass(kind, Enum) else kind(1)


def _check_structure(language: str, user_files: UserFiles) -> None:
    """Each template compiles, refers only to templates that exist, and overrides only blocks that exist."""
    sandbox = environment(language, user_files)
    names = [name for name, _content in user_files if not name.endswith(".po")]
    with blaming_user_templates():
        for name in names:
            sandbox.get_template(name)
    for name in names:
        tree = _parsed(sandbox, name)
        for node in tree.find_all((nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport)):
            for other in filter(None, meta.find_referenced_templates(nodes.Template([node]))):
                if not getattr(node, "ignore_missing", False):
                    _require(sandbox, name, node.lineno, other)
        inherited = _inherited_blocks(sandbox, name, tree, {name})
        for block in tree.body:
            if inherited and isinstance(block, nodes.Block) and block.name not in inherited:
                raise InputError(
                    f"Template {name}, line {block.lineno}: there is no block {block.name!r} to override. "
                    f"The blocks are {', '.join(sorted(inherited))}."
                )


def _parsed(sandbox: Environment, name: str) -> nodes.Template:
    assert sandbox.loader
    return sandbox.parse(sandbox.loader.get_source(sandbox, name)[0])


def _require(sandbox: Environment, name: str, line: int, other: str) -> None:
    try:
        sandbox.get_template(other)
    except TemplateNotFound:
        raise InputError(f"Template {name}, line {line}: there is no template {other!r}.") from None


def _inherited_blocks(sandbox: Environment, name: str, tree: nodes.Template, seen: set[str]) -> set[str]:
    extends = tree.find(nodes.Extends)
    if extends is None or not isinstance(extends.template, nodes.Const):
        return set()
    parent = extends.template.value
    if parent in seen:
        raise InputError(f'Template {name}, line {extends.lineno}: it extends itself. Extend "default/{parent}".')
    above = _parsed(sandbox, parent)
    own = {block.name for block in above.find_all(nodes.Block)}
    return own | _inherited_blocks(sandbox, parent, above, seen | {parent})
