import asyncio
from datetime import UTC, datetime

from driftmend.core.diff.commits import difference
from driftmend.core.objects.annotations import HOLD
from driftmend.core.objects.identity import GroupKind
from driftmend.core.render.intent import Intent, Render
from driftmend.core.status.status import without_nulls
from driftmend.owners.gitsync import history
from driftmend.owners.gitsync.rollback import Recorder
from driftmend.owners.gitsync.select import Commit
from driftmend.owners.gitsync.status import enforcing
from tests.support.pure import gitsync, thing


def render(*manifests):
    return Render(tuple(map(Intent.of, manifests)))


def objects_of(revision):
    """Commits whose names begin with the same letter have the same objects."""
    return render(thing("ConfigMap", "settings", data={"key": revision[0]}))


class Story:
    def __init__(self, *revisions):
        self.status, self.reads, self.lost = {}, [], set()
        for revision in revisions:
            self.enforce(revision)

    async def read(self, revision):
        self.reads.append(revision)
        return None if revision in self.lost else objects_of(revision)

    def enforce(self, revision, *, held=False):
        sync = gitsync(status=self.status, annotations={HOLD: revision} if held else None)
        commit, known = Commit(revision, objects_of(revision)), self.status.get("nextRollback")
        fields = asyncio.run(Recorder(sync, self.read, ()).fields(commit, known, datetime.now(UTC)))
        fields["history"] = history.was_ready(fields["history"], revision)
        self.status = without_nulls(self.status | enforcing(sync, revision) | fields)

    @property
    def target(self):
        return self.status.get("nextRollback", {}).get("to")


def test_a_commit_that_changes_nothing_costs_no_older_build_and_a_quiet_reconcile_none():
    story = Story("a", "b")
    story.reads.clear()
    story.enforce("b2")
    settled = story.status
    story.enforce("b2")
    assert (story.reads, story.target, story.status) == (["b"], "a", settled)


def test_a_state_that_was_rolled_back_from_is_never_the_target_again():
    story = Story("a", "b", "c", "c2")
    story.enforce("b", held=True)
    story.enforce("d")
    assert story.target == "b"
    story.enforce("b", held=True)
    assert story.target == "a"


def test_a_rollback_that_was_a_false_alarm_can_be_repeated():
    story = Story("a", "b", "b2")
    story.enforce("a", held=True)
    story.enforce("b2")
    assert [entry["revision"] for entry in story.status["history"]] == ["b", "a"]
    story.enforce("c")
    assert story.target == "b"


def test_a_commit_that_cannot_be_read_is_not_taken_to_be_the_same():
    story = Story("a")
    story.lost.add("a")
    story.enforce("a2")
    assert story.status["nextRollback"] == {"from": "a2", "to": "a"}


def test_a_dependency_has_applied_the_commits_that_changed_nothing_in_it():
    past = Story("a", "a2", "b", "b2").status["history"]
    assert history.ready_up_to(past, "b2") == {"a", "a2", "b", "b2"}
    assert history.ready_up_to(past, "a") == {"a", "a2"}


def test_the_values_of_a_stacks_spec_are_left_out_as_any_may_be_secret():
    before, after = (render(thing("Module", "web", spec={"token": text})) for text in "ab")
    found = difference(before, after, prunes=True, stacks={GroupKind("driftmend.dev", "Module")})
    assert found["steps"][0]["changes"] == [{"path": "spec.token"}]


def test_a_long_difference_is_cut_and_counted():
    many = render(*(thing("ConfigMap", f"c{number}") for number in range(50)))
    found = difference(many, render(), prunes=False, stacks=())
    assert [step["operation"] for step in found["steps"]] == ["keep"] * 20
    assert found["omitted"] == 30
