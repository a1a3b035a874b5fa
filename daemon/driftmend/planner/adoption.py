"""Whether an owner may take an object that exists and is not its child."""

from collections.abc import Mapping

from driftmend.core.diff.other_tools import managing_tool
from driftmend.core.diff.rejection import about
from driftmend.core.objects.identity import GroupKind, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.ownership import ADOPT
from driftmend.core.plan.plan import Op, Step
from driftmend.core.problems import Reason
from driftmend.core.render.hooks import is_hook
from driftmend.core.render.intent import Intent
from driftmend.kube.cluster import Cluster
from driftmend.planner.subject import KnownKind, Subject


class Adoption:
    def __init__(self, cluster: Cluster, kinds: Mapping[GroupKind, KnownKind]) -> None:
        self._cluster = cluster
        self._kinds = kinds

    async def refusal(
        self, subject: Subject, intent: Intent, live: Live, released_by: Key | None
    ) -> Step | None:
        """The step that says why not."""
        owner, holder = subject.owner, live.parent
        if holder == owner.key:
            return None  # from an earlier owner of the same name, which the collector has not seen
        if holder and (live.controller or (holder != released_by and await self._exists(holder))):
            message, may_yield = f"it belongs to {holder}", None if live.controller else holder
            problem = about(intent, Reason.OWNED_BY_OTHER, message, related=holder)
            return Step(Op.CREATE, intent.key, intent, problem=problem, holder=may_yield)
        tool = managing_tool(live.manifest)
        # Helm leaves its hooks behind, and whoever runs them next replaces them.
        is_left = intent.hook and is_hook(live.manifest)
        is_free = (
            subject.adopts or intent.if_present or is_left or (holder and holder == released_by)
        )
        if owner.annotation(ADOPT) == "true" or (is_free and not tool):
            return None
        maker = f"{tool} manages it" if tool else "somebody else created it"
        remedy = f'to take it over, annotate {owner.key} with {ADOPT}: "true"'
        problem = about(intent, Reason.OWNED_BY_OTHER, maker, remedy=remedy)
        return Step(Op.CREATE, intent.key, intent, problem=problem)

    async def _exists(self, holder: Key) -> bool:
        kind = self._kinds.get(holder.group_kind)
        if kind is None:
            return True  # of a kind that another daemon serves
        return bool(self._cluster.cache.get(holder) or await self._cluster.read(kind.type, holder))
