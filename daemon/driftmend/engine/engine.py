"""The daemon's view of users' code: kinds, the children that they render, and policies."""

import asyncio
import math
import pathlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from importlib.metadata import version
from typing import Any, NamedTuple, Self

from driftmend.core.objects.identity import GroupKind, Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.paths import Path, dig
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Intent, Render, canonical
from driftmend.core.render.kind import Kind
from driftmend.core.render.policy import Violation
from driftmend.engine.channel import Lost
from driftmend.engine.checker import Checked, Checker
from driftmend.engine.crash_report import Death, examine
from driftmend.engine.fork_server import ForkServer
from driftmend.engine.pool import Pool
from driftmend.engine.protocol import PolicyPack, unpack_render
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
        """The bundled folder and the given ones. Installed packages come on top of these."""
        packs = _distinct(bundled("policies"), *policy_folders)
        self._timeout = timeout
        limits = {"timeout": timeout, "load_timeout": load_timeout, "memory": memory}
        self._fork_server = ForkServer(self.stack_folders, packs, policy_config, limits)
        self._pool = Pool(self._fork_server, timeout)
        self._checker = Checker(self._fork_server, self._pool, timeout)

    async def __aenter__(self) -> Self:
        await self._fork_server.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._pool.close()
        await self._fork_server.stop()

    @property
    def kinds(self) -> Mapping[GroupKind, Kind]:
        return self._fork_server.kinds

    @property
    def load_problems(self) -> tuple[Problem, ...]:
        """Files that did not load, and kinds defined twice. Neither gives a kind."""
        return self._fork_server.problems

    @property
    def fingerprints(self) -> dict[str, str]:
        """Engines with equal ones make equal plans. They do not depend on where the files lie."""
        return {
            "version": version("driftmend"),
            "stacks": self._fork_server.fingerprint,
            "policies": self._fork_server.packs.fingerprint,
        }

    @property
    def policy_packs(self) -> tuple[PolicyPack, ...]:
        return self._fork_server.packs.packs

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
        self, owner: Json, children: Mapping[Key, Live], memo: Memo | None = None
    ) -> Render:
        """The owner's children. With a memo, the very same until something that it read changes."""
        key, inputs = Key.of(owner), _inputs(owner)
        fingerprint = _digest(inputs)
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
            request = {"op": "render", "owner": inputs}
            render = unpack_render(await self._pool.request(request, key.ref, answer))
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

        An intent with unknowns is not checked by itself yet.
        """
        memo = memo or Memo()
        memo.checked = await self._checker.check(tuple(intents), memo.checked)
        return memo.checked.violations

    async def _validate(self, manifests: list[Json]) -> list[Faults]:
        try:
            found = await self._pool.request({"op": "validate", "manifests": manifests}, "validate")
        except Lost as lost:
            if len(manifests) == 1:
                return [[((), str(self._examine(lost, manifests[0]).problem))]]
            singly = await asyncio.gather(*(self._validate([each]) for each in manifests))
            return [faults for (faults,) in singly]
        return [[(tuple(path), message) for path, message in faults] for faults in found]

    def _examine(self, lost: Lost, manifest: Json) -> Death:
        kind = self.kinds[Type.of(manifest).group_kind]
        return examine(lost, self._fork_server.roots, kind.origin, self._timeout)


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
    """`[value]`, or `[]` if it is withheld. Only the last step of the path may be absent."""
    if live is None or (path[0] == "status" and not live.health.ready):
        return []
    parent = dig(live.manifest, *path[:-1])
    value = dig(parent, path[-1])
    return [] if parent is None or (value is None and path == ("status",)) else [value]


def _version(live: Live | None) -> tuple[str, str, bool] | None:
    return None if live is None else (live.uid, live.resource_version, live.health.ready)
