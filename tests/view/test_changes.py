"""What the daemon writes into a status or an Event is read back as it was meant."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftmend.core.diff.changes import Change
from driftmend.core.objects.annotations import InheritedControls
from driftmend.core.objects.identity import Key
from driftmend.core.plan.gate import Rules, gate
from driftmend.core.plan.plan import Op, Step
from driftmend.core.problems import Origin
from driftmend.core.render.policy import Violation
from driftmend.core.status.records import CHANGES, changes_annotation
from driftmend.core.status.status import desired_status, findings_of
from driftmend.core.status.stored import Difference, stored_pending, stored_violations
from driftmend.core.wording import brief
from driftmend.view.events import event_of
from tests.support.pure import gitsync, plan

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
WEB, PAGE = Key("apps", "Deployment", "shop", "web"), Key("", "ConfigMap", "shop", "page")
VALUES = st.one_of(
    st.none(),
    st.integers(),
    st.lists(st.sampled_from(["a", ", not ", ", and ", " is ", '"', "; ", "\\"]), max_size=6).map(
        "".join
    ),
)
PAIRS = st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=4)


def written(planned, **controls):
    inherited = InheritedControls(**controls)
    findings = findings_of(planned, gate(planned, Rules(inherited=inherited)), inherited, {})
    return gitsync(status=desired_status(gitsync(), findings, {}, NOON, None))


def drift(pairs):
    """The steps, and the rows that they must give."""
    changes = tuple(Change(f"spec.f{at}", *pair) for at, pair in enumerate(pairs))
    edit = Step(Op.UPDATE, WEB, changes=changes, editors=("kubectl-edit",))
    fields = (
        Difference(str(WEB), "update", c.path, brief(c.old), brief(c.new), "kubectl-edit")
        for c in changes
    )
    return [Step(Op.CREATE, PAGE), edit], [Difference(str(PAGE), "create"), *fields]


def differences(steps):
    return [each for step in steps for each in step.differences]


def event(annotations):
    metadata = {"creationTimestamp": "2026-01-01T12:00:00Z", "annotations": annotations}
    return event_of({"metadata": metadata, "reason": "DriftMended", "message": "told"}, WEB)


@given(PAIRS, st.booleans())
def test_drift_is_read_back_whatever_its_values(pairs, suspended):
    steps, expected = drift(pairs)
    controls = {"suspended": (WEB, "outage (db): see the log")} if suspended else {"observed": WEB}
    assert list(differences(stored_pending(written(plan(*steps), **controls)))) == expected


@given(PAIRS)
def test_corrected_drift_is_read_back_from_its_event(pairs):
    steps, expected = drift(pairs)
    assert list(differences(event(changes_annotation(steps, 10)).steps)) == expected


def test_an_event_counts_the_steps_that_it_has_no_room_for():
    told = event(changes_annotation([Step(Op.CREATE, PAGE)] * 25, 10))
    assert (len(told.steps), told.omitted_steps) == (10, 15)


@pytest.mark.parametrize("text", [None, "{", "[" * 5000, "7", '{"steps": [1, null]}'])
def test_an_event_without_readable_data_is_still_an_event(text):
    told = event({} if text is None else {CHANGES: text})
    assert (told.reason, told.message, told.steps) == ("DriftMended", "told", [])


def test_policy_results_are_told_apart_though_each_holds_a_semicolon():
    def results(*violations):
        owner = written(plan(violations=violations))
        assert stored_pending(owner) == []
        return [
            (v.policy, v.level, str(v.subject or ""), v.message) for v in stored_violations(owner)
        ]

    assert results(
        Violation("a", False, WEB, "too big; shrink it"), Violation("b", False, None, "no; x")
    ) == [
        ("a", "advisory", str(WEB), "too big; shrink it"),
        ("b", "advisory", "", "no; x"),
    ]
    broken = Violation("c", True, WEB, "size is 5, not 3", Origin("apps/web.yaml", 7))
    assert results(broken) == [("c", "mandatory", str(WEB), "size is 5, not 3")]
