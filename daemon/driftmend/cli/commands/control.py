"""`driftmend trigger`, `suspend`, `resume`, `rollback` and `approve`."""

import asyncio
import functools
import signal
from collections.abc import Awaitable, Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any

import click

from driftmend.cli.options import Command, Duration, cluster, common, option
from driftmend.cli.options.owner import KindAndName, Named, owner_argument
from driftmend.cli.output.progress import progress
from driftmend.cli.output.rollback import report_outcome, say_difference, say_hold, warn_of_nested
from driftmend.cli.output.terminal import fail, say, warn
from driftmend.control.approval import Approval, approval
from driftmend.control.children import check_suspendable, copy_to_replica_sets, suspended_children
from driftmend.control.daemon import is_served, waits_for_window
from driftmend.control.handle import Annotations, Handle, open_handle
from driftmend.control.revisions import (
    NoTargetError,
    approvable,
    described,
    passed_over,
    rollback_target,
)
from driftmend.control.rollback import answer, foreseen, nested_in, recorded, unreached
from driftmend.control.trigger import Trigger
from driftmend.core.objects.annotations import APPROVED, HOLD, MODE, SUSPEND
from driftmend.core.objects.identity import BUILT_IN_OWNERS, GITSYNC, SYSTEM_NAMESPACE, Key
from driftmend.core.objects.managed import our_tree
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.problems import DriftmendError, Safeguard
from driftmend.core.status.status import stored_faults
from driftmend.core.wording import short
from driftmend.kube.config import Target
from driftmend.kube.errors import ClusterError
from driftmend.owners.gitsync.stored import enforced_revision

_NO_DAEMON = (
    "no daemon has acted on it, so no child has changed yet; "
    "start `driftmend run`, or run `driftmend sync`"
)


class GitSyncName(KindAndName):
    name = "name"

    def convert(self, value: Any, param: Any, ctx: Any) -> Named:
        kind = ".".join(reversed(GITSYNC.group_kind))
        return super().convert(value if "/" in value else f"{kind}/{value}", param, ctx)


_gitsync = click.argument("named", metavar="NAME", type=GitSyncName())


def _with_handle(work: Callable[..., Awaitable[None]], *, or_child: bool = False) -> Command:
    """Adds the cluster's flags, and awaits the command with a handle on the owner that it names."""

    async def run(named: Named, target: Target, namespace: str | None, **flags: Any) -> None:
        # A pipeline that is cancelled, or a terminal that closes, must clean up as Ctrl-C does.
        task = asyncio.current_task()
        assert task is not None
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(each) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(each, task.cancel)
        async with open_handle(target, *named, namespace, or_child=or_child) as handle:
            await work(handle, **flags)

    @functools.wraps(work)
    def command(**given: Any) -> None:
        try:
            with progress("Waiting for the cluster"):
                asyncio.run(run(**given))
        except asyncio.CancelledError:
            raise click.Abort from None

    return cluster(common(command))


_with_owner_or_child = functools.partial(_with_handle, or_child=True)


@click.command()
@owner_argument()
@option(
    "--force",
    is_flag=True,
    help="Override a closed sync window, and rerun a failed hook that was deleted.",
)
@option(
    "--wait", type=Duration(), default="2m", help="How long to wait for the daemon. Default: 2m."
)
@_with_handle
async def trigger(handle: Handle, force: bool, wait: timedelta) -> None:
    """Have the daemon reconcile one owner now, and print the result.

    A GitSync or a Chart fetches first. It exits 1 if the reconcile failed, if no daemon
    answered, or if --force could not apply the newest commit.

    \b
    Example:
      driftmend trigger gitsync/default --force
    """
    if force:
        _only_built_in(handle, "--force")
    asked = Trigger(handle, force=force)
    try:
        owner = await asked.run(wait)
    except asyncio.CancelledError:
        if asked.taken_back:
            warn("the forced trigger was withdrawn")
        raise
    _report(owner)
    newest = owner.status.get("fetchedRevision")
    if force and newest and newest != enforced_revision(owner):
        await _warn_if_read_only(handle, owner)
        raise DriftmendError(
            f"commit {short(newest)} is not applied: --force only overrides a sync window"
        )


@click.command()
@owner_argument()
@option("--reason", metavar="TEXT", help="Why it is suspended. Shown in the status.")
@_with_owner_or_child
async def suspend(handle: Handle, reason: str | None) -> None:
    """Stop changing a child, or all below an owner, until `resume`.

    \b
    Example:
      driftmend suspend deployment/web -n shop --reason 'hand fix for the checkout outage'
      driftmend suspend gitsync/default
    """

    def decide(found: Owner) -> Annotations:
        check_suspendable(handle, found)
        return {SUSPEND: (found.annotation(SUSPEND) or "") if reason is None else reason}

    before, after = await handle.annotate(decide)
    state = "was already suspended" if before is after else "is suspended"
    effect = "Nothing below it is changed" if handle.is_owner else "Its owner leaves it alone"
    say(f"{handle.key} {state}{_reason(after)}. {effect}.")
    say(f"To undo: {_resume_command(handle.key)}")
    if handle.is_owner and after.deleting:
        warn(f"{handle.key} is being deleted, which a suspension does not stop")
    await _tell_replica_sets(handle, after, "end this suspension")


@click.command()
@owner_argument()
@_with_owner_or_child
async def resume(handle: Handle) -> None:
    """End a suspension or a rollback. It does not end observe mode.

    \b
    Example:
      driftmend resume gitsync/default
      driftmend resume deployment/web -n shop
    """
    before, after = await handle.annotate(lambda _: {SUSPEND: None, HOLD: None})
    if before.annotation(SUSPEND) is not None:
        say(f"{handle.key} is no longer suspended{_reason(before)}.")
    if hold := before.annotation(HOLD):
        say(f"{handle.key} is no longer held at commit {short(hold)}.")
    if before is after:
        say(f"{handle.key} was neither suspended nor held.")
    await _tell_replica_sets(handle, after, "suspend it again")
    applied = dig(our_tree(before.manifest), "f:metadata", "f:annotations") or {}
    for name in (SUSPEND, HOLD):
        if f"f:{name}" in applied:
            warn(f"{name} is in its manifest, so the next sync puts it back; remove it there")
    await _warn_if_read_only(handle, after)
    if handle.is_owner:
        _warn_of_what_waits(after)
    if before is not after and await is_served(handle.client, after) is False:
        warn(_NO_DAEMON)


@click.command()
@_gitsync
@option(
    "--to", metavar="REVISION", help="A commit in status.history, or the full SHA of any commit."
)
@option(
    "--wait", type=Duration(), default="2m", help="How long to wait for the daemon. Default: 2m."
)
@_with_handle
async def rollback(handle: Handle, to: str | None, wait: timedelta) -> None:
    """Roll a GitSync back to its last healthy commit, until `resume`.

    It lists what changes, and waits for a running daemon to apply it. It skips commits with the
    same objects and ignores sync windows. Drift is still corrected. Run it again to go back one
    more revision.

    \b
    Example:
      driftmend rollback default --to 3f9c2ab
    """
    if handle.key.group_kind != GITSYNC.group_kind:
        raise click.UsageError(f"rollback is for a GitSync, not for {handle.key}")
    nested = await nested_in(handle, await handle.read())
    try:
        before, after = await handle.annotate(lambda sync: {HOLD: rollback_target(sync, to)})
    except NoTargetError:
        warn_of_nested(nested, None)
        raise
    hold, left = after.annotation(HOLD) or "", enforced_revision(before)
    say_hold(before, hold, () if to else passed_over(before, hold))
    say(f"To follow Git again: {_resume_command(handle.key)}")
    if difference := foreseen(before, hold):
        say_difference(difference)

    is_read_only = await _warn_if_read_only(handle, after)
    done = None if is_read_only else await answer(handle, hold, wait)
    # For any other commit than the next in line, only the daemon can tell what differs.
    if not difference and done and (difference := recorded(done, left, hold)):
        say_difference(difference)
    if not difference and not done and left != hold:
        say(f"To see what it changes, run in a checkout: driftmend preview --ref {hold}")
    warn_of_nested(nested, difference)
    if is_read_only:
        raise DriftmendError(
            f"{handle.key} is not rolled back until that ends; the rollback stays requested"
        )
    if done:
        report_outcome(done, hold, await unreached(handle, done, difference))
    else:
        warn(_NO_DAEMON)


@click.command()
@_gitsync
@option(
    "--revision",
    metavar="REVISION",
    required=True,
    help="The revision to approve, as shown in the Synced condition.",
)
@option(
    "--release",
    type=click.Choice([each.value for each in Safeguard]),
    multiple=True,
    help="Also override this safeguard, which `why` names. May be repeated.",
)
@_with_handle
async def approve(handle: Handle, revision: str, release: Sequence[str]) -> None:
    """Approve the held deletions of a GitSync or a Chart.

    The approval is for one revision. It lists the approved deletions, and exits 1 if some stay
    held for another reason.

    \b
    Example:
      driftmend approve default --revision 3f9c2ab
      driftmend approve chart/ingress --revision 81c04e7
    """
    _only_built_in(handle, "approve")

    def decide(sync: Owner) -> Approval:
        return approval(sync, approvable(sync, revision), release)

    before, after = await handle.annotate(lambda sync: {APPROVED: decide(sync).value})
    given, commit = decide(before), described(before, approvable(before, revision))
    if not given.falls_short:
        say(f"{handle.key} may now carry out the deletions of {commit}.")
    for hold in given.released:
        say(f"Released: {hold.message}")
    for hold in given.remaining:
        warn(f"not released: {hold}")
    await _warn_if_read_only(handle, after)
    if given.falls_short:
        raise DriftmendError(f"{handle.key} still holds deletions of {commit}")
    if await is_served(handle.client, after) is False:
        warn(_NO_DAEMON)


def _only_built_in(handle: Handle, what: str) -> None:
    if handle.key.group_kind not in BUILT_IN_OWNERS:
        raise click.UsageError(f"{what} is for a GitSync or a Chart, not for {handle.key}")


def _report(owner: Owner) -> None:
    synced, ready = owner.condition("Synced"), owner.condition("Ready")
    if faults := stored_faults(owner):
        for fault in faults:
            fail(f"{owner.key}: {fault}")
        raise SystemExit(1)
    if synced.get("status") == "True":
        revision, version = owner.status.get("revision"), dig(owner.status, "chart", "version")
        at = f" at version {version}" if version else revision and f" at commit {short(revision)}"
        say(f"{owner.key} is synced{at or ''}.")
    else:
        say(f"{owner.key}: {synced.get('reason')}: {synced.get('message')}", "yellow")
    if ready.get("status") == "True":
        say("It is Ready.", "green")
    elif ready.get("message") != synced.get("message"):
        say(f"It is not Ready: {ready.get('message')}", "yellow")


async def _tell_replica_sets(handle: Handle, found: Owner, danger: str) -> None:
    try:
        await copy_to_replica_sets(handle, found)
    except ClusterError as error:
        warn(f"`kubectl rollout undo` may {danger}, as its ReplicaSets were not updated: {error}")


def _warn_of_what_waits(owner: Owner) -> None:
    """What a `resume` of this owner does not release."""
    for key in suspended_children(owner):
        warn(f"{key} is still suspended; run `{_resume_command(key)}`")
    if owner.key.group_kind == GITSYNC.group_kind and (closed := waits_for_window(owner)):
        warn(f"{closed}; to apply it now, run `driftmend trigger {_address(owner.key)} --force`")


async def _warn_if_read_only(handle: Handle, owner: Owner) -> bool:
    """Says what still keeps the daemon from acting on this owner. True if anything does."""
    causes = [*_read_only(owner, handle)] if handle.is_owner else []
    try:
        async for ancestor in handle.ancestors(owner):
            causes += _read_only(ancestor, handle)
    except DriftmendError as error:
        warn(f"cannot tell whether an owner above it is suspended: {error}")
    for cause in causes:
        warn(cause)
    return bool(causes)


def _read_only(owner: Owner, handle: Handle) -> Iterator[str]:
    what = f"nothing below {handle.key} is" if handle.is_owner else f"{handle.key} is not"
    effect = f"so {what} changed"
    if owner.annotation(SUSPEND) is not None:
        # `resume` would end this owner's hold as well.
        only = f"kubectl annotate {_address(owner.key, always=True)} {SUSPEND}-"
        remedy = only if owner.annotation(HOLD) else _resume_command(owner.key)
        yield f"{owner.key} is still suspended{_reason(owner)}, {effect}; run `{remedy}`"
    if owner.annotation(MODE) not in (None, "enforce"):
        yield f"{owner.key} is in observe mode, {effect}; remove its annotation {MODE}"


def _reason(owner: Owner) -> str:
    reason = owner.annotation(SUSPEND)
    return f" ({reason})" if reason else ""


def _resume_command(key: Key) -> str:
    return f"driftmend resume {_address(key)}"


def _address(key: Key, *, always: bool = False) -> str:
    implied = key.group_kind in BUILT_IN_OWNERS and key.namespace == SYSTEM_NAMESPACE
    scope = "" if (implied and not always) or not key.namespace else f" -n {key.namespace}"
    return f"{key.kind.lower()}/{key.name}{scope}"
