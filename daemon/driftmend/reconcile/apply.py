"""Carries out steps, and tells the planner how each one went."""

import asyncio
from collections.abc import Callable, Sequence

import structlog

from driftmend.concurrency import each
from driftmend.core.diff.rejection import failure
from driftmend.core.objects.annotations import identity_of
from driftmend.core.objects.identity import CRD, Json, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Op, Step, Update
from driftmend.core.problems import Problem
from driftmend.core.render.intent import Intent
from driftmend.kube.cluster import Cluster
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError, UnknownKindError, UnreachableError
from driftmend.planner.diff import rejected
from driftmend.planner.planner import Planner

log = structlog.get_logger()

_ONLY_CREATE = "1"
"""As an apply's resourceVersion, this creates an absent object and conflicts with any other."""
_ESTABLISHING = (0.05, 0.1, 0.2, 0.5, 1, 2, 3, 5)


class Applier:
    """Acts for one owner, with that owner's rights."""

    def __init__(self, cluster: Cluster, planner: Planner, owner: Owner) -> None:
        self._cluster = cluster.acting_as(identity_of(owner))
        self._planner = planner
        self._owner = owner.key

    async def apply(
        self, steps: Sequence[Step], before: Callable[[], None], after: Callable[[Step], None]
    ) -> list[Step]:
        """The steps that took effect. The next plan shows why any other did not."""
        done: list[Step] = []

        async def one(step: Step) -> None:
            before()
            if await self._attempt(step):
                done.append(step)
                after(step)

        await each(steps, one)
        return done

    async def _attempt(self, step: Step) -> bool:
        try:
            await self._carry_out(step)
        except UnknownKindError as error:
            self._fail(step, failure(step.key, error))
        except UnreachableError:
            self._planner.unsure(self._owner, step)
            raise
        except ApiError as error:
            if error.code >= 500:
                self._planner.unsure(self._owner, step)
            if _is_outdated(error, step):
                if step.intent is None:  # any other step reads the object when it is planned again
                    await self._cluster.read(step.type, step.key)
                self._planner.doubt(self._owner, [step.key])
            else:
                if error.code == 404:  # the kind may be what is gone
                    self._cluster.discovery.forget(step.type.api_version)
                problem = rejected(step.intent, step.live, error) if step.intent else None
                self._fail(step, problem or failure(step.key, error))
        else:
            return True
        return False

    def _fail(self, step: Step, problem: Problem) -> None:
        log.debug("step failed", owner=self._owner.ref, op=step.op.value, cause=str(problem))
        self._planner.failed(self._owner, step, problem)

    async def _carry_out(self, step: Step) -> None:
        endpoint = await self._cluster.discovery.endpoint(step.type)
        if step.live and step.op in (Op.DELETE, Op.REPLACE):
            await self._delete(endpoint, step.live)
        if step.intent is None:
            return
        if step.op is Op.UPDATE:
            assert step.live is not None
            assert step.update is not None
            answer = await self._update(endpoint, step.live, step.update)
        else:
            answer = await self._create(endpoint, step.intent)
        live = self._cluster.cache.learn(answer)
        self._planner.applied(self._owner, step, live)
        if step.type == CRD:
            await self._wait_until_served(live)

    async def _create(self, endpoint: Endpoint, intent: Intent) -> Json:
        manifest = intent.manifest
        manifest["metadata"]["resourceVersion"] = _ONLY_CREATE
        return await self._cluster.client.apply(endpoint, manifest)

    async def _update(self, endpoint: Endpoint, live: Live, update: Update) -> Json:
        client, version = self._cluster.client, live.resource_version
        if update.managed_fields is not None:
            patch: list[Json] = [
                {"op": "replace", "path": "/metadata/resourceVersion", "value": version},
                {"op": "add", "path": "/metadata/managedFields", "value": update.managed_fields},
            ]
            version = (await client.patch(endpoint, live.key, patch))["metadata"]["resourceVersion"]
        # With the uid, an apply never creates what somebody has just deleted.
        conditions = {"uid": live.uid} | ({"resourceVersion": version} if update.exact else {})
        manifest = update.sent | {"metadata": update.sent["metadata"] | conditions}
        return await client.apply(endpoint, manifest)

    async def _delete(self, endpoint: Endpoint, live: Live) -> None:
        answer = await self._cluster.client.delete(
            endpoint, live.key, uid=live.uid, resource_version=live.resource_version
        )
        if "deletionTimestamp" in answer.get("metadata", ()):
            self._cluster.cache.learn(answer)
        else:
            self._cluster.cache.learn_gone(live)

    async def _wait_until_served(self, crd: Live) -> None:
        """Waits a little for a new kind to be served, so that its objects can follow at once."""
        spec = crd.manifest["spec"]
        served = [version["name"] for version in spec["versions"] if version["served"]]
        kinds = [Type(f"{spec['group']}/{name}", spec["names"]["kind"]) for name in served]
        for pause in _ESTABLISHING:
            for kind in kinds:
                self._cluster.discovery.forget(kind.api_version)
            found = [await self._cluster.discovery.any_version(kind) for kind in kinds]
            crd = await self._cluster.read(CRD, crd.key) or crd
            if crd.health.failure or [e.type for e in found if e] == kinds:
                break
            await asyncio.sleep(pause)


def _is_outdated(error: ApiError, step: Step) -> bool:
    """The object is not what the plan took it for, so the step must be planned again."""
    return error.code == 409 or (error.code == 404 and step.op in (Op.DELETE, Op.REPLACE))
