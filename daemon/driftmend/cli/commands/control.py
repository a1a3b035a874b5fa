"""`driftmend trigger`, `suspend`, `resume`, `rollback` and `approve`."""

import asyncio
import functools
import signal
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any

import click

from driftmend.cli.options import Command, Duration, cluster, common, option
from driftmend.cli.options.owner import KindAndName, Named, owner_argument
from driftmend.cli.output.progress import progress
from driftmend.cli.output.terminal import fail, say, warn
from driftmend.control.handle import Handle, open_handle
from driftmend.control.revisions import approvable, described, rollback_target
from driftmend.control.trigger import Trigger
from driftmend.core.objects.annotations import APPROVED, HOLD, MODE, SUSPEND
from driftmend.core.objects.identity import GITSYNC, SYSTEM_NAMESPACE, Key
from driftmend.core.objects.managed import our_tree
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.problems import DriftmendError
from driftmend.core.status.status import stored_faults
from driftmend.core.wording import short
from driftmend.kube.config import Target
from driftmend.owners.gitsync.stored import approval_of, enforced_revision


class GitSyncName(KindAndName):
    name = "name"

    def convert(self, value: Any, param: Any, ctx: Any) -> Named:
        kind = ".".join(reversed(GITSYNC.group_kind))
        return super().convert(value if "/" in value else f"{kind}/{value}", param, ctx)


_gitsync = click.argument("named", metavar="NAME", type=GitSyncName())


def _with_handle(work: Callable[..., Awaitable[None]]) -> Command:
    """Adds the cluster's flags, and awaits the command with a handle on the owner that it names."""

    async def run(named: Named, target: Target, namespace: str | None, **flags: Any) -> None:
        # A pipeline that is cancelled, or a terminal that closes, must clean up as Ctrl-C does.
        task = asyncio.current_task()
        assert task is not None
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(each) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(each, task.cancel)
        async with open_handle(target, *named, namespace) as handle:
            await work(handle, **flags)

    @functools.wraps(work)
    def command(**given: Any) -> None:
        try:
            with progress("Waiting for the cluster"):
                asyncio.run(run(**given))
        except asyncio.CancelledError:
            raise click.Abort from None

    return cluster(common(command))


@click.command()
@owner_argument()
@option("--force", is_flag=True, help="Apply the newest commit although a window is closed.")
@option("--wait", type=Duration(), default="2m", help="How long to wait for it. Default: 2m.")
@_with_handle
async def trigger(handle: Handle, force: bool, wait: timedelta) -> None:
    """Have the daemon reconcile one owner now, and print the result.

    A GitSync looks for a new commit first. It exits 1 if the pass failed or no daemon answered.

    \b
    Example:
      driftmend trigger gitsync/default --force
    """
    if force:
        _only_gitsync(handle, "--force")
    asked = Trigger(handle, force=force)
    try:
        _report(await asked.run(wait))
    except asyncio.CancelledError:
        if asked.taken_back:
            warn("the forced trigger was taken back")
        raise


@click.command()
@owner_argument()
@option("--reason", metavar="TEXT", help="Shown in the status, for whoever comes next.")
@_with_handle
async def suspend(handle: Handle, reason: str | None) -> None:
    """Stop changing the children of an owner, and theirs, until `resume`.

    \b
    Example:
      driftmend suspend module/web -n shop --reason 'hand fix for the checkout outage'
    """
    before, after = await handle.annotate(
        lambda owner: {SUSPEND: (owner.annotation(SUSPEND) or "") if reason is None else reason}
    )
    state = "was already suspended" if before is after else "is suspended"
    say(f"{handle.key} {state}{_reason(after)}. Nothing below it is changed.")
    say(f"To undo: {_resume_command(handle.key)}")


@click.command()
@owner_argument()
@_with_handle
async def resume(handle: Handle) -> None:
    """End a suspension and a rollback's hold. Observe mode stays.

    \b
    Example:
      driftmend resume gitsync/default
    """
    before, after = await handle.annotate(lambda _: {SUSPEND: None, HOLD: None})
    if before.annotation(SUSPEND) is not None:
        say(f"{handle.key} is no longer suspended{_reason(before)}.")
    if hold := before.annotation(HOLD):
        say(f"{handle.key} is no longer held at commit {short(hold)}.")
    if before is after:
        say(f"{handle.key} was neither suspended nor held.")
    applied = dig(our_tree(before.manifest), "f:metadata", "f:annotations") or {}
    for name in (SUSPEND, HOLD):
        if f"f:{name}" in applied:
            warn(f"{name} is in its manifest, so the next sync puts it back; remove it there")
    await _warn_if_read_only(handle, after)


@click.command()
@_gitsync
@option("--to", metavar="REVISION", help="A commit of status.history, or any commit's full id.")
@_with_handle
async def rollback(handle: Handle, to: str | None) -> None:
    """Return a GitSync to its last Ready commit, and hold it there until `resume`.

    Windows do not apply, and drift is still mended. Run it again to go further back.

    \b
    Example:
      driftmend rollback default --to 3f9c2ab
    """
    _only_gitsync(handle, "rollback")
    before, after = await handle.annotate(lambda sync: {HOLD: rollback_target(sync, to)})
    hold = after.annotation(HOLD) or ""
    say(f"{handle.key} is held at {described(after, hold)}.")
    if (left := before.annotation(HOLD) or enforced_revision(before)) and left != hold:
        say(f"It was at {described(before, left)}.")
    say(f"To follow Git again: {_resume_command(handle.key)}")
    await _warn_if_read_only(handle, after)


@click.command()
@_gitsync
@option("--revision", metavar="REVISION", required=True, help="As the Synced condition names it.")
@_with_handle
async def approve(handle: Handle, revision: str) -> None:
    """Let a GitSync delete what one commit's held prune would, and no other commit's.

    \b
    Example:
      driftmend approve default --revision 3f9c2ab
    """
    _only_gitsync(handle, "approve")
    before, after = await handle.annotate(
        lambda sync: {APPROVED: approval_of(sync, approvable(sync, revision))}
    )
    commit = described(before, approvable(before, revision))
    say(f"{handle.key} may now carry out the deletions of {commit}.")
    await _warn_if_read_only(handle, after)


def _only_gitsync(handle: Handle, what: str) -> None:
    if handle.key.group_kind != GITSYNC.group_kind:
        raise click.UsageError(f"{what} is for a GitSync, not for {handle.key}")


def _report(owner: Owner) -> None:
    synced, ready = owner.condition("Synced"), owner.condition("Ready")
    if faults := stored_faults(owner):
        for fault in faults:
            fail(f"{owner.key}: {fault}")
        raise SystemExit(1)
    if synced.get("status") == "True":
        revision = owner.status.get("revision")
        say(f"{owner.key} is synced{f' at commit {short(revision)}' if revision else ''}.")
    else:
        say(f"{owner.key}: {synced.get('reason')}: {synced.get('message')}", "yellow")
    if ready.get("status") == "True":
        say("It is Ready.", "green")
    elif ready.get("message") != synced.get("message"):
        say(f"It is not Ready: {ready.get('message')}", "yellow")


async def _warn_if_read_only(handle: Handle, owner: Owner) -> None:
    """Says what still keeps the daemon from acting on this owner."""
    _warn_of(owner, handle.key)
    try:
        async for ancestor in handle.ancestors(owner):
            _warn_of(ancestor, handle.key)
    except DriftmendError as error:
        warn(f"cannot tell whether an owner above it is suspended: {error}")


def _warn_of(owner: Owner, subject: Key) -> None:
    effect = f"so nothing below {subject} is changed"
    if owner.annotation(SUSPEND) is not None:
        # `resume` would end this owner's hold as well.
        only = f"kubectl annotate {_address(owner.key, always=True)} {SUSPEND}-"
        remedy = only if owner.annotation(HOLD) else _resume_command(owner.key)
        warn(f"{owner.key} is still suspended{_reason(owner)}, {effect}; run `{remedy}`")
    if owner.annotation(MODE) not in (None, "enforce"):
        warn(f"{owner.key} is in observe mode, {effect}; remove its annotation {MODE}")


def _reason(owner: Owner) -> str:
    reason = owner.annotation(SUSPEND)
    return f" ({reason})" if reason else ""


def _resume_command(key: Key) -> str:
    return f"driftmend resume {_address(key)}"


def _address(key: Key, *, always: bool = False) -> str:
    implied = key.group_kind == GITSYNC.group_kind and key.namespace == SYSTEM_NAMESPACE
    scope = "" if implied and not always else f" -n {key.namespace}"
    return f"{key.kind.lower()}/{key.name}{scope}"
