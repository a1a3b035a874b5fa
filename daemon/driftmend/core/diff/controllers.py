"""Fields that well-known controllers fill in, which keep their live value without being asked."""

from collections.abc import Callable, Iterator

from driftmend.core.diff.estimate import amount
from driftmend.core.diff.ignore import Selector
from driftmend.core.objects.identity import CRD, GroupKind, Json, Type
from driftmend.core.objects.managed import entries, field_of, fields_of, is_ours, our_tree
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.paths import Path, dig, dig_as
from driftmend.core.objects.protection import CLAIM
from driftmend.core.render.secrets import from_base64

_INJECTIONS = (
    "cert-manager.io/inject-ca-from",
    "cert-manager.io/inject-ca-from-secret",
    "cert-manager.io/inject-apiserver-ca",
    "service.beta.openshift.io/inject-cabundle",
)
_ROLLOUT_HASH = "rollouts-pod-template-hash"
_REQUEST = ("spec", "resources", "requests", "storage")
_SET_ON_BINDING = ("volumeName", "storageClassName", "dataSource", "dataSourceRef")
_CAPACITY = ("spec", "capacity", "storage")


def left_to_controllers(intent: Json, live: Json) -> list[Selector]:
    rule = _RULES.get(Type.of(intent).group_kind)
    return list(rule(intent, live)) if rule else []


def kept_size(intent: Json, live: Json) -> str:
    """Says so, if a PVC stays larger than its manifest asks."""
    if Type.of(intent).group_kind != CLAIM or not any(_grown_claim(intent, live)):
        return ""
    return f"stays at {dig(live, *_REQUEST)}, as it cannot shrink to {dig(intent, *_REQUEST)}"


def _injected(intent: Json, *holder: str | int) -> Iterator[Path]:
    """A certificate in Git is enforced, unless the object also asks for an injection."""
    config = dig_as(dict, intent, *holder)
    if "caBundle" in config:
        is_real = "-----BEGIN " in from_base64(dig_as(str, config, "caBundle"))
        if not is_real or any(annotation(intent, n) not in (None, "false") for n in _INJECTIONS):
            yield (*holder, "caBundle")


def _webhooks(intent: Json, _: Json) -> Iterator[Selector]:
    for index in range(len(dig_as(list, intent, "webhooks"))):
        yield from _injected(intent, "webhooks", index, "clientConfig")


def _conversion(intent: Json, live: Json) -> Iterator[Selector]:
    return _injected(intent, "spec", "conversion", "webhook", "clientConfig")


def _api_service(intent: Json, _: Json) -> Iterator[Selector]:
    if not dig(intent, "spec", "insecureSkipTLSVerify"):  # which allows no bundle
        yield from _injected(intent, "spec")


def _service(intent: Json, live: Json) -> Iterator[Selector]:
    selector = dig_as(dict, intent, "spec", "selector")
    if selector and _ROLLOUT_HASH not in selector and dig(live, "spec", "selector", _ROLLOUT_HASH):
        yield ("spec", "selector", _ROLLOUT_HASH)


def _subsets(intent: Json, live: Json) -> Iterator[Selector]:
    if any(dig(each, "labels", _ROLLOUT_HASH) for each in dig_as(list, live, "spec", "subsets")):
        for index, subset in enumerate(dig_as(list, intent, "spec", "subsets")):
            if _ROLLOUT_HASH not in dig_as(dict, subset, "labels"):
                yield ("spec", "subsets", index, "labels", _ROLLOUT_HASH)


def _claim(intent: Json, live: Json) -> Iterator[Selector]:
    """An immutable field that Git leaves blank, or drops, keeps what the PVC was given."""
    yield from _grown_claim(intent, live)
    wanted, held = dig_as(dict, intent, "spec"), dig_as(dict, our_tree(live), "f:spec")
    for name in _SET_ON_BINDING:
        # An empty class is a choice: it asks for none.
        is_blank = wanted.get(name) is None or (name == "volumeName" and not wanted[name])
        if is_blank and dig(live, "spec", name) and (name in wanted or f"f:{name}" in held):
            yield ("spec", name)


def _volume(intent: Json, live: Json) -> Iterator[Selector]:
    """Without the uid in its `claimRef` a volume is unbound, and its PVC is Lost."""
    yield from _grown_volume(intent, live)
    wanted, bound = dig_as(dict, intent, "spec", "claimRef"), dig_as(dict, live, "spec", "claimRef")
    is_named = "claimRef" in dig_as(dict, intent, "spec")
    is_same = all(wanted.get(n) in (None, "", bound.get(n)) for n in ("namespace", "name", "uid"))
    is_held = dig(our_tree(live), "f:spec", "f:claimRef") is not None
    if bound.get("uid") and is_same and (is_named or is_held):
        yield ("spec", "claimRef")


def _grown_claim(intent: Json, live: Json) -> Iterator[Selector]:
    if not _is_larger(live, intent, _REQUEST):
        return
    wanted, capacity = dig(intent, *_REQUEST), dig(live, "status", "capacity", "storage")
    # Git may take back an expansion of its own that has not happened, which the server allows.
    if _is_held_by_others(live, _REQUEST) or not _exceeds(wanted, capacity):
        yield _REQUEST


def _grown_volume(intent: Json, live: Json) -> Iterator[Selector]:
    if _is_larger(live, intent, _CAPACITY) and _is_held_by_others(live, _CAPACITY):
        yield _CAPACITY


def _is_larger(live: Json, intent: Json, size: Path) -> bool:
    """Only what is bound can have been expanded."""
    is_bound = dig(live, "status", "phase") in ("Bound", "Lost", "Released")
    return is_bound and _exceeds(dig(live, *size), dig(intent, *size))


def _exceeds(one: object, other: object) -> bool:
    first, second = amount(one), amount(other)
    return first is not None and second is not None and first > second


def _is_held_by_others(live: Json, path: tuple[str, ...]) -> bool:
    return any(field_of(*path) in fields_of(e) for e in entries(live) if not is_ours(e))


_ADMISSION = "admissionregistration.k8s.io"
_RULES: dict[GroupKind, Callable[[Json, Json], Iterator[Selector]]] = {
    GroupKind(_ADMISSION, "MutatingWebhookConfiguration"): _webhooks,
    GroupKind(_ADMISSION, "ValidatingWebhookConfiguration"): _webhooks,
    CRD.group_kind: _conversion,
    GroupKind("apiregistration.k8s.io", "APIService"): _api_service,
    GroupKind("", "Service"): _service,
    GroupKind("networking.istio.io", "DestinationRule"): _subsets,
    CLAIM: _claim,
    GroupKind("", "PersistentVolume"): _volume,
}
