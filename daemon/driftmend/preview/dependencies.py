"""`spec.dependsOn` in a preview. It comes last, as the change decides how a dependency will do."""

from collections.abc import Awaitable, Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace

from driftmend.core.objects.identity import BUILT_IN_OWNERS, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Op
from driftmend.core.plan.preview import Branch, Preview, rows_of
from driftmend.core.problems import Problem
from driftmend.owners.shared.dependencies import dependencies, unreadiness, waits_for


@dataclass(slots=True)
class Dependencies:
    owners: Callable[[], Awaitable[Mapping[Key, Owner]]]
    """As the change would leave them."""
    plan_aside: Callable[[Owner], Awaitable[Branch | None]]
    """For one that the preview does not show. None if the change does not reach it."""
    corrections: Callable[[Branch], Awaitable[Container[Key]]]
    """The steps that need no new revision."""
    _branches: dict[Key, Branch | None] = field(default_factory=dict)
    _waits: dict[Key, Problem | None] = field(default_factory=dict)
    _warnings: list[str] = field(default_factory=list)

    async def applied_to(self, preview: Preview) -> Preview:
        self._branches = {branch.plan.owner.key: branch for branch in preview.branches()}
        roots = tuple([await self._held(root) for root in preview.roots])
        if _deleted_in(preview):
            self._warnings += abandoned(preview, (await self.owners()).values())
        return replace(preview, roots=roots, warnings=(*preview.warnings, *self._warnings))

    async def _held(self, branch: Branch) -> Branch:
        below = {key: await self._held(each) for key, each in branch.below.items()}
        branch = replace(branch, below=below)
        if not (branch.gated.allowed and (why := await self._wait(branch))):
            return branch
        held = branch.held_by(why, await self.corrections(branch))
        if len(held.gated.allowed) < len(branch.gated.allowed):
            self._warnings.append(f"{branch.plan.owner.key}: {why.message}")
        return held

    async def _wait(self, branch: Branch) -> Problem | None:
        owner = branch.plan.owner
        if owner.key.group_kind not in BUILT_IN_OWNERS or branch.plan.is_deletion:
            return None
        if owner.key not in self._waits:
            self._waits[owner.key] = None  # a cycle has been reported as such
            for key in dependencies(owner):
                if lack := await self._lack(key, owner):
                    self._waits[owner.key] = waits_for(key, lack, "")
                    break
        return self._waits[owner.key]

    async def _lack(self, key: Key, dependent: Owner) -> str | None:
        peer = (await self.owners()).get(key)
        if peer is None or peer.deleting:
            return "does not exist" if peer is None else "is deleted"
        if key not in self._branches:
            self._branches[key] = await self.plan_aside(peer)
        branch = self._branches[key]
        if branch is None or not (branch.has_changes or Preview((branch,)).would_fail):
            return unreadiness(peer, dependent) if peer.uid else None
        if Preview((branch,)).would_fail:
            return "would fail"
        is_held = any(row.held and not row.held.is_wait for row in rows_of(branch))
        return "is held itself" if is_held or await self._wait(branch) else None


def abandoned(preview: Preview, owners: Iterable[Owner]) -> list[str]:
    """Of the `owners` that the change leaves, those whose dependency it deletes."""
    deleted = _deleted_in(preview)
    return [
        f"{owner.key} depends on {key}, and takes no further change once that is deleted"
        for owner in (owners if deleted else ())
        for key in dependencies(owner)
        if key in deleted and owner.key not in deleted and not owner.deleting
    ]


def _deleted_in(preview: Preview) -> set[Key]:
    steps = (row.step for row in preview.rows())
    return {s.key for s in steps if s.op is Op.DELETE and s.key.group_kind in BUILT_IN_OWNERS}
