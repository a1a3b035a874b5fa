"""Carries out one wave of steps, and returns how each went.

A create cannot overwrite, and an update cannot create. An adoption, a takeover of fields and a
delete name the version at which the object was planned, so they fail if it has changed since.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple

import structlog

from driftmend.concurrency import each
from driftmend.core.backoff import Backoff
from driftmend.core.diff.rejection import failure
from driftmend.core.objects.identity import CRD, Json, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.managed import PATCHER
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Op, Step, Update
from driftmend.core.problems import DriftmendError, Problem, internal_error
from driftmend.core.render.intent import Intent
from driftmend.core.render.scope import is_built_in
from driftmend.kube.cluster import Cluster
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError, UnknownKindError, UnreachableError
from driftmend.kube.writes import apply_manifest, at_version, drop_patcher, setting_managed_fields
from driftmend.planner.diff import rejected
from driftmend.planner.memory import StepResult
from driftmend.reconcile.controls import SupersededError
from driftmend.reconcile.delete import delete

log = structlog.get_logger()

Observer = Callable[[Owner, Step], None]
"""Told of each step as soon as it has taken effect, for the log."""

_ONLY_CREATE = "1"
"""As an apply's resourceVersion, this creates an absent object and conflicts with any other."""
_UNTIL_SERVED = Backoff(0.05, 5).delays(8)


class Applied(NamedTuple):
    results: list[StepResult]
    """One for each step that was begun."""
    error: Exception | None
    """What kept the other steps from being begun."""


async def apply(
    cluster: Cluster,
    owner: Owner,
    steps: Sequence[Step],
    abort_check: Callable[[], None],
    observer: Observer,
) -> Applied:
    results: list[StepResult] = []

    async def one(step: Step) -> None:
        abort_check()
        try:
            result = await _attempt(cluster, step)
        except UnreachableError:
            results.append(StepResult(step, write_unknown=True))
            raise
        results.append(result)
        if result.applied:
            observer(owner, step)
        elif result.problem:
            cause = str(result.problem)
            log.debug("step failed", owner=owner.key.ref, op=step.op.value, cause=cause)

    try:
        # A finalizer that we have not seen yet shows as a conflict. Its controller must then stay.
        await each([step for step in steps if _may_need_cleanup(step)], one)
        if not any(result.outdated for result in results):
            await each([step for step in steps if not _may_need_cleanup(step)], one)
    except (DriftmendError, SupersededError) as error:
        return Applied(results, error)
    return Applied(results, None)


def _may_need_cleanup(step: Step) -> bool:
    return step.is_prune and not is_built_in(step.key.group_kind)


async def _attempt(cluster: Cluster, step: Step) -> StepResult:
    def failed(problem: Problem, *, write_unknown: bool = False) -> StepResult:
        child = cluster.cache.get(step.key) if step.live else None
        return StepResult(step, live=child, problem=problem, write_unknown=write_unknown)

    try:
        return StepResult(step, applied=True, live=await _write(cluster, step))
    except UnknownKindError as error:
        return failed(failure(step.key, error))
    except ApiError as error:
        if error.code == 409 or (error.code == 404 and step.op in (Op.DELETE, Op.REPLACE)):
            if step.intent is None:  # any other step reads the object when it is planned again
                await cluster.read(step.type, step.key)
            return StepResult(step, outdated=True)
        if step.restores and error.code < 500:  # the dry run that it skipped finds out why
            return StepResult(step, outdated=True)
        if error.code == 404:  # the kind may be what is gone
            cluster.discovery.forget(step.type.api_version)
        problem = rejected(step.intent, step.live, error) if step.intent else None
        return failed(problem or failure(step.key, error), write_unknown=error.code >= 500)
    except DriftmendError:
        raise
    except Exception as error:  # a bug that one child brings out must not stop its siblings
        log.exception("step crashed", child=step.key.ref)
        return failed(failure(step.key, DriftmendError(internal_error(error))), write_unknown=True)


async def _write(cluster: Cluster, step: Step) -> Live | None:
    endpoint = await cluster.discovery.endpoint(step.type)
    if step.live and step.op in (Op.DELETE, Op.REPLACE):
        await delete(cluster, endpoint, step)
    if step.intent is None:
        return None
    if step.op is Op.UPDATE:
        assert step.live is not None
        assert step.update is not None
        answer = await _update(cluster, endpoint, step.live, step.update)
    else:
        answer = await _create(cluster, endpoint, step.intent)
    live = cluster.cache.learn(answer)
    if step.type == CRD:
        await _wait_until_served(cluster, live)
    return live


async def _create(cluster: Cluster, endpoint: Endpoint, intent: Intent) -> Json:
    manifest = intent.manifest
    manifest["metadata"]["resourceVersion"] = _ONLY_CREATE
    return await apply_manifest(cluster.client, endpoint, manifest)


async def _update(cluster: Cluster, endpoint: Endpoint, live: Live, update: Update) -> Json:
    client, version = cluster.client, live.resource_version
    if update.patch is not None:
        patch = [at_version(version), *update.patch]
        patched = await client.patch(endpoint, live.key, patch, manager=PATCHER)
        version = patched["metadata"]["resourceVersion"]
    elif update.managed_fields is not None:
        patch = setting_managed_fields(version, update.managed_fields)
        version = (await client.patch(endpoint, live.key, patch))["metadata"]["resourceVersion"]
    # With the uid, an apply never creates what somebody has just deleted.
    conditions = {"uid": live.uid} | ({"resourceVersion": version} if update.exact else {})
    manifest = update.sent | {"metadata": update.sent["metadata"] | conditions}
    return await drop_patcher(client, endpoint, await apply_manifest(client, endpoint, manifest))


async def _wait_until_served(cluster: Cluster, crd: Live) -> None:
    """Waits a little for a new kind to be served, so that its objects can follow at once."""
    spec = crd.manifest["spec"]
    served = [version["name"] for version in spec["versions"] if version["served"]]
    kinds = [Type(f"{spec['group']}/{name}", spec["names"]["kind"]) for name in served]
    for delay in _UNTIL_SERVED:
        for kind in kinds:
            cluster.discovery.forget(kind.api_version)
        found = [await cluster.discovery.any_version(kind) for kind in kinds]
        crd = await cluster.read(CRD, crd.key) or crd
        if crd.health.failure or [endpoint.type for endpoint in found if endpoint] == kinds:
            break
        await asyncio.sleep(delay)
