"""One explanation in plain words, for a terminal or a notebook."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from reportgen.explainers.methods.lime import LEAST_R_SQUARED
from reportgen.explainers.ranking import LEADING, descending, leading_features
from reportgen.explainers.results import Attribution, CrossCheck, CycleExplanation, Method, StockMethod

METHODS = {Method.SHAP: "SHAP", Method.LIME: "LIME", Method.IG: "Integrated Gradients"}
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


def describe(explanation: CycleExplanation) -> str:
    lines = _opening(explanation)
    for table in _tables(explanation):
        rows = [table.header, *table.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", table.title, *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]
    return "\n".join(lines)


def describe_html(explanation: CycleExplanation) -> str:
    def row(cells: tuple[str, ...], tag: str) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"

    headline, *sentences = _opening(explanation)
    parts = [f"<h4>{escape(headline)}</h4>", *(f"<p>{escape(sentence)}</p>" for sentence in sentences)]
    for table in _tables(explanation):
        body = "".join(row(cells, "td") for cells in table.rows)
        parts.append(f"<p><b>{escape(table.title)}</b></p>")
        parts.append(f"<table><thead>{row(table.header, 'th')}</thead><tbody>{body}</tbody></table>")
    return "<div>" + "\n".join(parts) + "</div>"


def _opening(explanation: CycleExplanation) -> list[str]:
    state = "flagged" if explanation.flagged else "not flagged"
    label = " (simulated data)" if explanation.simulated else ""
    return [
        f"Engine {explanation.engine}, cycle {explanation.cycle}: {state}{label}",
        f"The score is {explanation.score:.4g}, the threshold {explanation.threshold:.4g} "
        f"and the mean of healthy windows {explanation.base_value:.4g}.",
        "The values below say what moves the score; they do not name a root cause.",
    ]


def _tables(explanation: CycleExplanation) -> list[_Table]:
    verdicts = explanation.checks
    checks = [("passed" if verdicts[name] else "FAILED", words) for name, words in _check_words(explanation).items()]
    tables = [_sensors(explanation), _Table("Checks", ("Result", "Finding"), checks)]
    if explanation.cross_checks:
        header = ("Method", "Against our", "Distance", "By sensor", "Leading sensors", "Note")
        rows = [_cross_check_row(explanation, check) for check in explanation.cross_checks]
        tables.append(_Table("Stock methods, and their relative L2 distance from ours", header, rows))
    return tables


def _sensors(explanation: CycleExplanation) -> _Table:
    shap, features = explanation.shap, explanation.features
    assert shap.feature_stderr is not None
    # One number of decimals, so that the columns can be compared by eye.
    largest = float(abs(shap.by_feature).max())
    decimals = max(0, 3 - math.floor(math.log10(largest))) if largest else 3
    rows = [
        (
            _full_name(explanation, features[index]),
            f"{shap.by_feature[index]:+.{decimals}f} ± {shap.feature_stderr[index]:.{decimals}f}",
            f"{explanation.lime.by_feature[index]:+.{decimals}f}",
            f"{explanation.ig.by_feature[index]:+.{decimals}f}",
            _physical(explanation, features[index]),
        )
        for index in descending(shap.by_feature)
    ]
    header = ("Sensor", "SHAP ± s.e.", "LIME", "Int. Gradients", "Window mean" if explanation.deviations else "")
    return _Table("What each sensor adds to the score", header, rows)


def _check_words(explanation: CycleExplanation) -> dict[str, str]:
    shap, ig = explanation.shap, explanation.ig
    return {
        "shap_precision": f"SHAP's standard error is {shap.error:.2%}; the limit is {shap.tolerance:.2%}.",
        "lime_fit": _lime_words(explanation.lime),
        "ig_completeness": f"Integrated Gradients leaves {ig.error:.2%} unexplained; the limit is {ig.tolerance:.2%}.",
        "agreement": _agreement_words(explanation),
        "deletion": _deletion_words(explanation),
        "clearing": _clearing_words(explanation),
    }


def _lime_words(lime: Attribution) -> str:
    fit = f"LIME's R² on held-out samples is {1 - lime.error:.2f}"
    if lime.converged and 1 - lime.error < LEAST_R_SQUARED:
        return f"{fit}, but the score varies so little here that the misfit is negligible."
    return f"{fit}; the limit is {LEAST_R_SQUARED:.2f}."


def _agreement_words(explanation: CycleExplanation) -> str:
    agreement = explanation.agreement
    leaders = {
        METHODS[each.method]: _symbol(explanation, leading_features(each, explanation.features)[0])
        for each in (explanation.shap, explanation.lime, explanation.ig)
    }
    if agreement.compared == 1:
        return "The detector has one sensor, so the methods cannot disagree."
    shared = f"share {agreement.shared} of their first {agreement.compared} sensors"
    if agreement.same_leader:
        return f"All three methods put {leaders['SHAP']} first, and {shared}."
    named = ", ".join(f"{symbol} by {method}" for method, symbol in leaders.items())
    return f"The methods {shared}. First is {named}{'; these are nearly tied' if agreement.passed else ''}."


def _deletion_words(explanation: CycleExplanation) -> str:
    count = min(LEADING, len(explanation.features) - 1)  # with all of them returned, every order ends alike
    if not count:
        return "There is no other sensor to compare it with."
    first = f"first {count} sensors" if count > 1 else "first sensor"
    return (
        f"With SHAP's {first} at healthy values the score is {explanation.deletion.ranked[count]:.4g}; "
        f"with {count} chosen at random it is {explanation.deletion.random[count]:.4g}."
    )


def _clearing_words(explanation: CycleExplanation) -> str:
    clearing = explanation.clearing
    if not clearing.passed:
        return "No set of sensors was found whose return to healthy values clears the flag."
    if not clearing.features:
        return "There is no flag to clear."
    sensors = ", ".join(
        _symbol(explanation, name) + (f" ({values})" if (values := _physical(explanation, name)) else "")
        for name in clearing.features
    )
    return f"The flag clears, at a score of {clearing.score_after:.4g}, with healthy values on {sensors}."


def _cross_check_row(explanation: CycleExplanation, check: CrossCheck) -> tuple[str, ...]:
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


def _symbol(explanation: CycleExplanation, name: str) -> str:
    return explanation.catalogue[name].symbol if explanation.catalogue else name


def _full_name(explanation: CycleExplanation, name: str) -> str:
    description = explanation.catalogue[name].description if explanation.catalogue else ""
    return ", ".join(filter(None, (_symbol(explanation, name), description)))


def _physical(explanation: CycleExplanation, name: str) -> str:
    deviation = next((deviation for deviation in explanation.deviations if deviation.feature == name), None)
    if deviation is None:
        return ""
    unit = explanation.catalogue[name].unit if explanation.catalogue else ""
    reading = f"{deviation.healthy + deviation.difference:.6g} {unit}".rstrip()
    return f"{reading}, healthy {deviation.healthy:.6g}"
