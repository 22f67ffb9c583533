"""A report is collected from its sections.

A section is a module whose functions marked `@view` word its content, and a template that lays it out. The page's own
template places each section in a block, and knows the result of each view as `report.<name of the function>`.
"""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any, Self

View = Callable[[Any], Any]
_MARKED: list[View] = []


def view[AnyView: View](function: AnyView) -> AnyView:
    """Its return type must be declared: users' templates are tried on a specimen of it before any data is read."""
    _MARKED.append(function)
    return function


class Report:
    """Subclass it in a package of sections."""

    def __init__(self, **content: object) -> None:
        vars(self).update(content)

    @classmethod
    def views(cls) -> dict[str, View]:
        return _views_in(cls.__module__.rpartition(".")[0])

    @classmethod
    def of(cls, story: object) -> Self:
        """`story` is what every view is given."""
        return cls(**{name: function(story) for name, function in cls.views().items()})


@cache
def _views_in(package: str) -> dict[str, View]:
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, package + "."):
        importlib.import_module(module.name)
    views = [function for function in _MARKED if function.__module__.startswith(package + ".")]
    named = {function.__name__: function for function in views}
    assert len(named) == len(views), f"two views in {package} have one name"
    return named
