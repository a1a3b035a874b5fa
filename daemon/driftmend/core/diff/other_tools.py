"""Objects that Flux, Argo CD or Helm manage, and what adopting one leaves behind."""

import re
from collections.abc import Container
from copy import deepcopy
from typing import NamedTuple

from driftmend.core.objects.identity import Json
from driftmend.core.objects.managed import (
    ABSENT,
    Field,
    entries,
    field_of,
    fields_of,
    is_ours,
    remove,
    spelt,
    value_at,
)
from driftmend.core.objects.ownership import annotation

BY_HAND = ("kubectl", "before-first-apply", "k9s")
"""How the names of those field managers begin that stand for a person."""

_TRACKING = {
    "Flux": [
        field_of("metadata", "labels", f"{controller}.toolkit.fluxcd.io/{part}")
        for controller in ("kustomize", "helm")
        for part in ("name", "namespace")
    ],
    "Argo CD": [
        field_of("metadata", "annotations", "argocd.argoproj.io/tracking-id"),
        field_of("metadata", "annotations", "argocd.argoproj.io/installation-id"),
        field_of("metadata", "labels", "argocd.argoproj.io/instance"),
    ],
}
_INSTANCE = field_of("metadata", "labels", "app.kubernetes.io/instance")
_OF_HELM = {
    field_of("metadata", "labels", "app.kubernetes.io/managed-by"),
    *(
        field_of("metadata", "annotations", f"meta.helm.sh/release-{x}")
        for x in ("name", "namespace")
    ),
}
_MANAGERS = {
    "kustomize-controller": "Flux",
    "helm-controller": "Flux",
    "argocd-controller": "Argo CD",
    "argocd-application-controller": "Argo CD",
}
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,62}")


class Release(NamedTuple):
    namespace: str
    name: str


def managing_tool(live: Json) -> str | None:
    for tool, fields in _TRACKING.items():
        if any(value_at(live, each) is not ABSENT for each in fields):
            return tool
    return next((_MANAGERS[e["manager"]] for e in entries(live) if is_other_tool(e)), None)


def is_other_tool(entry: Json) -> bool:
    return entry.get("manager") in _MANAGERS


def is_controller(entry: Json) -> bool:
    """Neither a person nor a tool that deploys manifests."""
    deploys = str(entry.get("manager", "")).startswith((*BY_HAND, "helm", "driftmend"))
    return not (deploys or is_ours(entry) or is_other_tool(entry))


def helm_release(live: Json) -> Release | None:
    """Names that Helm would not allow are nobody's, and must not get into a command."""
    parts = [annotation(live, f"meta.helm.sh/release-{part}") or "" for part in Release._fields]
    return Release(*parts) if all(map(_NAME.fullmatch, parts)) else None


def tracking_fields(live: Json) -> set[Field]:
    """An adoption removes these, so that the other tool does not prune what is now ours."""
    fields = (each for fields in _TRACKING.values() for each in fields)
    return {each for each in fields if value_at(live, each) is not ABSENT}


def without_tracking(live: Json, after: Json) -> Json:
    """For showing an adoption: every object loses these, which would hide what really differs."""
    shown = live | {"metadata": deepcopy(live["metadata"])}
    for each in _tracking(live):
        if value_at(after, each) is ABSENT:
            remove(shown, each)
    return shown


def left_behind(live: Json, sent: Json, removed: Container[Field]) -> tuple[str, ...]:
    """The paths that another tool applied, that the desired state lacks, and that stay.

    Only a server-side apply tells them: any other write also holds the server's defaults.
    """
    applies = (e for e in entries(live) if is_other_tool(e) and e.get("operation") == "Apply")
    paths = set()
    for field in {field for entry in applies for field in fields_of(entry)} - _tracking(live):
        is_set = value_at(live, field) not in (ABSENT, None, {}, [])
        if is_set and field not in removed and value_at(sent, field) is ABSENT:
            parts = (field[:length] for length in range(1, len(field) + 1))
            paths.add(spelt(next(part for part in parts if value_at(sent, part) is ABSENT)))
    return tuple(sorted(paths))


def _tracking(live: Json) -> set[Field]:
    of_argo = {_INSTANCE} if managing_tool(live) == "Argo CD" else set()
    return tracking_fields(live) | of_argo | (_OF_HELM if helm_release(live) else set())
