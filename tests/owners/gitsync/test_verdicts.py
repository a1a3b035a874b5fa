from dataclasses import replace
from datetime import UTC, datetime, timedelta

from driftmend.core.objects.annotations import InheritedControls
from driftmend.core.objects.health import HEALTHY, Failure, Health
from driftmend.core.objects.live import Live
from driftmend.core.problems import CONDITIONS, Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.core.status.conditions import Findings
from driftmend.owners.gitsync.below import Descendant, below_of, is_news_to
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.verdicts import STATUSES, concluded
from driftmend.reconcile.kind import Desired, Waiting
from tests.support.pure import gitsync, key

WEB = key("Deployment", "web", "apps")
STARTING = Health(available=False, waiting="0 of 1 pods are ready")
CRASHING = Health(available=False, failure=Failure("CrashLoopBackOff", "it exits"))
PULLING = Health(available=False, failure=Failure("ErrImagePull", "no such image"))
UNSIGNED = Problem(Reason.SIGNATURE_INVALID, "it is not signed")
CLOSED = Problem(Reason.WINDOW_CLOSED, "it waits for Monday")
HELD = Problem(Reason.ROLLED_BACK, "held at commit a")
NO_GIT = Problem(Reason.SOURCE_UNAVAILABLE, "connection refused")
SUSPENDED = InheritedControls(suspended=(gitsync().key, "incident"))
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
NESTED = gitsync("nested").key


def enforcing(revision, **spec):
    return {"enforcedRevision": revision, "enforcedSource": spec_of(gitsync(**spec)).digest}


def nested(*commits, fetched=None, condition="Ready", applying=None, **spec):
    """A GitSync below, which has applied the first of the `commits` after the others."""
    status = enforcing(commits[0], **spec) | {
        "fetchedRevision": fetched or commits[0],
        "applying": applying,
        "revision": commits[0],
        "history": [{"revision": each, "ready": True} for each in commits],
        "conditions": [{"type": condition, "status": "True"}],
    }
    return [Descendant(gitsync("nested", status=status, **spec), NESTED)]


class Story:
    """Commits whose names begin with the same letter have the same objects."""

    def __init__(self):
        self.statuses = []

    def reconcile(self, newest, health=HEALTHY, *own, enforced="", wait=None, steps=(), **more):
        """`own` are the GitSync's problems and `steps` its children's. Returns the states."""
        enforced = newest if enforced == "" else enforced
        same = [s["revision"] for s in self.statuses if s["revision"][0] == (enforced or " ")[0]]
        fields = {"fetchedRevision": newest, "history": [{"revision": enforced, "alsoIn": same}]}
        desired = Desired(
            revision=enforced,
            problems=own,
            waiting=wait and Waiting(Render(), wait),
            fields=fields | {"fetchError": NO_GIT.message if NO_GIT in own else None},
        )
        told = [replace(wait, message=f"{wait.message}; it would set x to 1")] if wait else []
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": NOON.isoformat()}
        stored = {STATUSES: self.statuses, "conditions": [ready]} | enforcing(enforced)
        sync = gitsync(status=stored | fields)
        self.statuses = concluded(
            sync,
            more.get("inherited", InheritedControls()),
            desired,
            Findings([*own, *told, *steps], {more.get("child", WEB): health}),
            is_applied=more.get("is_applied", not steps),
            below=below_of(sync, enforced, {}, more.get("below", ())),
            now=NOON + more.get("ready_for", timedelta()),
            hide=lambda text: text.replace("exits", "[secret]"),
        )
        return {each["revision"]: each["state"] for each in self.statuses}

    @property
    def message(self):
        return self.statuses[0]["message"]


def test_a_commit_runs_until_it_is_ready_and_a_restarting_pod_does_not_undo_that():
    story = Story()
    states = [story.reconcile("a", health)["a"] for health in (STARTING, HEALTHY, STARTING)]
    assert states == ["running", "success", "success"]


def test_a_failing_child_is_one_failure_until_the_commit_is_ready():
    story = Story()
    story.reconcile("a")
    assert story.reconcile("a", CRASHING) == {"a": "failure"}
    assert story.message == "Deployment shop/web: CrashLoopBackOff: it [secret]"
    first = story.statuses
    for health in (STARTING, PULLING):
        story.reconcile("a", health)
        assert story.statuses == first
    assert story.reconcile("a") == {"a": "success"}
    assert story.statuses[0]["serial"] == 2  # so the receipt of the first success does not count


def test_a_refused_commit_fails_while_the_one_in_force_goes_on():
    story = Story()
    story.reconcile("a", STARTING)
    states = story.reconcile("b", STARTING, UNSIGNED, enforced="a")
    assert states == {"b": "failure", "a": "running"}
    assert story.reconcile("b", HEALTHY, UNSIGNED, enforced="a") == {"b": "failure", "a": "success"}
    assert story.message == "it is not signed"
    assert story.reconcile("b", STARTING) == {"b": "running", "a": "success"}


def test_a_commit_that_waits_says_why_and_is_not_blamed_for_the_one_in_force():
    story = Story()
    assert story.reconcile("b", CRASHING, enforced="a", wait=CLOSED) == {
        "b": "pending",
        "a": "failure",
    }
    assert story.message == "it waits for Monday"


def test_a_dependency_holds_only_the_commit_that_waits_and_a_cycle_fails_it():
    wait, story = Problem(Reason.DEPENDENCY_NOT_READY, "b waits for infra"), Story()
    assert story.reconcile("b", enforced="a", wait=wait) == {"b": "pending", "a": "success"}
    cycle = replace(wait, stuck=True)
    assert story.reconcile("b", enforced="a", wait=cycle) == {"b": "failure", "a": "success"}
    assert Story().reconcile("b", enforced=None, wait=wait) == {"b": "pending"}


def test_an_unfinished_commit_is_canceled_by_the_next_and_a_finished_one_stays():
    story = Story()
    story.reconcile("a", CRASHING)
    story.reconcile("b", STARTING)
    story.reconcile("c", STARTING, enforced="b", wait=CLOSED)
    states = story.reconcile("d")
    assert states == {"d": "success", "c": "canceled", "b": "canceled", "a": "failure"}
    assert story.statuses[1]["message"] == "Superseded by d"


def test_commits_with_the_same_objects_share_the_end_of_one_rollout():
    story = Story()
    story.reconcile("a", STARTING)
    assert story.reconcile("a2", STARTING) == {"a": "running", "a2": "running"}
    assert story.reconcile("a2") == {"a": "success", "a2": "success"}
    assert story.reconcile("a2", CRASHING) == {"a": "success", "a2": "failure"}


def test_a_gitsync_below_counts_if_it_follows_the_same_commits():
    story = Story()
    assert story.reconcile("a", below=nested("old")) == {"a": "running"}
    assert story.reconcile("a2", below=nested("a2")) == {"a2": "success", "a": "canceled"}
    assert Story().reconcile("a", below=nested("old", ref="stable")) == {"a": "success"}


def test_an_unset_ref_is_main_only_if_the_two_have_seen_the_same_commit():
    def state(*commits):
        story = Story()
        story.reconcile("a")
        return story.reconcile("a2", below=nested(*commits, ref="main"))["a2"]

    assert (state("a"), state("other")) == ("running", "success")


def test_a_gitsync_below_that_fails_on_another_commit_turns_none_red():
    def state(*commits, **more):
        below = nested(*commits, condition="Degraded", **more)
        return Story().reconcile("b", CRASHING, child=NESTED, below=below)["b"]

    assert state("b", "a") == state("a", fetched="b") == "failure"
    assert state("a") == state("c", "b") == state("b", fetched="c") == "running"
    assert state("a", fetched="b", applying=True) == "running"


def test_no_verdict_rests_on_a_health_below_that_has_changed_since():
    below = [each._replace(is_unheard=True) for each in nested("b")]
    for health in (HEALTHY, CRASHING):
        assert Story().reconcile("b", health, child=NESTED, below=below) == {"b": "running"}


def test_an_owner_is_behind_while_its_conditions_contradict_its_childs():
    def owner(name, *true, reason=None):
        conditions = [{"type": it, "status": str(it in true)} for it in CONDITIONS]
        problems = [{"reason": reason, "object": NESTED._asdict()}] if reason else []
        return gitsync(name, status={"conditions": conditions, "problems": problems})

    def is_behind(above):
        children = (owner("nested", state) for state in ("Ready", "Progressing", "Degraded"))
        return [is_news_to(above, Live(each.manifest)) for each in children]

    assert is_behind(owner("a", "Ready", "Synced")) == [False, True, True]
    assert is_behind(owner("a", "Degraded", "Synced", reason="OOMKilled")) == [True, True, False]
    assert not any(is_behind(owner("a", "Degraded", reason="ApplyFailed")))
    assert not any(is_behind(owner("a", "Synced", reason="ChildHeld")))


def test_a_commit_that_keeps_failing_turns_green_only_once_it_is_steady():
    story = Story()
    healths = (STARTING, HEALTHY, CRASHING, HEALTHY, CRASHING, HEALTHY)
    states = [story.reconcile("a", health)["a"] for health in healths]
    assert states == ["running", "success", "failure", "success", "failure", "failure"]
    assert story.reconcile("a", ready_for=timedelta(minutes=4)) == {"a": "failure"}
    assert story.reconcile("a", ready_for=timedelta(minutes=5)) == {"a": "success"}


def test_a_rollback_takes_back_a_success_and_leaves_a_failure():
    for health, state in ((HEALTHY, "pending"), (CRASHING, "failure")):
        story = Story()
        story.reconcile("a")
        story.reconcile("b", health)
        assert story.reconcile("b", HEALTHY, HELD, enforced="a") == {"b": state, "a": "success"}
        assert story.reconcile("c", HEALTHY, HELD, enforced="a")["c"] == "pending"
        assert story.message == "held at commit a"


def test_a_suspension_holds_a_new_commit_whatever_the_health_of_the_old():
    story = Story()
    story.reconcile("a")
    assert story.reconcile("a", inherited=SUSPENDED) == {"a": "success"}
    assert story.reconcile("b", CRASHING, inherited=SUSPENDED) == {"b": "pending", "a": "success"}
    assert story.message.endswith("is suspended (incident)")


def test_a_commit_that_is_not_applied_in_full_is_no_success():
    held = Problem(Reason.PRUNE_HELD, "9 of 10 objects would go")
    assert Story().reconcile("a", steps=[held]) == {"a": "pending"}
    assert Story().reconcile("a", is_applied=False) == {"a": "pending"}
    assert Story().reconcile("a", steps=[Problem(Reason.APPLY_FAILED, "no")]) == {"a": "failure"}


def test_an_outage_of_git_says_nothing_against_a_commit():
    story = Story()
    assert story.reconcile("a", STARTING, NO_GIT) == {"a": "running"}
    assert story.reconcile("a", HEALTHY, NO_GIT) == {"a": "success"}
    lost = replace(NO_GIT, message="the commit cannot be fetched again")
    assert story.reconcile("a", enforced=None, steps=[lost]) == {"a": "success"}


def test_observe_mode_judges_nothing_and_leaves_nothing_open():
    observed, story = InheritedControls(observed=gitsync().key), Story()
    story.reconcile("a", STARTING)
    assert story.reconcile("b", inherited=observed) == {"a": "canceled"}


def test_the_list_is_bounded_and_keeps_the_commit_in_force():
    story = Story()
    for number in range(30):
        states = story.reconcile(f"b{number}", HEALTHY, UNSIGNED, enforced="a")
    assert (len(states), states["a"], states["b29"]) == (20, "success", "failure")
