"""From files to intents that are ready to be applied."""

from dataclasses import replace

from driftmend.core.diff.ignore import calls_for_replacement, ignored
from driftmend.core.diff.options import check_options
from driftmend.core.diff.pull_secrets import record_pull_secrets
from driftmend.core.diff.rejection import about
from driftmend.core.objects.identity import SECRET, Json, Key, Type
from driftmend.core.objects.ownership import mark
from driftmend.core.objects.paths import Path, dig
from driftmend.core.objects.shard import pass_down
from driftmend.core.problems import Reason
from driftmend.core.render.hooks import Occasion
from driftmend.core.render.intent import Document, Intent, Render, canonical
from driftmend.core.render.keyed_lists import declared_shapes
from driftmend.core.render.normalize import FieldError, normalize, refuse_repeats
from driftmend.core.render.scope import BUILT_IN_SCOPES, declared_scopes, duplicates, placed
from driftmend.core.render.secrets import (
    paths_holding,
    record_secret_paths,
)
from driftmend.core.render.spelling import kind_meant
from driftmend.core.render.staging import staged
from driftmend.engine.engine import Engine
from driftmend.kube.discovery import Discovery
from driftmend.kube.errors import ApiError
from driftmend.source.contents import Contents

FileMemo = dict[tuple[int, str, str | None], tuple[Document, Intent]]
"""The intents of the files last read. A file that has not changed gives the very same Documents."""


class Renderer:
    """With a memo, it returns the very same intent while its cause is unchanged."""

    def __init__(self, engine: Engine, discovery: Discovery | None) -> None:
        self._engine = engine
        self._discovery = discovery

    async def from_files(
        self,
        owner: Key | None,
        contents: Contents,
        namespace: str,
        shard: str | None = None,
        memo: FileMemo | None = None,
        occasion: Occasion | None = None,
    ) -> Render:
        """`namespace` is for objects that name none. Without an owner, nothing is marked."""
        declared = declared_scopes(contents.documents)
        types = {Type.of(document.manifest) for document in contents.documents}
        scopes = {
            each: declared[each.group_kind]
            if each.group_kind in declared
            else await is_namespaced(each, self._engine, self._discovery)
            for each in types
        }
        defined = [*declared, *self._engine.kinds]
        meant = {
            each: kind_meant(each.group_kind, defined) for each in types if scopes[each] is None
        }
        shapes = declared_shapes((document.manifest for document in contents.documents), types)
        known: FileMemo = {} if memo is None else memo
        made: FileMemo = {}
        problems = list(contents.problems)
        for document in contents.documents:
            namespaced = scopes[Type.of(document.manifest)] is not False
            # Each entry holds on to its document, so that the id cannot come to mean another.
            slot = (id(document), namespace if namespaced else "", shard)
            try:
                if kind := meant.get(Type.of(document.manifest)):
                    raise FieldError(("kind",), f"is misspelt; did you mean {kind}?")
                refuse_repeats(document.manifest, shapes.get(Type.of(document.manifest), {}))
                made[slot] = known.get(slot) or (
                    document,
                    finished(placed(document, namespaced, namespace), owner, shard=shard),
                )
            except FieldError as error:
                intent = placed(document, namespaced, namespace)
                problems.append(about(intent, Reason.INVALID_MANIFEST, str(error), error.path))
        render = staged(list(made.values()), namespace, occasion)
        if problems := [*problems, *render.problems, *duplicates(render.intents)]:
            return Render(render.intents, tuple(problems), contents.refusals)
        known.clear()
        known.update(made)
        return replace(render, refusals=contents.refusals, guessed=None in scopes.values())


async def is_namespaced(kind: Type, engine: Engine, discovery: Discovery | None) -> bool | None:
    try:
        endpoint = discovery and await discovery.any_version(kind)
    except ApiError:  # an aggregated API is down; planning reports that for its objects alone
        endpoint = None
    if endpoint:
        return endpoint.namespaced
    stack = engine.kinds.get(kind.group_kind)
    return stack.namespaced if stack else BUILT_IN_SCOPES.get(kind.group_kind)


def finished(
    intent: Intent,
    owner: Key | None,
    reference: Json | None = None,
    inherited: frozenset[str] = frozenset(),
    shard: str | None = None,
) -> Intent:
    manifest = intent.manifest
    normalize(manifest)
    unknown = _still_unknown(intent, manifest)
    ignored(manifest)  # both raise for a path that cannot be read
    calls_for_replacement(manifest, ())
    check_options(manifest)
    # A secret in an owner's own spec is still a secret wherever its stack copies it to.
    record_secret_paths(manifest, [*intent.secret, *paths_holding(manifest, inherited)])
    if shard is not None:
        pass_down(manifest, shard)
    if owner:
        mark(manifest, owner, reference)
        record_pull_secrets(manifest)
    return replace(intent, body=canonical(manifest), unknown=unknown)


def _still_unknown(intent: Intent, normalized: Json) -> tuple[Path, ...]:
    """A Secret's stringData has been folded into its data, which made unknown values empty."""
    if not intent.unknown or intent.type != SECRET:
        return intent.unknown
    paths = tuple(("data", *p[1:]) if p[0] == "stringData" else p for p in intent.unknown)
    for path in paths:
        if isinstance(parent := dig(normalized, *path[:-1]), dict):
            parent[path[-1]] = None
    return paths
