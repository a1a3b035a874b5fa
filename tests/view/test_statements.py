"""What the daemon spells out in a message is read back as it was meant."""

from hypothesis import given
from hypothesis import strategies as st

from driftmend.core.diff.changes import Change
from driftmend.core.objects.identity import Key
from driftmend.core.plan.gate import suspended as suspension
from driftmend.core.plan.plan import Op, Step
from driftmend.core.problems import Origin
from driftmend.core.render.policy import Violation
from driftmend.core.status.conditions import Findings, judge
from driftmend.core.wording import brief
from driftmend.view.statements import Difference, Verdict, differences, verdicts

WEB, PAGE = Key("apps", "Deployment", "shop", "web"), Key("", "ConfigMap", "shop", "page")
VALUES = st.one_of(
    st.none(),
    st.integers(),
    st.lists(st.sampled_from(["a", ", not ", ", and ", " is ", '"', "; ", "\\"]), max_size=6).map(
        "".join
    ),
)


@given(st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=4), st.booleans())
def test_drift_is_read_back_whatever_its_values(pairs, suspended):
    changes = tuple(Change(f"spec.f{at}", *pair) for at, pair in enumerate(pairs))
    edit = Step(Op.UPDATE, WEB, changes=changes, editors=("kubectl-edit",))
    lead = f"{suspension(WEB, 'outage: see the log').message}: " if suspended else ""
    message = "; ".join(lead + step.drift for step in (edit, Step(Op.CREATE, PAGE)))
    assert list(differences(message)) == [
        *(
            Difference(str(WEB), "update", c.path, brief(c.old), brief(c.new), "kubectl-edit")
            for c in changes
        ),
        Difference(str(PAGE), "create"),
    ]


def test_verdicts_are_told_apart_though_each_holds_a_semicolon():
    advice = [
        Violation("a", False, WEB, "too big; shrink it"),
        Violation("b", False, None, "no; x"),
    ]
    synced = judge(Findings(notes=list(map(str, advice))))[1]
    assert verdicts(synced.message) == [
        Verdict("a", "advisory", str(WEB), "too big; shrink it"),
        Verdict("b", "advisory", "", "no; x"),
    ]
    broken = Violation("c", True, WEB, "size is 5, not 3", Origin("apps/web.yaml", 7)).problem
    assert verdicts(str(broken)) == [Verdict("c", "mandatory", str(WEB), "size is 5, not 3")]
    assert list(differences(str(broken))) == []
