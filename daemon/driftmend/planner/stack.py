"""From a stack's resource to desired objects that are ready to be applied.

A program sees its live children, and a few objects beside them: what it reads, the Secret of its
generated values, and Jobs that their TTL has removed. Only a render says which those are, so it is
repeated until it asks for nothing new. Usually the memo has the answer.
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from driftmend.core.diff.rejection import about
from driftmend.core.objects.annotations import DEEPEST
from driftmend.core.objects.identity import SECRET, Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import reference_to
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.plan.ttl_jobs import as_it_ended, job_hash
from driftmend.core.problems import Origin, Problem, Reason
from driftmend.core.render.generated import doubt_about, store_of, with_store
from driftmend.core.render.intent import Intent, Render
from driftmend.core.render.kind import Kind
from driftmend.core.render.normalize import FieldError
from driftmend.core.render.scope import is_built_in
from driftmend.core.render.secrets import LAST_APPLIED, is_within, secret_values
from driftmend.core.render.unstable import instability, rewrites
from driftmend.engine.engine import Engine, Memo
from driftmend.kube.discovery import Discovery
from driftmend.kube.errors import ApiError
from driftmend.planner.render import finished, is_namespaced
from driftmend.programs.bundled import bundled

_BUNDLED = f"{bundled('stacks')}/"
_REWRITES = 2
"""From so many on, with the owner unchanged, a render is checked against a second one."""

Lookup = Callable[[Type, Key, Live | None, bool], Awaitable[Live | None]]
"""Takes an object's type and key, the last answer, and whether changes to it are to be watched."""


class _Finished(NamedTuple):
    made: Render
    inputs: object
    identity: object
    render: Render


@dataclass(slots=True)
class StackMemo(Memo):
    finished: _Finished | None = None
    beside: dict[Key, Live] = field(default_factory=dict)
    """What the last render saw beside the children."""
    ended_jobs: dict[str, Json] = field(default_factory=dict)
    """From the watch, as a short TTL can remove a Job before any plan has seen it end."""
    store: Live | None = None
    """The Secret of generated values as it was last seen, to restore it if it is deleted."""
    rewrites: int = 0


class StackRenderer:
    """With a memo, it returns the very same render while its cause is unchanged."""

    def __init__(
        self, engine: Engine, discovery: Discovery | None = None, lookup: Lookup | None = None
    ) -> None:
        """Without a `lookup`, a program can read only what is passed among the children."""
        self._engine = engine
        self._discovery = discovery
        self._lookup = lookup

    async def render(
        self,
        owner: Owner,
        children: Mapping[Key, Live],
        memo: StackMemo | None = None,
        *,
        can_remember: bool = True,
    ) -> Render:
        """Without `can_remember`, its CRD is too old to have `status.remembered`."""
        memo = memo or StackMemo()
        made = await self.made(owner, children, memo)
        if made.problems:
            return made
        kind, last = self._engine.kinds.get(owner.key.group_kind), memo.finished
        store, versions = store_of(owner.key), _reference_versions(kind, children)
        memo.store = children.get(store) or memo.beside.get(store) or memo.store
        is_missing = bool(made.report.generated) and memo.store is None
        doubt = doubt_about(owner, can_remember) if is_missing else None
        identity = (owner.uid, owner.shard, memo.store and memo.store.body, doubt, versions)
        if last and last.made is made and last.identity == identity:
            return last.render
        inputs = memo.rendered and memo.rendered.inputs
        if not last or last.inputs != inputs:
            memo.rewrites = 0
        unstable = await self._instability(owner, made, children, memo, inputs)
        whole = replace(made, refusals=(doubt,)) if doubt else with_store(owner, made, memo.store)
        ready = await self._finished(owner, whole, versions)
        if problems := tuple(filter(None, [unstable, *ready.problems])):
            ready = Render(problems=problems, report=made.report)
        if found := {key: live.body for key, live in memo.beside.items()}:
            ready = replace(ready, report=replace(ready.report, found=found))
        memo.finished = _Finished(made, inputs, identity, ready)
        return ready

    async def made(self, owner: Owner, children: Mapping[Key, Live], memo: StackMemo) -> Render:
        """What the program makes, before it has our labels and annotations."""
        kind, beside = self._engine.kinds.get(owner.key.group_kind), memo.beside
        manifest, scopes = _as_stacks_see_it(owner.manifest), await self._scopes(kind)
        current: dict[Key, object] = {}  # what has been looked up, and for which type or Job
        while True:
            made = await self._engine.render(manifest, {**beside, **children}, memo, scopes)
            wanted = {key: its for key, its in _wanted(owner, made, kind) if key not in children}
            stamps = {
                k: job_hash(its) if isinstance(its, Intent) else its for k, its in wanted.items()
            }
            due = [key for key in wanted if current.get(key) != stamps[key]]
            unwanted = set() if made.problems else beside.keys() - wanted.keys() - current.keys()
            if not unwanted and not due:
                return made
            for key in unwanted:
                del beside[key]
            for key in due:
                try:
                    found = await self._find(owner, key, wanted[key], memo)
                except ApiError as error:
                    problem = Problem(Reason.APPLY_FAILED, f"cannot read {key}: {error}")
                    return Render(problems=(problem,), report=made.report)
                beside.pop(key, None)
                beside.update({key: found} if found else {})
            current |= stamps

    async def foreseen(self, owner: Owner, children: dict[Key, Live]) -> Render:
        """The render once its generated values are stored. Their Secret is put into `children`."""
        store = store_of(owner.key)
        for _ in range(DEEPEST):  # one value may be an input of the next
            render = await self.render(owner, children)
            stored = dig_as(dict, children[store].manifest, "data") if store in children else {}
            if (
                render.report.generated.keys() <= stored.keys()
                or render.problems
                or render.refusals
            ):
                break
            children[store] = Live(render.intents[0].manifest)
        return render

    async def _find(
        self, owner: Owner, key: Key, its: Type | Intent, memo: StackMemo
    ) -> Live | None:
        if isinstance(its, Intent):
            return as_it_ended(owner, its, memo.ended_jobs)
        if self._lookup is None:
            return None
        return await self._lookup(its, key, memo.beside.get(key), key != store_of(owner.key))

    async def _scopes(self, kind: Kind | None) -> dict[str, bool | None]:
        """A namespaced kind's children are all in its namespace, so theirs do not matter."""
        types = (*kind.reads, *(() if kind.namespaced else kind.children)) if kind else ()
        return {str(each): await self._is_namespaced(each) for each in types}

    async def _is_namespaced(self, kind: Type) -> bool | None:
        found = await is_namespaced(kind, self._engine, self._discovery)
        return True if found is None and is_built_in(kind.group_kind) else found

    async def _instability(
        self,
        owner: Owner,
        made: Render,
        children: Mapping[Key, Live],
        memo: StackMemo,
        inputs: object,
    ) -> Problem | None:
        """A program that reads back its own random value would render and write for ever."""
        last = memo.finished
        if last is None or last.inputs != inputs or not rewrites(last.made, made):
            return None
        memo.rewrites += 1
        if memo.rewrites < _REWRITES:
            return None
        again = StackMemo(beside=dict(memo.beside), ended_jobs=memo.ended_jobs)
        return instability(made, await self.made(owner, children, again), children)

    async def _finished(self, owner: Owner, made: Render, versions: Mapping[Key, str]) -> Render:
        kind, secrets = self._engine.kinds.get(owner.key.group_kind), secret_values(owner.manifest)
        usual = kind.type.api_version if kind else owner.type.api_version
        intents, problems = [], []
        for intent in map(_placeless, made.intents):
            if owner.key.namespace and await self._is_namespaced(intent.type) is False:
                message = 'it is cluster-scoped, so its stack needs scope="Cluster"'
                problems.append(about(intent, Reason.UNSUPPORTED_RESOURCE, message))
            version = {"apiVersion": versions.get(intent.key, usual)}
            reference = reference_to(owner.manifest) | version if owner.uid else None
            try:
                intents.append(finished(intent, owner.key, reference, secrets, owner.shard))
            except FieldError as error:
                problems.append(about(intent, Reason.RENDER_FAILED, str(error)))
        return replace(made, intents=tuple(intents), problems=tuple(problems))


def too_deep(depth: int) -> Render | None:
    message = f"resources are nested more than {DEEPEST} deep; does a stack create its own kind?"
    return Render(problems=(Problem(Reason.RENDER_FAILED, message),)) if depth > DEEPEST else None


def _wanted(owner: Owner, made: Render, kind: Kind | None) -> list[tuple[Key, Type | Intent]]:
    """What the program may see beside its children, each with its type, or a Job's Intent."""
    types = {each.group_kind: each for each in kind.reads} if kind else {}
    return [
        *((key, types[key.group_kind]) for key in made.report.reads if key.group_kind in types),
        *([(store_of(owner.key), SECRET)] if made.report.generated else []),
        *((intent.key, intent) for intent in made.intents if job_hash(intent)),
    ]


def may_have_more_secrets(render: Render, kind: Kind) -> bool:
    """Whether the spec may feed a secret that this render does not show yet."""
    if any(is_within(path, each.secret) for each in render.intents for path in each.unknown):
        return True
    return bool(render.report.awaits) and SECRET in kind.children


def _reference_versions(kind: Kind | None, children: Mapping[Key, Live]) -> dict[Key, str]:
    """A child's ownerReference keeps an older version of the kind for as long as that is served."""
    older = kind.api_versions[1:] if kind else ()
    return {
        key: reference["apiVersion"]
        for key, live in (children.items() if older else ())
        for reference in dig_as(list, live.manifest, "metadata", "ownerReferences")
        if dig(reference, "controller") and reference["apiVersion"] in older
    }


def _placeless(intent: Intent) -> Intent:
    """Where a bundled stack lies differs from laptop to pod, and must not change a status."""
    origin = intent.origin
    if origin is None or not origin.file.startswith(_BUNDLED):
        return intent
    return replace(
        intent, origin=Origin(f"stacks/{origin.file.removeprefix(_BUNDLED)}", origin.line)
    )


def _as_stacks_see_it(owner: Json) -> Json:
    """Without our labels and annotations, or a stack that copies them would restart its pods."""
    metadata = dict(owner["metadata"])
    for section in ("labels", "annotations"):
        metadata[section] = {
            name: value
            for name, value in (metadata.get(section) or {}).items()
            if not name.startswith("driftmend.dev/") and name != LAST_APPLIED
        }
    return owner | {"metadata": metadata}
