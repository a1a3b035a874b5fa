"""`why` goes by the data in a status, by its messages where it has none, and never crashes."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftmend.core.objects.annotations import SUSPEND
from driftmend.core.objects.identity import Key
from driftmend.core.problems import Origin, Problem, Reason
from driftmend.core.status.conditions import Findings
from driftmend.core.status.status import desired_status
from driftmend.core.status.stored import stored_pending
from driftmend.source.errors import NO_CREDENTIALS
from driftmend.view.rows import row_of
from driftmend.view.scope import confined
from driftmend.view.source import source_of
from driftmend.view.sync_causes import sync_cause
from driftmend.view.tree import node_of
from driftmend.view.why import explain
from tests.support.pure import gitsync

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
LOGIN = Key("", "Secret", "driftmend-system", "login")


def cause(problem, *, with_data=True, annotations=None):
    status = desired_status(gitsync(), Findings([problem]), {}, NOON, None)
    if not with_data:
        del status["problems"]
    return sync_cause(gitsync(status=status, annotations=annotations))


@pytest.mark.parametrize("reason", [Reason.SOURCE_UNAVAILABLE, Reason.SIGNATURE_INVALID])
def test_a_missing_secret_is_named_with_its_field_whatever_the_message(reason):
    told = cause(Problem(reason, "reworded", related=LOGIN, field="spec.verify.secretRef"))
    assert told.sentence.endswith("needs Secret driftmend-system/login, which does not exist.")
    assert "correct spec.verify.secretRef" in told.next


def test_a_missing_source_of_variables_is_not_blamed_on_git():
    wanted, field = LOGIN._replace(kind="ConfigMap"), "spec.substituteFrom[0]"
    told = cause(Problem(Reason.SOURCE_UNAVAILABLE, "reworded", related=wanted, field=field))
    assert told.next.startswith(f"Create that ConfigMap or correct {field}")


@pytest.mark.parametrize(
    ("reason", "advice"),
    [
        (Reason.UNSUPPORTED_RESOURCE, "Change it as the error says"),
        (Reason.SOURCE_UNAVAILABLE, "Check that line"),
        (Reason.DEPENDENCY_NOT_READY, "commit it or correct the name"),
    ],
)
def test_a_problem_in_a_file_is_to_be_solved_there(reason, advice):
    told = cause(Problem(reason, "is it that?", Origin("apps/a.yaml", 3)))
    assert told.sentence.endswith(": apps/a.yaml:3: is it that?")
    assert advice in told.next


def test_a_tenant_that_has_not_opted_in_is_told_the_role():
    said = 'User "sa" cannot impersonate resource "serviceaccounts" in API group ""'
    told = cause(Problem(Reason.APPLY_FAILED, f'{said} in the namespace "shop"'))
    assert told.next.startswith("Bind the ClusterRole driftmend-tenant to that user in shop")


def test_a_refused_grant_names_who_lacks_the_permissions():
    said = 'user "sa" (groups=["a"]) is attempting to grant RBAC permissions not currently held'
    told = cause(Problem(Reason.APPLY_FAILED, f'clusterroles "dns" is forbidden: {said}'))
    assert "would grant permissions that sa lacks" in told.sentence
    assert told.next.startswith("Bind a role with those permissions")


def test_a_repository_that_wants_a_login_asks_for_a_secret():
    told = cause(Problem(Reason.SOURCE_UNAVAILABLE, f"repository x: {NO_CREDENTIALS}"))
    assert told.next.startswith("Name a Secret with credentials")


def test_the_remedy_of_a_held_prune_is_the_next_thing_to_do():
    told = cause(Problem(Reason.PRUNE_HELD, "a; b would go", remedy="run `approve`"))
    assert told.sentence.endswith("holds back a prune: a; b would go.")
    assert told.next.startswith("Run `approve`. To keep")


def test_it_is_the_suspended_ancestor_that_is_resumed():
    suspended = Problem(Reason.SUSPENDED, "reworded", related=gitsync("above").key)
    assert "`driftmend resume gitsync/above`" in cause(suspended).next
    assert "gitsync/default" not in cause(suspended, with_data=False).next
    itself = cause(suspended, with_data=False, annotations={SUSPEND: ""})
    assert "`driftmend resume gitsync/default`" in itself.next


@pytest.mark.parametrize("reason", Reason)
def test_a_status_without_data_gives_its_whole_message_and_a_remedy(reason):
    told = cause(Problem(reason, "one; two", remedy="three"), with_data=False)
    assert "one; two; three" in told.sentence
    assert "driftmend status" not in told.next


NAMES = [
    *("conditions", "problems", "pending", "advisories", "failures", "omitted", "counts"),
    *("type", "status", "reason", "message", "object", "related", "remedy", "field", "file"),
    *("policy", "changes", "managers", "path", "kind", "name", "revision", "enforcedRevision"),
    *("reconciledBy", "schedule", "timezone", "replicas", "readyReplicas", "ready", "children"),
    *("history", "line", "omittedDeletes", "count", "digests", "alsoIn", "fetchedRevision"),
    *("operation", "namespace", "live", "desired"),
]
ANY_JSON = st.recursive(
    st.sampled_from([None, True, 1, 0.5, "", "x", "True", "False", *Reason]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner),
    max_leaves=12,
)
FIELDS = st.dictionaries(st.sampled_from(NAMES), ANY_JSON, max_size=5)


@given(FIELDS, FIELDS, FIELDS, FIELDS)
def test_a_status_of_any_shape_is_read(status, ready, synced, entry):
    conditions = [
        ready | {"type": "Ready", "observedGeneration": 1},
        {"status": "False", "reason": "PruneHeld"} | synced | {"type": "Synced"},
    ]
    entries = [{"reason": "PruneHeld"} | entry]
    owner = gitsync(status={"conditions": conditions, "problems": entries, "pending": entries})
    owner.status.update(status)
    row = row_of(owner.manifest)
    assert all(isinstance(text, str) for text in (row.ready, row.synced, row.reason, row.message))
    assert explain(node_of(row, owner.manifest), [owner], True).headline
    assert confined(owner, "shop").key == owner.key
    assert source_of(owner, NOON).repo
    assert all(isinstance(each.op, str) for s in stored_pending(owner) for each in s.differences)
