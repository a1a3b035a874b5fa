"""What a GitSync and a Chart both do to their objects once those are built."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from driftmend.core.diff.ignore import IGNORE
from driftmend.core.diff.rejection import REPLACE
from driftmend.core.objects.identity import NAMESPACE, Json
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import ADOPT, annotation
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.objects.selectors import is_target
from driftmend.core.problems import Origin
from driftmend.core.render.intent import Document, IfPresent, Intent, Render
from driftmend.core.render.secrecy import Secrecy
from driftmend.core.render.secrets import leaves, recorded_secret_paths
from driftmend.core.translated import TRANSLATED_FROM
from driftmend.owners.shared.spec import SharedSpec
from driftmend.planner.render import finished
from driftmend.source.contents import Contents
from driftmend.source.errors import Refusal
from driftmend.source.yaml import stream
from driftmend.translate.scope import Parent

_OF_A_PATCH = ("op", "path", "from", "apiVersion", "kind", "name", "namespace", "$patch")


def parent_of(
    owner: Owner, spec: SharedSpec, inherited: Json, namespace: str, **more: Any
) -> Parent:
    return Parent(
        owner.key,
        spec.translate or (),
        inherited,
        namespace=namespace,
        account=spec.service_account_name,
        is_translated=owner.annotation(TRANSLATED_FROM) is not None,
        adopts=owner.annotation(ADOPT) == "true",
        **more,
    )


def decorated(contents: Contents, owner: Owner, spec: SharedSpec, namespace: str) -> Contents:
    """With `commonMetadata`, `force` and `ignore`, and with the secrets of its spec marked."""
    secrets = list(secrets_in(owner))
    if not (secrets or spec.common_metadata or spec.force or spec.ignore):
        return contents
    secrecy = Secrecy()
    secrecy.add(secrets)
    documents = (_decorated(each, spec, namespace) for each in contents.documents)
    marked = (replace(d, secret=(*d.secret, *secrecy.paths_in(d.manifest))) for d in documents)
    return replace(contents, documents=tuple(marked))


def secrets_in(owner: Owner) -> Iterator[Any]:
    """The values that its parent took from a Secret or an encrypted file, and put into its spec."""
    for path in recorded_secret_paths(owner.manifest):
        value = dig(owner.manifest, *path)
        yield value
        try:
            parsed = list(stream.parse(str(value).encode())) if "patch" in path else []
        except Refusal:
            continue  # then kustomize cannot put any part of it anywhere
        pieces = (pair for each in parsed for pair in leaves(each.value))
        yield from (leaf for at, leaf in pieces if at and at[-1] not in _OF_A_PATCH)


def with_namespace(render: Render, owner: Owner, spec: SharedSpec, namespace: str) -> Render:
    """For `createNamespace`. Without metadata it is not labelled as ours, so anybody may own it."""
    metadata = spec.namespace_metadata.given() if spec.namespace_metadata else {}
    manifest = {
        "apiVersion": "v1",
        "kind": NAMESPACE.kind,
        "metadata": metadata | {"name": namespace},
    }
    intent = Intent.of(manifest, Origin("spec.createNamespace"), if_present=IfPresent.LEAVE)
    if metadata:
        intent = finished(replace(intent, if_present=IfPresent.ADOPT), owner.key, shard=owner.shard)
    is_there = namespace == owner.key.namespace or any(i.key == intent.key for i in render.intents)
    return render if is_there else replace(render, intents=(intent, *render.intents))


def _decorated(document: Document, spec: SharedSpec, namespace: str) -> Document:
    manifest = document.manifest
    more = spec.common_metadata.given() if spec.common_metadata else {}
    ours = {REPLACE: "true"} if spec.force and annotation(manifest, REPLACE) is None else {}
    rules = (
        r for r in spec.ignore or () if is_target(r.given().get("target", {}), manifest, namespace)
    )
    if paths := [path for rule in rules for path in rule.paths]:
        ours[IGNORE] = ",".join(filter(None, (annotation(manifest, IGNORE), *paths)))
    more["annotations"] = more.get("annotations", {}) | ours
    added = {at: dig_as(dict, manifest, "metadata", at) | its for at, its in more.items() if its}
    return replace(document, manifest=manifest | {"metadata": manifest["metadata"] | added})
