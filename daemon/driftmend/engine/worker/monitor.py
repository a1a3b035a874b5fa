"""Our resource monitor: takes the resources of one render, and answers for their outputs."""

import base64
import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, NamedTuple, NoReturn

from driftmend.core.diff.ignore import carry
from driftmend.core.objects.identity import SECRET, Json, Key, Type
from driftmend.core.objects.paths import Path, dig, overlaps
from driftmend.core.problems import DriftmendError, Origin, Problem, Reason
from driftmend.core.render.generated import entry_of, store_of
from driftmend.core.render.intent import Intent, Render
from driftmend.core.render.report import Awaited, Report
from driftmend.core.render.secrets import from_base64
from driftmend.engine.protocol import Seen
from driftmend.engine.worker.blame import Blame, one_line
from driftmend.engine.worker.child import (
    Child,
    Generated,
    Read,
    Subject,
    Values,
    overlay,
)
from driftmend.engine.worker.generators import recipe_for
from driftmend.engine.worker.placement import MisplacedError, Placement
from driftmend.engine.worker.report import Reported, shown
from driftmend.engine.worker.transcript import Transcript

ID: Path = ("@id",)
_IDENTITY: list[Path] = [
    ("apiVersion",),
    ("kind",),
    ("metadata", "name"),
    ("metadata", "namespace"),
]


class Answer(NamedTuple):
    value: Any
    known: bool = True
    secret: bool = False
    awaits: frozenset[Awaited] = frozenset()


@dataclass(eq=False, repr=False)
class Monitor:
    placement: Placement
    blame: Blame
    transcript: Transcript
    _ask: Callable[[object], list[Any]]
    sees_unhealthy: bool = False
    """It gives out the status of a child that is not healthy. No child may be made from that."""
    has_withheld: bool = False
    reported: Reported = field(default_factory=Reported)
    _children: list[Child] = field(default_factory=list)
    _named: dict[Key, Child] = field(default_factory=dict)
    _reads: dict[Key, bool] = field(default_factory=dict)
    """Whether each exists."""
    _generators: dict[str, Generated] = field(default_factory=dict)
    _fresh: dict[str, str] = field(default_factory=dict)
    _unknown: set[Awaited] = field(default_factory=set)
    _problems: list[Problem] = field(default_factory=list)
    _partial: bool = False

    def here(self) -> Origin:
        return self.blame.caller() or self.placement.kind.origin

    def refuse(self, message: str, origin: Origin | None = None) -> NoReturn:
        self.stop(Problem(Reason.UNSUPPORTED_RESOURCE, message, origin or self.here()))

    def stop(self, problem: Problem) -> NoReturn:
        """Stops the program. The render fails even if the program catches the exception."""
        self._problems.append(problem)
        raise DriftmendError(problem.message)

    def fail(self, error: BaseException, origin: Origin, *, withhold: bool) -> None:
        """Notes the first exception. `origin` stands in where its traceback has no user's line."""
        if not self._problems:
            problem = self.blame.problem(error, origin, self.transcript.mask)
            if withhold:
                message = f"{type(error).__name__} on a secret value, so its message is withheld"
                problem = replace(problem, message=message)
            self._problems.append(problem)
            self.transcript.trace(error, problem.message)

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
        with self._refusing(child.origin):
            if not overlaps(("apiVersion",), values.unknown) and ("kind",) not in values.unknown:
                self.placement.check_declared(Type.of(manifest), "children")
            is_unnamed = any(overlaps(path, values.unknown) for path in _IDENTITY)
            if is_unnamed or any(need.key is None for need in child.siblings):
                self._partial = True
                return
            _check_metadata(values, f"{manifest['kind']} {name!r}")
            key = self.placement.place(manifest, name)
        if (first := self._named.setdefault(key, child)) is not child:
            self.refuse(f"{key} is declared twice, here and at {first.origin}", child.origin)
        child.key = key

    def register_read(self, read: Read, address: Values) -> None:
        read.awaits = address.awaits
        with self._refusing(read.origin):
            self.placement.check_declared(read.type, "reads")
            if address.secret:
                raise MisplacedError("the name of an object cannot be secret")
            if address.unknown:
                return
            key = self.placement.to_read(read.type, address.data.get("id"))
        self._reads[key] = self._seen(key, ("kind",)) is not None
        if self._reads[key]:
            read.key = key
        else:
            read.awaits = {Awaited(key)}

    def register_generated(self, value: Generated, token: str, name: str, inputs: Values) -> None:
        if (first := self._generators.setdefault(name, value)) is not value:
            self.refuse(f"{name!r} is generated twice, here and at {first.origin}", value.origin)
        if SECRET not in self.placement.kind.children:
            advice = f'add "{SECRET}" to children=[...] in @stack'
            self.refuse(f"generated values are kept in a Secret; {advice}", value.origin)
        value.inputs, value.awaits = inputs, inputs.awaits
        if inputs.unknown:
            return
        try:
            recipe = recipe_for(token, inputs.data)
        except ValueError as error:
            what = f"{token.rpartition(':')[2]} {name!r}"
            self.stop(Problem(Reason.RENDER_FAILED, f"{what}: {error}", value.origin))
        store, entry = store_of(self.placement.owner), entry_of(name, recipe.inputs)
        self._fresh[entry] = base64.b64encode(recipe.make()).decode()
        if (seen := self._seen(store, ("data", entry))) and seen.value:
            value.outputs = (
                recipe.inputs | inputs.data | recipe.outputs(base64.b64decode(seen.value))
            )
        else:
            value.awaits = {Awaited(store, ("data", entry))}

    def read(self, subject: Subject, path: Path, *, flat: bool, optional: bool) -> Answer:
        """An output. The server adds nothing to a `flat` one; an `optional` one may be None."""
        if isinstance(subject, Generated):
            return self._of_generated(subject, path)
        if subject.key is None:
            return Answer(None, False, False, frozenset(subject.awaits))
        if path == ID:
            return Answer("/".join(filter(None, subject.key[2:])))
        if isinstance(subject, Child):
            return self._of_child(subject, subject.key, path, flat, optional)
        seen = self._seen(subject.key, path)
        if seen and (seen.value is not None or optional):
            return Answer(seen.value, True, seen.is_secret or path[0] in subject.secret_outputs)
        return Answer(None, False, False, frozenset([Awaited(subject.key, path)]))

    def note_unknown(self, awaits: frozenset[Awaited]) -> None:
        """The program goes on without a value, from which it might have made more children."""
        self._partial = True
        self._unknown |= awaits

    def result(self, reported: Reported | None = None) -> Render:
        """May raise as the program may; a second call then gives the problems.

        `reported` is that of a run which saw the status of unhealthy children too.
        """
        reads = tuple(self._reads)
        if self._problems:
            mask = self.transcript.mask
            problems = (replace(p, message=one_line(mask(p.message))) for p in self._problems[:10])
            return Render(problems=tuple(dict.fromkeys(problems)), report=Report(reads=reads))
        intents, final = tuple(self._intents()), reported or self.reported
        missing = {Awaited(key) for key, exists in self._reads.items() if not exists}
        awaits = self._unknown - self.reported.awaits - self.reported.exports.awaits
        awaits.update(missing, final.exports.awaits, *(c.awaits for c in self._children))
        report = Report(
            status=final.status,
            conditions=tuple(filter(None, final.conditions.values())),
            faults=tuple(self._fault(text) for text in sorted(final.faults)[:10]),
            awaits=tuple(sorted(awaits, key=str)),
            unknown=tuple(sorted(self._unknown | missing, key=str)),
            reads=reads,
            generated=self._fresh,
            keeps_generated=any(value.keep for value in self._generators.values()),
        )
        partial = self._partial or bool(missing) or any(intent.unknown for intent in intents)
        return Render(intents, partial=partial, exports=shown(final.exports), report=report)

    def _fault(self, text: str) -> Problem:
        message = one_line(self.transcript.mask(text))
        return Problem(Reason.RENDER_FAILED, message, self.placement.kind.origin)

    def _of_child(self, child: Child, key: Key, path: Path, flat: bool, optional: bool) -> Answer:
        secret = child.is_secret(path)
        if overlaps(path, child.values.unknown):
            return Answer(None, False, secret, frozenset(child.awaits))
        given = dig(self._as_stored(child, key, path), *path)
        if given is not None and (flat or not isinstance(given, dict | list)):
            return Answer(given, True, secret)
        child.was_asked = True
        seen = self._seen(key, path)
        if seen and seen.is_of_unhealthy and not self.sees_unhealthy:
            self.has_withheld = True
        elif seen and (seen.value is not None or (optional and given is None)):
            return Answer(overlay(seen.value, given), True, secret)
        return Answer(None, False, secret, frozenset([Awaited(key, path)]))

    def _as_stored(self, child: Child, key: Key, path: Path) -> Json:
        """The inputs, but with the live value of each ignored field that bears on `path`."""
        is_text = key.group_kind == SECRET.group_kind and path[0] == "stringData"
        manifest, asked = child.values.data, ("data", *path[1:]) if is_text else path
        with self._refusing(child.origin):
            selectors = child.ignored()
        for selector in selectors:
            names: Any = tuple(takewhile(lambda part: isinstance(part, str), selector))
            if names and overlaps(asked, [names]) and (seen := self._seen(key, names)):
                live = _as_text(seen.value) if is_text else seen.value
                for name in reversed((path[0], *names[1:])):
                    live = {name: live}
                manifest, child.was_asked = copy.deepcopy(manifest), True
                carry(manifest, live, (path[0], *selector[1:]))
        return manifest

    def _of_generated(self, value: Generated, path: Path) -> Answer:
        if path == ("bcryptHash",):
            advice = "hash the result where it is used"
            self.refuse(f"the output bcrypt_hash is not supported; {advice}", value.origin)
        path = ("id",) if path == ID else path
        secret = path[0] in value.secret_outputs or overlaps(path, value.inputs.secret)
        if value.outputs is None:
            return Answer(None, False, secret, frozenset(value.awaits))
        return Answer(dig(value.outputs, *path), True, secret)

    def _seen(self, key: Key, path: Path) -> Seen | None:
        found = self._ask([tuple(key), path])
        return Seen(*found) if found else None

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

    @contextmanager
    def _refusing(self, origin: Origin) -> Iterator[None]:
        try:
            yield
        except (MisplacedError, DriftmendError) as error:
            self.refuse(str(error), origin)


def _check_metadata(values: Values, what: str) -> None:
    metadata = values.data.setdefault("metadata", {})
    names = (dig(metadata, field) or "" for field in ("name", "namespace"))
    if not isinstance(metadata, dict) or not all(isinstance(name, str) for name in names):
        raise MisplacedError(f"{what}: metadata must be a map, and its name a string")
    if "generateName" in metadata:
        raise MisplacedError(f"{what}: generateName is not supported; give it a name")
    if any(dig(values.data, *path) and overlaps(path, values.secret) for path in _IDENTITY):
        raise MisplacedError(f"{what}: a name or namespace cannot be secret")


def _as_text(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: from_base64(value) for name, value in data.items()}
    return data and from_base64(data)
