"""Finds the secrets of a preview, also those in an owner's spec, which only its stack marks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import orjson

from driftmend.core.objects.identity import GITSYNC, GroupKind, Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import Path, dig, dig_as
from driftmend.core.plan.plan import Plan, Step
from driftmend.core.plan.preview import Branch
from driftmend.core.render.intent import Render, canonical
from driftmend.core.render.kind import Kind
from driftmend.core.render.secrets import is_part_of, leaves, map_leaves, secret_values
from driftmend.core.status.remembered import REMEMBERED
from driftmend.export.placeholders import Placeholders, redacted
from driftmend.planner.stack import StackRenderer, may_have_more_secrets


class SpecSecrets:
    """Call `find` on the root, and then `redacted` on whatever is written."""

    def __init__(self, renderer: StackRenderer, kinds: Mapping[GroupKind, Kind]) -> None:
        self.paths: defaultdict[Key, set[Path]] = defaultdict(set)
        """The places in an owner's spec that its stack makes secrets of."""
        self._values: defaultdict[Key, set[str]] = defaultdict(set)
        self._renderer = renderer
        self._kinds = kinds
        self._placeholders = Placeholders()

    def redacted(self, manifest: Json) -> Json:
        key = Key.of(manifest)
        if notes := dig_as(dict, manifest, "status", REMEMBERED):
            # These manifests are compressed, so a secret that one repeats would not be found.
            status = manifest["status"] | {REMEMBERED: notes | {"applied": {}}}
            manifest = manifest | {"status": status}
        return redacted(manifest, self._placeholders, self.paths[key], self._values[key])

    async def find(self, branch: Branch, own: Step | None = None) -> set[str]:
        """The secrets of an owner and its descendants. `own` is the owner's step as a child."""
        plan, values = branch.plan, set[str]()
        for step in plan.steps:
            values |= await self._find_in_child(branch, step)
        if plan.owner.key.group_kind == GITSYNC.group_kind:
            return set()  # Its children have nothing in common but a repository.
        versions = [plan.owner.manifest, *(_versions(own) if own else ())]
        values |= secret_values(*versions)
        seen = seen_by(plan)
        if plan.partial and (kind := self._kinds.get(plan.owner.key.group_kind)):
            render = await self._renderer.foreseen(plan.owner, seen)
            values |= self._secrets(render)
            if may_have_more_secrets(render, kind):
                self._hide_all_text(plan.owner.key, versions)
        if not values:
            return values
        for member in (plan.owner.key, *(step.key for step in plan.steps), *plan.report.reads):
            self._values[member] |= values
        return values | await self._find_in_spec(plan, seen, versions, values)

    async def _find_in_child(self, branch: Branch, step: Step) -> set[str]:
        self._values[step.key] |= secret_values(*_versions(step))
        below: set[str] = set()
        if step.key in branch.below:
            below = await self.find(branch.below[step.key], step)
        elif step.key.group_kind in branch.plan.owner_kinds:
            self._hide_all_text(step.key, _versions(step))
        return below | self._values[step.key]

    def _hide_all_text(self, owner: Key, versions: list[Json]) -> None:
        """Its stack cannot be run to its end yet, so any text in its spec may be a secret."""
        found = (pair for each in versions for pair in _spec(each))
        self.paths[owner].update(path for path, leaf in found if isinstance(leaf, str))

    async def _find_in_spec(
        self, plan: Plan, seen: Mapping[Key, Live], versions: list[Json], values: set[str]
    ) -> set[str]:
        """Notes the places in the owner's spec that lead to these secrets, and gives their text."""
        paths = self.paths[plan.owner.key]
        paths.update(p for each in versions for p, leaf in _spec(each) if is_part_of(leaf, values))
        specs = {canonical(each.get("spec")): each for each in versions}.values()
        for each in specs if plan.owner.key.group_kind in plan.owner_kinds else ():
            paths.update(await self._sources(Owner.of(each), seen))
        found = (dig(each, *path) for each in versions for path in paths)
        return {leaf for leaf in found if isinstance(leaf, str) and leaf}

    async def _sources(self, owner: Owner, children: Mapping[Key, Live]) -> list[Path]:
        """The texts on which a secret depends. A hashed password is in no secret as it stands."""
        usual = self._secrets(await self._renderer.render(owner, children))
        found = []
        for path, leaf in _spec(owner.manifest):
            if usual and leaf and isinstance(leaf, str) and path not in self.paths[owner.key]:
                render = await self._renderer.render(_varied(owner, path), children)
                if not render.problems and self._secrets(render) != usual:
                    found.append(path)
        return found

    def _secrets(self, render: Render) -> set[str]:
        handed_down = (
            str(dig(intent.manifest, *path))
            for intent in render.intents
            for path in self.paths[intent.key]
        )
        made = (intent.manifest for intent in render.intents if not intent.is_internal)
        return {*secret_values(*made), *handed_down}


def seen_by(plan: Plan) -> dict[Key, Live]:
    """All that its stack could read."""
    beside = {key: Live(orjson.loads(body)) for key, body in plan.report.found.items()}
    return {**beside, **(plan.children or {})}


def _versions(step: Step) -> list[Json]:
    versions = [each.manifest for each in (step.intent, step.live) if each]
    return [*versions, step.update.after] if step.update else versions


def _spec(manifest: Json) -> Iterator[tuple[Path, Any]]:
    return leaves(manifest.get("spec"), ("spec",))


def _varied(owner: Owner, path: Path) -> Owner:
    """With one character changed for another of its class, which most patterns still accept."""

    def vary(at: Path, leaf: Any) -> Any:
        if at != path:
            return leaf
        index = max((n for n, sign in enumerate(leaf) if sign.isalnum()), default=0)
        pair = "12" if leaf[index].isdigit() else "AB" if leaf[index].isupper() else "ab"
        return leaf[:index] + pair[leaf[index] == pair[0]] + leaf[index + 1 :]

    return Owner.of(map_leaves(owner.manifest, vary))
