"""Whether the owners below a GitSync have got as far as its commit.

Their being Ready does not say so. One may be Ready on an earlier commit, on earlier values, or
behind a window of its own. Nor is a failure from before the commit a reason to blame it.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from driftmend.core.objects.identity import GITSYNC, Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.plan.judge import HealthRules
from driftmend.core.problems import CHILD_HELD, FREEZES, HOLDS, Reason
from driftmend.core.status.stored import (
    stored_condition,
    stored_pending,
    stored_problems,
    stored_steps,
)
from driftmend.owners.gitsync import history
from driftmend.owners.gitsync.stored import stored_history
from driftmend.source.git.url import is_same_repository, ref_name

APPLYING = "applying"


class Descendant(NamedTuple):
    owner: Owner
    child: Key
    """The GitSync's own child that it is, or lies below."""
    has_old_values: bool = False
    """A ConfigMap or Secret that it reads has changed, and its status is from before."""
    is_unheard: bool = False
    """Its health has changed, and the owner just above it has yet to take that in."""


class Lag(NamedTuple):
    who: Descendant
    hold: str = ""
    """The reason for which a person or a window keeps the change back. Else time will bring it."""
    is_of_own_objects: bool = True
    """Otherwise it is only another part of the commit that has yet to arrive."""

    def __str__(self) -> str:
        key = self.who.owner.key
        return f"{key} holds the change ({self.hold})" if self.hold else f"Waiting for {key}"


@dataclass(frozen=True, slots=True)
class Below:
    lags: Sequence[Lag] = ()
    """Those with a hold first."""
    has_followers: bool = False
    """Then two commits with the same objects here may differ below."""
    excused: frozenset[Key] = frozenset()
    """The children whose failure is that of another commit."""

    @property
    def hides_a_change(self) -> bool:
        """Then being Ready does not show that the GitSync's own objects work."""
        return any(lag.is_of_own_objects for lag in self.lags)


def below_of(sync: Owner, revision: str, change: Json, owners: Sequence[Descendant]) -> Below:
    """`change` is the GitSync's `lastChange`. None of the `owners` only observes."""
    changed = {step.subject for step in stored_steps(change, "steps")}
    if change.get("omitted"):
        changed |= {each.child for each in owners}
    lags = [lag for each in owners for lag in _lags(each, sync, revision, changed)]
    lags.sort(key=lambda lag: (not lag.hold, lag.who.owner.key))
    followers = [each for each in owners if _follows(each.owner, sync)]
    apart = [lag.who for lag in lags] + [f for f in followers if _is_past(f.owner, revision)]
    failing = (it for it in apart if it.is_unheard or stored_condition(it.owner, "Degraded").status)
    return Below(lags, bool(followers), frozenset(each.child for each in failing))


def is_news_to(above: Owner, child: Live) -> bool:
    """The child's health is not what the conditions of the GitSync or Chart `above` rest on."""
    health = HealthRules.of(above.spec).stated(child)
    if stored_condition(above, "Ready").status:
        return not (health.ready or child.deleting)
    told = (each for each in stored_problems(above) if each.reason != CHILD_HELD)
    is_blamed = stored_condition(above, "Synced").status and child.key in {p.subject for p in told}
    return bool(is_blamed) and not (health.failure or health.trouble)


def _lags(
    each: Descendant, sync: Owner, revision: str, changed: Container[Key | None]
) -> Iterator[Lag]:
    owner, reasons = each.owner, {step.reason for step in stored_pending(each.owner)}
    if each.has_old_values:
        yield Lag(each)
    if each.is_unheard:
        yield Lag(each, is_of_own_objects=False)
    if Reason.SUSPENDED in reasons:
        yield Lag(each, Reason.SUSPENDED.value)
    # What a window holds may be a newer chart or another repository's commit, which is not ours.
    if each.child in changed and (freeze := min(reasons & FREEZES, default=None)):
        yield Lag(each, freeze)
    if _follows(owner, sync) and revision not in _applied_by(owner):
        synced = stored_condition(owner, "Synced")
        if owner.status.get("fetchedRevision") != revision or owner.status.get(APPLYING):
            yield Lag(each, is_of_own_objects=False)
        elif synced.reason in HOLDS:  # with nothing pending, the commit does not concern it
            yield from [Lag(each, synced.reason, False)] if reasons else ()
        elif not stored_condition(owner, "Degraded").status:
            yield Lag(each, is_of_own_objects=False)


def _follows(nested: Owner, sync: Owner) -> bool:
    """It applies another part of the same commits."""
    repos = (dig_as(str, each.spec, "repo") for each in (nested, sync))
    if nested.key.group_kind != GITSYNC.group_kind or not is_same_repository(*repos):
        return False
    refs = {ref_name(each.spec.get("ref")) for each in (nested, sync)}
    if refs in ({"HEAD", "main"}, {"HEAD", "master"}):  # only the commits tell if that is so
        return not _seen_by(nested).isdisjoint(_seen_by(sync))
    return len(refs) == 1


def _is_past(follower: Owner, revision: str) -> bool:
    """The newest commit that it knows has other objects."""
    newest = follower.status.get("fetchedRevision")
    entry = history.entry_of(stored_history(follower), newest)
    return revision not in (history.commits_of(entry) if entry else [newest])


def _seen_by(sync: Owner) -> set[str | None]:
    commits = (each for entry in stored_history(sync) for each in history.commits_of(entry))
    return {*commits, sync.status.get("fetchedRevision")}


def _applied_by(sync: Owner) -> set[str | None]:
    return history.ready_up_to(stored_history(sync), sync.status.get("revision"))
