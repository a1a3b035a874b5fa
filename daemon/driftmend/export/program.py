"""The Pulumi program of an export: Git's objects, and the children of each owner among them.

Stacks run in the daemon's own engine, against the snapshot, so they mean the same here as there.
Each child is then registered with Pulumi's engine, which compares it with the state.
"""

import asyncio
from collections import defaultdict
from collections.abc import MutableMapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import grpc
import pulumi
import structlog
import yaml
from pulumi.runtime import settings
from pulumi.runtime.proto.resource_pb2 import RegisterResourceRequest

from driftmend.core.objects.annotations import DEEPEST
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import Path as Place
from driftmend.core.render.intent import Intent
from driftmend.core.render.secrets import map_leaves
from driftmend.engine.engine import Engine
from driftmend.export import urns, wire
from driftmend.export.placeholders import (
    holds_placeholder,
    redacted,
    translated,
    unseen_placeholder,
)
from driftmend.export.snapshot import REFUSAL, RESOURCES, Snapshot, heading
from driftmend.planner.render import finished
from driftmend.planner.stack import StackRenderer


def run(folder: Path) -> None:
    if not pulumi.runtime.is_dry_run():
        raise pulumi.RunError(REFUSAL)
    structlog.configure(processors=[_to_pulumi])
    # The SDK waits for every output before it ends the program, and reports its exception.
    work: asyncio.Future[Any] = asyncio.ensure_future(_Program(folder).run())
    pulumi.Output.from_input(work)


class _Program:
    def __init__(self, folder: Path) -> None:
        self._snapshot = Snapshot.load(folder)
        self._listed = _read(folder / RESOURCES)
        self._engine = Engine([Path(each) for each in self._snapshot.stacks[1:]])
        self._renderer = StackRenderer(self._engine, None, self._look_up)
        self._monitor: Any = settings.get_monitor()
        self._readable = {Key.of(each): each for each in self._snapshot.reads}
        self._children: defaultdict[Key | None, dict[Key, Live]] = defaultdict(dict)
        for live in (Live(each.live) for each in self._snapshot.records.values() if each.live):
            self._children[live.parent][live.key] = live

    async def run(self) -> None:
        root: Any = settings.get_root_resource()
        await root.urn.future()  # A parent must be registered first.
        async with self._engine:
            # Without its kind, an owner's children would be shown as deleted.
            if problems := self._engine.load_problems:
                raise pulumi.RunError("\n".join(map(str, problems)))
            await asyncio.gather(*(self._owner(urns.ROOT, k, None) for k in self._snapshot.roots))

    async def _owner(self, parent: str, key: Key, manifest: Json | None) -> None:
        if parent.count("$") > DEEPEST:
            raise pulumi.RunError(f"{key}: resources are nested more than {DEEPEST} deep")
        request = RegisterResourceRequest(
            type=urns.owner_type(key), name=urns.name_of(key), parent=parent
        )
        urn = await asyncio.to_thread(self._send, request)
        waiting, known = await self._intents(key, manifest), dict[Key, str]()
        owners = []
        while waiting:  # Pulumi must know a child before any that depends on it.
            keys = {intent.key for intent in waiting}
            ready = [intent for intent in waiting if keys.isdisjoint(intent.depends_on)] or waiting
            sent = (asyncio.to_thread(self._child, urn, intent, known) for intent in ready)
            for intent, (its_urn, after) in zip(ready, await asyncio.gather(*sent), strict=True):
                known[intent.key] = its_urn
                self._readable |= {intent.key: after} if after else {}
                owners += [after] if after and self._is_owner(intent.key) else []
            waiting = [intent for intent in waiting if intent.key not in known]
        await asyncio.gather(*(self._owner(urn, Key.of(each), each) for each in owners))

    async def _intents(self, key: Key, manifest: Json | None) -> Sequence[Intent]:
        if manifest is None or heading(key) in self._listed:
            return [finished(Intent.of(each), key) for each in self._listed.get(heading(key), ())]
        render = await self._renderer.render(Owner.of(manifest), self._children[key])
        if problems := [*render.problems, *render.refusals]:
            raise pulumi.RunError("\n".join(f"{key}: {problem}" for problem in problems))
        return render.intents

    def _is_owner(self, key: Key) -> bool:
        return key.group_kind in self._engine.kinds or heading(key) in self._listed

    async def _look_up(self, kind: Type, key: Key, known: Live | None, watch: bool) -> Live | None:
        return Live(self._readable[key]) if key in self._readable else None

    def _child(self, parent: str, intent: Intent, known: dict[Key, str]) -> tuple[str, Json | None]:
        """Runs in a thread. Gives the child's URN, and the object as the server would hold it."""
        key = intent.key
        record = self._snapshot.record(urns.of_child(parent, intent.type, key))
        manifest = translated(intent.manifest, record.glossary, self._snapshot.salt)
        manifest = redacted(manifest, unseen_placeholder, [tuple(path) for path in record.secret])

        def sent(path: Place, leaf: Any) -> Any:
            if path in intent.unknown:
                return wire.UNKNOWN
            return wire.secret(leaf) if holds_placeholder(leaf) else leaf

        urn = self._send(
            RegisterResourceRequest(
                type=urns.child_type(intent.type),
                name=urns.name_of(key),
                parent=parent,
                custom=True,
                object=wire.pack(map_leaves(manifest, sent)),
                dependencies=[known[each] for each in intent.depends_on if each in known],
                acceptSecrets=True,
                supportsPartialValues=True,
            )
        )
        # The daemon renders the owner that the server holds, with an autoscaler's count in it.
        return urn, record.live if intent.unknown else record.predict(manifest).after

    def _send(self, request: RegisterResourceRequest) -> str:
        try:
            return str(self._monitor.RegisterResource(request).urn)
        except grpc.RpcError as error:
            settings.handle_grpc_error(error)


def _to_pulumi(_: object, level: str, entry: MutableMapping[str, Any]) -> NoReturn:
    """What a stack prints is among the CLI's diagnostics."""
    if text := entry.get("text"):
        tell = {"debug": pulumi.log.debug, "info": pulumi.log.info}.get(level, pulumi.log.warn)
        tell(text)
    raise structlog.DropEvent


def _read(file: Path) -> dict[str, list[Json]]:
    try:
        listed = yaml.load(file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        for manifests in listed.values():
            for manifest in manifests:
                Intent.of(manifest)
    except (OSError, yaml.YAMLError) as error:
        raise pulumi.RunError(f"{file}: {' '.join(str(error).split())}") from None
    except (AttributeError, KeyError, TypeError):
        advice = "each owner needs a list of objects with apiVersion, kind and metadata.name"
        raise pulumi.RunError(f"{file}: {advice}") from None
    return dict(listed)
