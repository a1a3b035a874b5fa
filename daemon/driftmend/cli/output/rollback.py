"""What `rollback` prints: where it goes, what it changes and misses, and how it ended."""

from collections.abc import Sequence

from driftmend.cli.output.steps import COLOURS, SIGNS
from driftmend.cli.output.terminal import fail, say, warn
from driftmend.control.revisions import described
from driftmend.control.rollback import key_of, obstacles
from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Op
from driftmend.core.problems import DriftmendError, Reason
from driftmend.core.wording import plural, short
from driftmend.owners.gitsync.stored import enforced_revision
from driftmend.owners.shared.approval import namespace_flag

_SOURCE = frozenset({"spec.repo", "spec.ref", "spec.path"})


def say_hold(before: Owner, hold: str, skipped: Sequence[str]) -> None:
    say(f"{before.key} is held at {described(before, hold)}.")
    if (left := enforced_revision(before)) == hold:
        say("That commit is already the current one.")
    elif left:
        say(f"It was at {described(before, left)}.")
    for revision in skipped:
        say(f"Skipped {described(before, revision)}: it failed later, or was rolled back from.")


def report_outcome(sync: Owner, hold: str, unreached: Sequence[str]) -> None:
    """From a status that answers the hold. It raises unless all is applied, or merely waits."""
    problems = obstacles(sync, hold)
    waits = [each for each in problems if each.reason == Reason.DEPENDENCY_NOT_READY]
    lacks = [*(str(each) for each in problems if each not in waits), *unreached]
    for line in lacks:
        fail(line)
    if enforced_revision(sync) != hold:
        raise DriftmendError(f"commit {short(hold)} is not applied; the hold stays")
    if lacks:
        raise DriftmendError(f"commit {short(hold)} is not applied in full; the hold stays")
    for each in waits:
        say(f"Still to come: {each}", "yellow")
    if not waits:
        say(f"Commit {short(hold)} is applied.", "green")
    if not waits and (ready := sync.condition("Ready")).get("status") != "True":
        say(f"It is not Ready yet: {ready.get('message')}", "yellow")


def say_difference(difference: Json) -> None:
    steps = difference.get("steps") or ()
    say("The rollback changes:" if steps else "No object differs between the two commits.")
    for step in steps:
        if step["operation"] == "keep":
            say(f"  keep {key_of(step)}, which is not in that commit but is not pruned")
            continue
        op = Op(step["operation"])
        say(f"{SIGNS[op]} {op} {key_of(step)}", COLOURS[op])
        for change in step.get("changes") or ():
            values = f": {change['from']} -> {change['to']}" if "to" in change else ""
            say(f"    {change['path']}{values}")
        if more := step.get("omittedChanges"):
            say(f"    and {plural(more, 'more field')}")
    if more := difference.get("omitted"):
        say(f"and {plural(more, 'more object')}")


def warn_of_nested(nested: Sequence[Owner] | None, difference: Json | None) -> None:
    """One that the rollback deletes, or points at another source, is reached after all."""
    if nested is None:
        warn("the GitSyncs that it applies are not rolled back: each follows its own ref")
    reached = {
        key_of(step)
        for step in (difference or {}).get("steps") or ()
        if step["operation"] == "delete"
        or any(change["path"] in _SOURCE for change in step.get("changes") or ())
    }
    for sync in nested or ():
        if sync.key not in reached:
            command = f"driftmend rollback {sync.key.name}{namespace_flag(sync)}"
            warn(f"{sync.key} is not rolled back with it, but follows its own ref; run `{command}`")
