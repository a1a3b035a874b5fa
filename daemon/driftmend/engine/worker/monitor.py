"""Our resource monitor: takes the resources of one render, and answers for their outputs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, NoReturn

import orjson

from driftmend.core.objects.identity import Key, Type
from driftmend.core.objects.paths import Path, dig
from driftmend.core.problems import DriftmendError, Origin, Problem, Reason
from driftmend.core.render.intent import Intent, Render, canonical
from driftmend.core.render.kind import Kind
from driftmend.core.render.secrets import HIDDEN
from driftmend.engine.worker.blame import Blame, one_line
from driftmend.engine.worker.child import Child, Values, overlaps, overlay
from driftmend.engine.worker.transcript import Transcript

_IDENTITY: list[Path] = [
    ("apiVersion",),
    ("kind",),
    ("metadata", "name"),
    ("metadata", "namespace"),
]


class Answer(NamedTuple):
    value: Any
    known: bool
    secret: bool


@dataclass(eq=False, repr=False)
class Monitor:
    owner: Key
    _kind: Kind
    _blame: Blame
    transcript: Transcript
    _ask: Callable[[object], list[Any]]
    _children: list[Child] = field(default_factory=list)
    _named: dict[Key, Child] = field(default_factory=dict)
    _exports: Values = field(default_factory=Values)
    _problems: list[Problem] = field(default_factory=list)
    _partial: bool = False

    def here(self) -> Origin:
        return self._blame.caller() or self._kind.origin

    def refuse(self, message: str, origin: Origin | None = None) -> NoReturn:
        """Stops the program. The render fails even if the program catches the exception."""
        self._problems.append(Problem(Reason.UNSUPPORTED_RESOURCE, message, origin or self.here()))
        raise DriftmendError(message)

    def fail(self, error: BaseException, origin: Origin, *, withhold: bool) -> None:
        """Notes the first exception. `origin` stands in where its traceback has no user's line."""
        if not self._problems:
            problem = self._blame.problem(error, origin, self.transcript.mask)
            withheld = f"{type(error).__name__} on a secret value, so its message is withheld"
            self._problems.append(replace(problem, message=withheld) if withhold else problem)

    def log(self, level: str, text: str) -> None:
        self.transcript.log(level, text)
        if level == "error":
            self._problems.append(Problem(Reason.RENDER_FAILED, text, self.here()))

    def add(self, child: Child) -> None:
        """Keeps the child's place in the program's order; its inputs may resolve much later."""
        self._children.append(child)

    def register(self, child: Child, name: str, values: Values) -> None:
        child.values = values
        manifest = values.data
        if not overlaps(("apiVersion",), values.unknown) and ("kind",) not in values.unknown:
            self._check_declared(Type.of(manifest), child.origin)
        is_unnamed = any(overlaps(path, values.unknown) for path in _IDENTITY)
        if is_unnamed or any(need.key is None for need in child.needs):
            self._partial = True
            return
        key = self._key_of(child, name)
        if (first := self._named.setdefault(key, child)) is not child:
            self.refuse(f"{key} is made twice, here and at {first.origin}", child.origin)
        child.key = key

    def _key_of(self, child: Child, name: str) -> Key:
        """Fills in the name and the namespace, and refuses those that a child may not have."""
        manifest, secret = child.values.data, child.values.secret
        metadata = manifest.setdefault("metadata", {})
        what = f"{manifest['kind']} {name!r}"
        if not isinstance(metadata, dict) or not isinstance(metadata.get("name", ""), str):
            self.refuse(f"{what}: metadata must be a map, and its name a string", child.origin)
        if "generateName" in metadata:
            self.refuse(f"{what}: generateName is not supported; give it a name", child.origin)
        if any(dig(manifest, *path) and overlaps(path, secret) for path in _IDENTITY):
            self.refuse(f"{what}: a name or namespace cannot be secret", child.origin)
        metadata["name"] = metadata.get("name") or name
        metadata["namespace"] = metadata.get("namespace") or self.owner.namespace
        key = Key.of(manifest)
        if key.name in (".", "..") or "/" in key.name or "%" in key.name:
            message = f'{key.kind} {key.name!r}: a name cannot be "." or "..", or hold "/" or "%"'
            self.refuse(message, child.origin)
        if key.namespace != self.owner.namespace:
            message = f"{key} is outside its owner's namespace, {self.owner.namespace}"
            self.refuse(f"{message}; leave metadata.namespace out", child.origin)
        return key

    def read(self, child: Child, path: Path, *, flat: bool, optional: bool) -> Answer:
        """An output. The server adds nothing to a `flat` one; an `optional` one may be None."""
        secret = child.is_secret(path)
        if child.key is not None and not overlaps(path, child.values.unknown):
            given = dig(child.values.data, *path)
            if given is not None and (flat or not isinstance(given, dict | list)):
                return Answer(given, True, secret)
            for live in self._ask([tuple(child.key), path]):
                if live is not None or (optional and given is None):
                    return Answer(overlay(live, given), True, secret)
        self._partial = True
        return Answer(None, False, secret)

    def export(self, values: Values) -> None:
        self._exports = values

    def result(self) -> Render:
        """May raise as the program may; a second call then gives the problems."""
        if self._problems:
            mask = self.transcript.mask
            problems = (replace(p, message=one_line(mask(p.message))) for p in self._problems[:10])
            return Render(problems=tuple(dict.fromkeys(problems)))
        intents = tuple(self._intents())
        partial = self._partial or any(intent.unknown for intent in intents)
        return Render(intents, partial=partial, exports=self._shown_exports())

    def _intents(self) -> Iterator[Intent]:
        for child in self._children:
            try:
                if child.key is not None:
                    yield child.intent()
            except DriftmendError as error:
                self.refuse(f"{child.key}: {error}", child.origin)
            except (TypeError, AttributeError) as error:
                self.fail(error, child.origin, withhold=False)
                raise

    def _check_declared(self, child: Type, origin: Origin) -> None:
        if child in self._kind.children:
            return
        message = f"{child} is not among the children of {self.owner.kind}"
        for declared in self._kind.children:
            if declared.group_kind == child.group_kind:
                self.refuse(f'{message}; change "{declared}" to "{child}" in @stack', origin)
        self.refuse(f'{message}; add "{child}" to children=[...] in @stack', origin)

    def _shown_exports(self) -> dict[str, Any]:
        exports = self._exports
        for path in reversed(exports.secret):
            dig(exports.data, *path[:-1])[path[-1]] = HIDDEN
        for path in exports.unknown:
            # A list without one of its items would mislead, so it is left out whole.
            end = next((n for n, part in enumerate(path) if isinstance(part, int)), len(path))
            if isinstance(parent := dig(exports.data, *path[: end - 1]), dict):
                parent.pop(path[end - 1], None)
        # What cannot be sent must fail here, as the stack's fault.
        return dict(orjson.loads(canonical(exports.data)))
