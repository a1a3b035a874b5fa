"""The daemon's view of users' code: kinds, the children that they render, and policies."""

import asyncio
import math
import pathlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from importlib.metadata import version
from typing import Any, NamedTuple, Self

from driftmend.core.objects.identity import GroupKind, Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.paths import Path, dig, overlaps
from driftmend.core.problems import DriftmendError, Origin, Problem, Reason
from driftmend.core.render.intent import Intent, Render, canonical
from driftmend.core.render.kind import Kind
from driftmend.core.render.policy import Violation
from driftmend.core.render.secrets import secret_paths
from driftmend.core.status.verdict import CodeDigests
from driftmend.engine.channel import Lost
from driftmend.engine.checker import Checked
from driftmend.engine.crash_report import Death, examine
from driftmend.engine.fork_server import ForkServer
from driftmend.engine.loaded import Loaded
from driftmend.engine.protocol import PolicyPack, Seen, unpack_render
from driftmend.programs.bundled import bundled

Faults = list[tuple[Path, str]]

_BATCH = 200
"""Manifests that are validated within one timeout."""


@dataclass(slots=True)
class _Reading:
    """One output that a render read."""

    key: Key
    path: Path
    answer: bytes
    version: tuple[str, str, bool] | None

    @classmethod
    def of(cls, key: Key, path: Path, live: Live | None, answer: list[Any]) -> "_Reading":
        return cls(key, path, _digest(answer), _version(live))

    def holds(self, children: Mapping[Key, Live]) -> bool:
        live = children.get(self.key)
        version = _version(live)
        if version != self.version and _digest(_observe(live, self.path)) != self.answer:
            return False
        self.version = version
        return True


class _Remembered(NamedTuple):
    inputs: bytes
    readings: tuple[_Reading, ...]
    render: Render
    expires: float = math.inf


@dataclass(slots=True)
class Memo:
    """What users' code last said about one owner. The caller keeps it, and so decides how long."""

    rendered: _Remembered | None = None
    checked: Checked | None = None

    def read_beyond_spec(self, objects: Mapping[Key, Live]) -> set[Key] | None:
        """Those of which the render read the status or metadata, or which it did not find.

        None if it no longer holds for these objects, or if anything is yet to be tried again.
        """
        known, checked = self.rendered, self.checked
        if not (known and checked and known.expires == checked.retry == math.inf):
            return None
        if not all(reading.holds(objects) for reading in known.readings):
            return None
        beyond = ("status", "metadata")
        return {r.key for r in known.readings if r.path[0] in beyond or r.key not in objects}


class Engine:
    """Loads the bundled stacks and policies, then the given ones, all outside this process.

    `timeout` is the seconds that one render or one call of a policy may take, `load_timeout` those
    for importing one file, and `memory` the bytes that a worker may add to what it starts with.
    Entering raises `DriftmendError` if a policy pack or the policy config has a fault.
    """

    def __init__(
        self,
        stack_folders: Sequence[pathlib.Path] = (),
        *,
        policy_folders: Sequence[pathlib.Path] = (),
        policy_config: pathlib.Path | None = None,
        timeout: float = 10.0,
        load_timeout: float = 30.0,
        memory: int = 512 << 20,
    ) -> None:
        self.stack_folders = _distinct(bundled("stacks"), *stack_folders)
        """The bundled directory and the given ones. Installed packages come on top of these."""
        self.kinds: dict[GroupKind, Kind] = {}
        """A reload changes it in place."""
        packs = _distinct(bundled("policies"), *policy_folders)
        limits = {"timeout": timeout, "load_timeout": load_timeout, "memory": memory}
        self._timeout = timeout
        self._sources = (*packs, *filter(None, [policy_config]))
        self._new_server = partial(ForkServer, self.stack_folders, packs, policy_config, limits)
        self._loaded = Loaded(0, self._new_server(), timeout)

    async def __aenter__(self) -> Self:
        await self._loaded.server.start()
        self.kinds.update(self._loaded.server.kinds)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._loaded.close()

    async def reload(self) -> Loaded:
        """Loads the files again, and returns the former code for the caller to retire.

        Raises `DriftmendError` if a file has a new fault. The former code then goes on serving.
        """
        old, new = self._loaded, Loaded(self._loaded.number + 1, self._new_server(), self._timeout)
        await new.server.start()
        known = {problem.origin and problem.origin.file for problem in old.server.problems}
        if faults := [p for p in new.server.problems if (p.origin and p.origin.file) not in known]:
            await new.close()
            raise DriftmendError("; ".join(map(str, faults)))
        self._loaded = new
        self.kinds.clear()
        self.kinds.update(new.server.kinds)
        return old

    @property
    def sources(self) -> tuple[pathlib.Path, ...]:
        """The files and directories that the code comes from."""
        return (*self._loaded.server.roots, *self._sources)

    @property
    def load_problems(self) -> tuple[Problem, ...]:
        """Files that did not load, and kinds defined twice. Neither gives a kind."""
        return self._loaded.server.problems

    @property
    def fingerprints(self) -> dict[str, str]:
        """Engines with equal ones make equal plans. They do not depend on where the files lie."""
        return {
            "version": version("driftmend"),
            "stacks": self._loaded.server.fingerprint,
            "policies": self._loaded.server.packs.fingerprint,
        }

    @property
    def code(self) -> CodeDigests | None:
        """With an equal one, the same request gets the same answer in any process."""
        return self._loaded.server.code

    @property
    def policy_packs(self) -> tuple[PolicyPack, ...]:
        return self._loaded.server.packs.packs

    async def validate(self, manifests: Sequence[Json]) -> list[Faults]:
        """The faults of each manifest. One of a kind that no stack defines has none."""
        ours = [n for n, each in enumerate(manifests) if Type.of(each).group_kind in self.kinds]
        faults: list[Faults] = [[] for _ in manifests]
        for start in range(0, len(ours), _BATCH):
            batch = ours[start : start + _BATCH]
            found = await self._validate([manifests[n] for n in batch])
            for n, its_faults in zip(batch, found, strict=True):
                faults[n] = its_faults
        return faults

    async def render(
        self,
        owner: Json,
        children: Mapping[Key, Live],
        memo: Memo | None = None,
        scopes: Mapping[str, bool | None] | None = None,
    ) -> Render:
        """The owner's children. With a memo, the very same until something that it read changes.

        Among `children` is whatever else it may read. `scopes` says which types are namespaced.
        """
        key, inputs, loaded = Key.of(owner), _inputs(owner), self._loaded
        fingerprint = _digest([inputs, scopes, loaded.number])
        memo = memo or Memo()
        known = memo.rendered
        if (
            known
            and known.inputs == fingerprint
            and time.monotonic() < known.expires
            and all(reading.holds(children) for reading in known.readings)
        ):
            return known.render
        if key.group_kind not in self.kinds:
            message = f"no loaded stack defines {Type.of(owner)}"
            return Render(problems=(Problem(Reason.RENDER_FAILED, message),))

        readings: list[_Reading] = []

        def answer(question: list[Any]) -> list[Any]:
            child, path = Key(*question[0]), tuple(question[1])
            live = children.get(child)
            observed = _observe(live, path)
            readings.append(_Reading.of(child, path, live, observed))
            return observed

        expires = math.inf
        try:
            inputs["metadata"]["uid"] = owner["metadata"].get("uid")  # no memo outlasts a uid
            request = {"op": "render", "owner": inputs, "scopes": scopes or {}}
            with loaded.in_use():
                render = unpack_render(await loaded.pool.request(request, key.ref, answer))
        except Lost as lost:
            death = self._examine(lost, owner)
            render = Render(problems=(death.problem,))
            # The machine may be to blame, so try again; but a hang is too dear to repeat at once.
            expires = time.monotonic() + (3 * self._timeout if death.timed_out else 0)
        memo.rendered = _Remembered(fingerprint, tuple(readings), render, expires)
        return render

    async def check(
        self, intents: Sequence[Intent], memo: Memo | None = None
    ) -> tuple[Violation, ...]:
        """What the policies say about all of one owner's children, ordered by child.

        A desired object with unknowns is not checked by itself yet.
        """
        memo = memo or Memo()
        ours = tuple(intent for intent in intents if not intent.is_internal)
        with self._loaded.in_use() as loaded:
            memo.checked = await loaded.checker.check(ours, memo.checked)
        return memo.checked.violations

    async def _validate(self, manifests: list[Json]) -> list[Faults]:
        try:
            with self._loaded.in_use() as loaded:
                request = {"op": "validate", "manifests": manifests}
                found = await loaded.pool.request(request, "validate")
        except Lost as lost:
            if len(manifests) == 1:
                return [[((), str(self._examine(lost, manifests[0]).problem))]]
            singly = await asyncio.gather(*(self._validate([each]) for each in manifests))
            return [faults for (faults,) in singly]
        return [[(tuple(path), message) for path, message in faults] for faults in found]

    def _examine(self, lost: Lost, manifest: Json) -> Death:
        kind = self.kinds.get(Type.of(manifest).group_kind)  # a reload may have removed it
        origin = kind.origin if kind else Origin(manifest["kind"])
        return examine(lost, self._loaded.server.roots, origin, self._timeout)


def _distinct(*folders: pathlib.Path) -> tuple[pathlib.Path, ...]:
    return tuple(dict.fromkeys(folder.resolve() for folder in folders))


def _inputs(owner: Json) -> Json:
    """All that a program can see of its owner."""
    metadata = owner["metadata"]
    seen = ("name", "namespace", "labels", "annotations")
    inputs: Json = {
        field: owner[field] for field in ("apiVersion", "kind", "spec") if field in owner
    }
    inputs["metadata"] = {field: metadata[field] for field in seen if metadata.get(field)}
    return inputs


def _digest(value: object) -> bytes:
    return blake2b(canonical(value), digest_size=16).digest()


def _observe(live: Live | None, path: Path) -> list[Any]:
    """A `Seen`, or `[]` if there is none. Only the last step of the path may be absent."""
    if live is None:
        return []
    manifest = live.manifest
    parent = dig(manifest, *path[:-1])
    value = dig(parent, path[-1])
    if parent is None or (value is None and path == ("status",)):
        return []
    is_secret = overlaps(path, secret_paths(manifest))
    return list(Seen(value, path[0] == "status" and not live.health.ready, is_secret))


def _version(live: Live | None) -> tuple[str, str, bool] | None:
    return None if live is None else (live.uid, live.resource_version, live.health.ready)
