import pytest

from reportgen.assess.results import Status
from reportgen.review.changes import compare
from reportgen.review.results import Change, ChangeKind


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        (None, "normal", None),
        (None, "watch", "new"),
        ("normal", "not_assessed", "new"),
        ("not_assessed", "watch", "new"),
        ("watch", "alert", "worse"),
        ("check_data", "alert", "worse"),
        ("alert", "alert", None),
        ("alert", "watch", None),
        ("alert", "check_data", None),
        ("alert", "not_assessed", "unassessed"),
        ("alert", "normal", "cleared"),
        ("normal", None, "missing"),
        ("alert", None, "missing"),
    ],
)
def test_kinds_of_change(before, after, kind):
    before, after = before and Status(before), after and Status(after)
    found = compare({"e": before} if before else {}, {"e": after} if after else {})
    assert found == ((Change("e", ChangeKind(kind), before, after),) if kind else ())


def test_changes_come_by_kind_and_then_by_urgency():
    previous = {"gone": Status.NORMAL, "lost": Status.ALERT, "fixed": Status.WATCH, "worse": Status.WATCH}
    current = {"fixed": Status.NORMAL, "worse": Status.ALERT, "early": Status.WATCH, "urgent": Status.ALERT}
    engines = [change.engine for change in compare(previous, current)]
    assert engines == ["urgent", "early", "worse", "fixed", "lost", "gone"]
