"""One explanation in plain words, for a terminal or a notebook."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from html import escape

from reportgen.explainers.checks import CHECKS
from reportgen.explainers.contract import Words
from reportgen.explainers.findings import Attribution, CrossCheck, Findings, StockMethod
from reportgen.explainers.methods import EXPLAINERS
from reportgen.explainers.ranking import descending

METHODS = {each.method: each.label for each in EXPLAINERS}
STOCK_METHODS = {
    StockMethod.PERMUTATION: "shap.PermutationExplainer",
    StockMethod.KERNEL: "shap.KernelExplainer",
    StockMethod.LIME_TABULAR: "LimeTabularExplainer",
    StockMethod.ZERO_BASELINE: "All-zero baseline, 50 steps",
}


@dataclass(frozen=True)
class _Table:
    title: str
    header: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]


class _English:
    def gettext(self, message: str, /, **values: object) -> str:
        return message % values

    def ngettext(self, singular: str, plural: str, count: int, /, **values: object) -> str:
        return (singular if count == 1 else plural) % {"num": count, **values}

    def number(self, value: float, decimals: int = 0) -> str:
        return f"{value:.{decimals}f}"

    def significant(self, value: float) -> str:
        return f"{value:.4g}"

    def percent(self, share: float, decimals: int = 0) -> str:
        return f"{share:.{decimals}%}"


def what_was_divided(words: Words, span: int, steps: int) -> str:
    """For SHAP values of this `span` in a window of so many steps. Empty where each cell has its own."""
    if span == 1:
        return ""
    if span >= steps:
        return words.gettext(
            "This window is large, so SHAP divided the score among whole sensors, not single readings."
        )
    return words.gettext(
        "This window is large, so SHAP divided the score among spans of up to %(span)s cycles of each sensor, not "
        "single readings.",
        span=span,
    )


def describe(explanation: Findings) -> str:
    lines = _opening(explanation)
    for table in _tables(explanation):
        rows = [table.header, *table.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += [
            "",
            table.title,
            *("  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows),
        ]
    return "\n".join(lines)


def describe_html(explanation: Findings) -> str:
    def row(cells: tuple[str, ...], tag: str) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"

    headline, *sentences = _opening(explanation)
    parts = [f"<h4>{escape(headline)}</h4>", *(f"<p>{escape(sentence)}</p>" for sentence in sentences)]
    for table in _tables(explanation):
        body = "".join(row(cells, "td") for cells in table.rows)
        parts.append(f"<p><b>{escape(table.title)}</b></p>")
        parts.append(f"<table><thead>{row(table.header, 'th')}</thead><tbody>{body}</tbody></table>")
    return "<div>" + "\n".join(parts) + "</div>"


def _opening(explanation: Findings) -> list[str]:
    state = "flagged" if explanation.flagged else "not flagged"
    label = " (simulated data)" if explanation.simulated else ""
    divided = what_was_divided(_English(), explanation.shap.span, len(explanation.window))
    return [
        f"Engine {explanation.engine}, cycle {explanation.cycle}: {state}{label}",
        f"The score is {explanation.score:.4g}, the threshold {explanation.threshold:.4g} "
        f"and the mean of healthy windows {explanation.base_value:.4g}.",
        "The values below say what moves the score; they do not name a root cause.",
        *filter(None, [divided]),
    ]


def _tables(explanation: Findings) -> list[_Table]:
    words, naming = _English(), partial(_symbol, explanation)
    checks = [
        ("passed" if each.passed(explanation) else "FAILED", each.title(words), each.shows(words, explanation, naming))
        for each in CHECKS
    ]
    tables = [_sensors(explanation), _Table("Checks", ("Result", "Check", "Finding"), checks)]
    if explanation.cross_checks:
        header = ("Method", "Against our", "Distance", "By sensor", "Leading sensors", "Note")
        rows = [_cross_check_row(explanation, check) for check in explanation.cross_checks]
        tables.append(_Table("Stock methods, and their relative L2 distance from ours", header, rows))
    return tables


def _sensors(explanation: Findings) -> _Table:
    shap, features = explanation.shap, explanation.features
    # One number of decimals, so that the columns can be compared by eye.
    largest = float(abs(shap.by_feature).max())
    decimals = max(0, 3 - math.floor(math.log10(largest))) if largest else 3

    def value(each: Attribution, index: int) -> str:
        error = "" if each.feature_stderr is None else f" ± {each.feature_stderr[index]:.{decimals}f}"
        return f"{each.by_feature[index]:+.{decimals}f}{error}"

    attributions = explanation.attributions.values()
    rows = [
        (
            _full_name(explanation, features[index]),
            *(value(each, index) for each in attributions),
            _physical(explanation, features[index]),
        )
        for index in descending(shap.by_feature)
    ]
    methods = (METHODS[each.method] + " ± s.e." * (each.feature_stderr is not None) for each in attributions)
    header = ("Sensor", *methods, "Window mean, adjusted to this cycle's conditions" if explanation.deviations else "")
    return _Table("What each sensor adds to the score", header, rows)


def _cross_check_row(explanation: Findings, check: CrossCheck) -> tuple[str, ...]:
    note = ""
    if check.allowed is not None:
        note = f"{'confirms ours' if check.confirmed else 'FAILED to confirm ours'}; {check.allowed:.1%} allowed"
    elif check.r_squared is not None:
        note = f"R² {check.r_squared:.2f}"
    return (
        STOCK_METHODS[check.method],
        METHODS[check.compared_with],
        f"{check.distance:.1%}",
        f"{check.feature_distance:.1%}",
        ", ".join(_symbol(explanation, name) for name in check.leading_features),
        note,
    )


def _symbol(explanation: Findings, name: str) -> str:
    return explanation.catalogue[name].label if explanation.catalogue else name


def _full_name(explanation: Findings, name: str) -> str:
    description = explanation.catalogue[name].description if explanation.catalogue else ""
    return ", ".join(filter(None, (_symbol(explanation, name), description)))


def _physical(explanation: Findings, name: str) -> str:
    deviation = next((deviation for deviation in explanation.deviations if deviation.feature == name), None)
    if deviation is None:
        return ""
    unit = explanation.catalogue[name].unit if explanation.catalogue else ""
    reading = f"{deviation.healthy + deviation.difference:.6g} {unit}".rstrip()
    return f"{reading}, healthy {deviation.healthy:.6g}"
