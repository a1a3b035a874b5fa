"""Whether something that is to be pruned, such as a ConfigMap or a PVC, is still in use."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from driftmend.core.objects.identity import Key
from driftmend.core.objects.needs import NEEDED, fields_in, needs_of
from driftmend.core.objects.paths import dig_as
from driftmend.core.plan.plan import Plan, Step
from driftmend.core.plan.reach import Bystander
from driftmend.core.render.scope import is_built_in


class Usage:
    """Each index is built once, on need."""

    def __init__(self, plan: Plan, by_key: Mapping[Key, Step], leaving: set[Key]) -> None:
        self._plan = plan
        self._by_key = by_key
        self._leaving = leaving
        self._namespaces = {key.namespace for key in leaving if key.group_kind in NEEDED}

    def lasting(self, step: Step) -> list[Key]:
        """Users that no change of this plan is about to end."""
        if step.key.group_kind not in NEEDED:
            return []
        staying = (user for user in step.reach.users if self._changing(user) is None)
        found = [*self._wanted_by.get(step.key, ()), *map(_workload, staying)]
        return list(dict.fromkeys(found))

    def passing(self, step: Step) -> list[Key]:
        """Children that are rolling away from it, or that are pruned themselves."""
        if step.key.group_kind not in NEEDED or step.live is None:
            return []
        since = _created(step)
        custom = self._unready_custom.get(step.key._replace(name=""), {})
        unseen = [key for key, created in custom.items() if created >= since]
        unseen += self._unready_custom.get(step.key, {})
        return sorted({*filter(None, map(self._changing, step.reach.users)), *unseen})

    def _changing(self, user: Bystander) -> Key | None:
        for step in filter(None, map(self._by_key.get, user.lineage)):
            if step.key in self._leaving or (step.intent and not self._plan.is_ready(step)):
                return step.key
        return None

    @cached_property
    def _nearby(self) -> list[Step]:
        wanted, near = (s for s in self._plan.steps if s.intent), self._namespaces
        return [step for step in wanted if step.key.namespace in near or "" in near]

    @cached_property
    def _wanted_by(self) -> dict[Key, list[Key]]:
        found = defaultdict(list)
        for step in self._nearby:
            if step.intent and not step.has_expired:
                for key in needs_of(step.intent.manifest):
                    found[key].append(step.key)
        return found

    @cached_property
    def _unready_custom(self) -> dict[Key, dict[Key, str]]:
        """Only its operator knows what a custom workload may start, so its spec is searched.

        It counts if it names the old object, or a child of that kind that is no older. Those are
        listed under a key with no name, with the time at which the newest was made.
        """
        named = defaultdict(list)
        for step in self._plan.steps:
            if step.key.group_kind in NEEDED:
                named[step.key.namespace, step.key.name].append(step)
        found: dict[Key, dict[Key, str]] = defaultdict(dict)
        for step in self._nearby:
            is_known = is_built_in(step.key.group_kind) or self._plan.runs_pods(step.key)
            if is_known or step.intent is None or self._plan.is_ready(step):
                continue
            texts = {v for _, v in fields_in(step.intent.manifest.get("spec")) if type(v) is str}
            for other in (each for text in texts for each in named[step.key.namespace, text]):
                users = found[other.key._replace(name="") if other.intent else other.key]
                users[step.key] = max(users.get(step.key, ""), _created(other))
        return found


def _created(step: Step) -> str:
    """Timestamps sort as text. One that does not exist yet is the newest."""
    return dig_as(str, step.live.manifest, "metadata", "creationTimestamp") if step.live else "9"


def _workload(user: Bystander) -> Key:
    """People know a pod by the workload that it belongs to."""
    return [user.key, *(key for key in user.above if is_built_in(key.group_kind))][-1]
