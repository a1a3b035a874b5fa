"""Turns a preview into what an export holds: Git's objects, the snapshot and Pulumi's state."""

import secrets
from dataclasses import replace

from driftmend.core.diff.changes import essence
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.protection import must_survive
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.preview import Branch, Preview
from driftmend.core.problems import DriftmendError
from driftmend.core.render.secrets import HIDDEN, map_leaves
from driftmend.engine.engine import Engine
from driftmend.export import urns
from driftmend.export.placeholders import glossary, holds_placeholder, translated
from driftmend.export.snapshot import Record, Snapshot, equal_to_pulumi, heading
from driftmend.export.spec_secrets import SpecSecrets, seen_by
from driftmend.planner.stack import StackRenderer

_PROVIDER_TYPE = "pulumi:providers:kubernetes"
_PROVIDER = urns.urn(urns.ROOT, _PROVIDER_TYPE, "default")
_PROVIDER_ID = "read-only"


class Capture:
    def __init__(self, engine: Engine) -> None:
        self.snapshot = Snapshot([], list(map(str, engine.stack_folders)), secrets.token_hex(16))
        self.resources: dict[str, list[Json]] = {}
        """The children that no stack makes, by their owner's heading."""
        self.warnings: list[str] = []
        self._engine = engine
        self._renderer = StackRenderer(engine)
        self._secrets = SpecSecrets(self._renderer, engine.kinds)
        self._state: dict[str, Json] = {}
        self._reads: dict[Key, Json] = {}

    @classmethod
    async def of(cls, preview: Preview, engine: Engine) -> "Capture":
        # An owner that did not render has no desired state, so its children would show as deleted.
        unrendered = [each for branch in preview.branches() for each in branch.plan.problems]
        if problems := [*unrendered, *preview.errors]:
            raise DriftmendError("\n".join(dict.fromkeys(map(str, problems))))
        capture = cls(engine)
        for root in preview.roots:
            capture.snapshot.roots.append(root.plan.owner.key)
            await capture._secrets.find(root)
            await capture._add(root, urns.ROOT, None)
        capture.snapshot.reads = list(capture._reads.values())
        return capture

    @property
    def has_live_children(self) -> bool:
        return any(entry["custom"] for entry in self._state.values())

    def state(self) -> Json:
        """As `pulumi stack import` takes it."""
        root = {"urn": urns.ROOT, "custom": False, "type": urns.ROOT_TYPE}
        provider = {"urn": _PROVIDER, "custom": True, "type": _PROVIDER_TYPE, "id": _PROVIDER_ID}
        providers = [provider] if self.has_live_children else []
        return {
            "version": 3,
            "deployment": {"resources": [root, *providers, *self._state.values()]},
        }

    async def _add(self, branch: Branch, parent: str, own: Step | None) -> None:
        plan, owner = branch.plan, branch.plan.owner
        urn = urns.of_owner(parent, owner.key)
        if own is None or own.live:
            token = urns.owner_type(owner.key)
            self._state[urn] = {"urn": urn, "custom": False, "type": token, "parent": parent}
        kept = {step.key for step in branch.gated.kept}
        records: dict[Key, Record] = {}
        for step in sorted(plan.steps, key=lambda step: step.key[2:] + step.key[:2]):
            if step.key not in kept:
                records[step.key] = self._add_child(step, urn)
                if step.key in branch.below:
                    await self._add(branch.below[step.key], urn, step)
                elif step.problem and step.key.group_kind in self._engine.kinds:
                    self.resources[heading(step.key)] = []  # It waits, and makes nothing yet.
        if own and own.op is Op.DELETE:
            return
        if owner.key.group_kind not in self._engine.kinds or not await self._can_run(plan, records):
            self.resources[heading(owner.key)] = [r.intent for r in records.values() if r.intent]

    def _add_child(self, step: Step, parent: str) -> Record:
        redacted, kind = self._secrets.redacted, self._engine.kinds.get(step.key.group_kind)
        record = Record(
            live=redacted(step.live.manifest) if step.live else None,
            intent=redacted(step.intent.manifest) if step.intent else None,
            op=step.op,
            after=redacted(step.update.after) if step.update else None,
            autoscaled=step.autoscaled,
            adopts=step.adopts,
            secret=sorted(map(list, self._secrets.paths[step.key]), key=str),
        )
        if kind and kind.scale:
            record = replace(record, replicas=list(map(str, kind.scale)))
        urn = urns.of_child(parent, step.type, step.key)
        if step.intent or urn not in self.snapshot.records:
            self.snapshot.records[urn] = record
        # A Job that ran and was cleaned up is the same, though nothing of it is live.
        if step.op is not Op.CREATE and (stored := record.live or record.intent):
            shown = map_leaves(essence(stored), lambda _, v: HIDDEN if holds_placeholder(v) else v)
            self._state[urn] = {
                "urn": urn,
                "custom": True,
                "id": urns.name_of(step.key),
                "type": urns.child_type(step.type),
                "inputs": shown,
                "outputs": shown,
                "parent": parent,
                "provider": f"{_PROVIDER}::{_PROVIDER_ID}",
                "retainOnDelete": step.op is not Op.DELETE and must_survive(stored),
            }
        return record

    async def _can_run(self, plan: Plan, records: dict[Key, Record]) -> bool:
        """Whether the stack makes the same children of placeholders. Notes how to read them."""
        redacted, salt = self._secrets.redacted, self.snapshot.salt
        seen = {key: Live(redacted(live.manifest)) for key, live in seen_by(plan).items()}
        self._reads |= {key: seen[key].manifest for key in plan.report.reads if key in seen}
        render = await self._renderer.render(Owner.of(redacted(plan.owner.manifest)), seen)
        made = {intent.key: intent.manifest for intent in render.intents}
        meant = {key: record.intent for key, record in records.items() if record.intent}
        if not render.problems and made.keys() == meant.keys():
            found = {key: glossary(made[key], meant[key], salt) for key in made}
            if all(equal_to_pulumi(translated(made[k], found[k], salt), meant[k]) for k in made):
                for key, entries in found.items():
                    records[key].glossary = entries
                return True
        self.warnings.append(
            f"{plan.owner.key}: its stack cannot run without the secret values, so its children "
            "are exported as they were rendered, and follow no edit of the stack or the spec"
        )
        return False
