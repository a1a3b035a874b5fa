"""The Pulumi program of an export: Git's objects, and the stack of each owner among them."""

import asyncio
import contextvars
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import grpc
import pulumi
import yaml
from pulumi.runtime import settings
from pulumi.runtime.proto.resource_pb2 import RegisterResourceRequest

from driftmend.core.objects.annotations import DEEPEST
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import Path as Place
from driftmend.core.problems import DriftmendError
from driftmend.core.render.intent import Intent
from driftmend.core.render.secrets import map_leaves
from driftmend.engine.worker.loader import Stacks
from driftmend.export import urns, wire
from driftmend.export.placeholders import (
    holds_placeholder,
    redacted,
    translated,
    unseen_placeholder,
)
from driftmend.export.relay import Relay, drop_exports
from driftmend.export.snapshot import REFUSAL, RESOURCES, Record, Snapshot, heading
from driftmend.planner.render import as_stacks_see_it, finished


def run(folder: Path) -> None:
    if not pulumi.runtime.is_dry_run():
        raise pulumi.RunError(REFUSAL)
    drop_exports()
    _Program(folder).start()


class _Program:
    def __init__(self, folder: Path) -> None:
        self._snapshot = Snapshot.load(folder)
        self._listed = _read(folder / RESOURCES)
        self._stacks = Stacks([Path(each) for each in self._snapshot.stacks])
        for file in self._stacks.files():
            self._stacks.load(file)
        # Without its kind, an owner's children would be shown as deleted.
        if self._stacks.problems:
            raise pulumi.RunError("\n".join(map(str, self._stacks.problems)))
        self._monitor: Any = settings.get_monitor()
        self._root: Any = settings.get_root_resource()
        self._loop = asyncio.get_running_loop()
        self._context = contextvars.copy_context()

    def start(self) -> None:
        for root in self._snapshot.roots:
            self._begin(urns.ROOT, root, None)

    def _begin(self, parent: str, key: Key, manifest: Json | None) -> None:
        """The SDK waits for every output before it ends the program, and reports its exception."""
        work: asyncio.Future[Any] = asyncio.ensure_future(self._owner(parent, key, manifest))
        pulumi.Output.from_input(work)

    async def _owner(self, parent: str, key: Key, manifest: Json | None) -> None:
        if parent.count("$") > DEEPEST:
            raise pulumi.RunError(f"{key}: resources are nested more than {DEEPEST} deep")
        await self._root.urn.future()  # A parent must be registered first.
        request = RegisterResourceRequest(
            type=urns.owner_type(key), name=urns.name_of(key), parent=parent
        )
        urn = await asyncio.to_thread(self._send, request)
        if heading(key) in self._listed:
            intents = [finished(Intent.of(each), key) for each in self._listed[heading(key)]]
            await asyncio.gather(*(asyncio.to_thread(self._child, urn, i, ()) for i in intents))
        elif manifest:
            definition = self._stacks.definitions[key.group_kind]
            Relay(Owner.of(manifest), urn, self._child).attach()
            try:
                definition.program(definition.resource(as_stacks_see_it(manifest)))
            except DriftmendError as error:
                raise pulumi.RunError(f"{key}: {error}") from None

    def _child(self, parent: str, intent: Intent, needs: Sequence[str]) -> tuple[str, Record]:
        """Runs in a thread, and returns once the engine has compared the child."""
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
                dependencies=needs,
                acceptSecrets=True,
                supportsPartialValues=True,
            )
        )
        if key.group_kind in self._stacks.definitions or heading(key) in self._listed:
            # The daemon renders the owner that the server holds, with an autoscaler's count in it.
            owner = record.live if intent.unknown else record.predict(manifest).after
            if owner:
                self._loop.call_soon_threadsafe(
                    self._begin, parent, key, owner, context=self._context.copy()
                )
        return urn, record

    def _send(self, request: RegisterResourceRequest) -> str:
        try:
            return str(self._monitor.RegisterResource(request).urn)
        except grpc.RpcError as error:
            settings.handle_grpc_error(error)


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
